/* Every public macro, as C and as C++, on and off. Each variable is used by a macro alone. With
 * BARE defined, this is the same file with no macros in it. */
#ifndef BARE
/* A program's own names may be those of the header's parameters. */
extern int site, tag, thread, cursor, value, text, size, zone, gate, tick, state;
#include <tickline/tickline.h>
#endif

int count_call(void);
int use_all(const char *words, unsigned long bytes, long long big, float share);
int calls;

int count_call(void) {
    return ++calls;
}

int use_all(const char *words, unsigned long bytes, long long big, float share) {
#ifdef BARE
    (void)words, (void)bytes, (void)big, (void)share;
#else
    TICKLINE_FUNCTION();
    TICKLINE_THREAD_NAME(words);
    {
        TICKLINE_ZONE("outer");
        {
            TICKLINE_ZONE_COLORED("inner", 0xff8000);
            TICKLINE_ZONE_TEXT(words);
            TICKLINE_ZONE_TEXT_SIZED(words, bytes);
            TICKLINE_ZONE_COLOR(bytes);
            TICKLINE_ZONE_INT("bytes", bytes);
            TICKLINE_ZONE_INT_DYNAMIC(words, count_call());
            TICKLINE_ZONE_REAL("share", share);
            TICKLINE_ZONE_REAL_DYNAMIC(words, big);
            TICKLINE_ZONE_STRING("words", words);
            TICKLINE_ZONE_STRING_DYNAMIC(words, words);
        }
        { TICKLINE_ZONEF("%s %d", words, count_call()); }
        { TICKLINE_ZONE_DYNAMIC(words); }
    }
    TICKLINE_BEGIN(first, "first");
    TICKLINE_BEGIN_COLORED(second, "second", 0x0000ff);
    TICKLINE_BEGINF(third, "no arguments");
    TICKLINE_BEGIN_DYNAMIC(fourth, words);
    {
        TICKLINE_BEGIN(first, "the same handle's name, nested");
        TICKLINE_END(first);
    }
    TICKLINE_NEXT(fourth, "next");
    TICKLINE_NEXTF(fourth, "%lld", big);
    TICKLINE_NEXT_DYNAMIC(fourth, words);
    TICKLINE_END(fourth);
    TICKLINE_END(third);
    TICKLINE_END(second);
    TICKLINE_END(first);
    TICKLINE_FRAME();
    TICKLINE_PLOT("plot", count_call());
    TICKLINE_PLOT_DYNAMIC(words, big);
    TICKLINE_MESSAGE(words);
    TICKLINE_MESSAGE_SIZED(words, count_call());
#endif
    return calls;
}

int main(void) {
    return use_all("some words", 4, 5, 0.5F);
}
