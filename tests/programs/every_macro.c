/* Every public macro, as C and as C++, on and off. Each variable is used by a macro alone. With
 * BARE defined, this is the same file with no macros in it. */
#ifndef BARE
/* A program's own names may be those of the header's parameters. */
extern int site, tag, thread, cursor, value, text, size, zone, gate, tick, state;
#include <tickline/tickline.h>
TICKLINE_CHANNEL(loud, "loud", 1 << 4);
TICKLINE_CHANNEL_OFF(quiet, "quiet", 0);
TICKLINE_REQUIRE_SAME_ENABLE(every_macro);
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
    TICKLINE_BEGIN_IF(never, big < 0, "never");
    TICKLINE_END(never);
    { TICKLINE_ZONE_IF(share < 0, "never"); }
    TICKLINE_ZONE_NAME(words);
    TICKLINE_WITH(second, TICKLINE_ZONE_TEXT(words));
    TICKLINE_NEXT(fourth, "next");
    TICKLINE_NEXTF(fourth, "%lld", big);
    TICKLINE_NEXT_DYNAMIC(fourth, words);
    TICKLINE_END(fourth);
    TICKLINE_END(third);
    TICKLINE_END(second);
    TICKLINE_END(first);
    TICKLINE_FRAME();
    TICKLINE_FRAME_NAMED("set");
    TICKLINE_FRAME_DYNAMIC(words);
    TICKLINE_FRAME_BEGIN("span");
    TICKLINE_FRAME_END("span");
    TICKLINE_FRAME_BEGIN_DYNAMIC("at run time");
    TICKLINE_FRAME_END_DYNAMIC("at run time");
    TICKLINE_FRAME_IMAGE(words, 1, 1, 0, 0);
    TICKLINE_FRAME_IMAGE_NAMED("set", words, 1, 1, bytes, share > 0);
    TICKLINE_FRAME_IMAGE_DYNAMIC(words, words, 1, 1, 0, 1);
    TICKLINE_PLOT("plot", count_call());
    TICKLINE_PLOT("plot", share);
    TICKLINE_PLOT("plot", bytes);
    TICKLINE_PLOT_DYNAMIC(words, big);
    TICKLINE_MESSAGE(words);
    TICKLINE_MESSAGE_SIZED(words, count_call());
    TICKLINE_MESSAGEF("%lld", big);
    TICKLINE_LOG(TICKLINE_SEVERITY_ERROR, 0xff0000, words);
    TICKLINE_LOGF(TICKLINE_SEVERITY_DEBUG, 0, "no arguments");
    TICKLINE_INSTANT("instant");
    TICKLINE_INSTANT_DYNAMIC(words);
    TICKLINE_PROCESS_INSTANT("instant");
    TICKLINE_PROCESS_INSTANT_DYNAMIC(words);
    TICKLINE_TRACK_ZONE(words, "placed", 1, big);
    TICKLINE_TRACK_ZONE_DYNAMIC("track", words, 1, big);
    TICKLINE_FLOW_BEGIN("flow", big);
    TICKLINE_FLOW_BEGIN_DYNAMIC(words, words);
    TICKLINE_FLOW_STEP(big);
    TICKLINE_FLOW_END(big);
    TICKLINE_FLOW_END(words);
    TICKLINE_ASYNC_BEGIN("async", bytes);
    TICKLINE_ASYNC_BEGIN_DYNAMIC(words, 7);
    TICKLINE_ASYNC_END(bytes);
    TICKLINE_ASYNC_END(7);
    TICKLINE_ALLOC(words, bytes);
    TICKLINE_FREE(words);
    TICKLINE_POOL_ALLOC("pool", words, bytes);
    TICKLINE_POOL_FREE("pool", words);
    TICKLINE_POOL_DISCARD("pool");
    TICKLINE_POOL_ALLOC_DYNAMIC(words, big, 1);
    TICKLINE_POOL_FREE_DYNAMIC(words, big);
    TICKLINE_POOL_DISCARD_DYNAMIC(words);
    TICKLINE_LOCK_WAIT(&calls);
    TICKLINE_LOCK_OBTAINED(&calls);
    TICKLINE_LOCK_MARK(&calls);
    TICKLINE_LOCK_RELEASED(&calls);
    TICKLINE_LOCK_TRIED(&calls, big < 0);
    TICKLINE_LOCK_SHARED_WAIT(&calls);
    TICKLINE_LOCK_SHARED_OBTAINED(&calls);
    TICKLINE_LOCK_SHARED_RELEASED(&calls);
    TICKLINE_LOCK_SHARED_TRIED(&calls, 0);
    TICKLINE_GPU_BEGIN(TICKLINE_INVALID_GPU, "pass", 1);
    TICKLINE_GPU_BEGIN_DYNAMIC(TICKLINE_INVALID_GPU, words, bytes);
    TICKLINE_GPU_END(TICKLINE_INVALID_GPU, bytes);
    TICKLINE_GPU_TIMESTAMP(TICKLINE_INVALID_GPU, bytes, big);
    TICKLINE_PUSH("pushed");
    TICKLINE_PUSH_DYNAMIC(words);
    TICKLINE_POP();
    TICKLINE_POP();
    TICKLINE_FIBER_ENTER("fiber", big);
    TICKLINE_FIBER_ENTER_DYNAMIC(words, words);
    TICKLINE_FIBER_LEAVE();
    TICKLINE_FIBER_END(big);
    TICKLINE_THREAD_GROUP(words);
    TICKLINE_APP_INFO(words);
    TICKLINE_PLOT_CONFIGURE("plot", TICKLINE_PLOT_BYTES, TICKLINE_PLOT_STEPS, 0x00ff00);
    TICKLINE_PLOT_CONFIGURE_DYNAMIC(words, TICKLINE_PLOT_PERCENT, TICKLINE_PLOT_LINE, 0);
    TICKLINE_LOCK_CREATE(&calls, "lock");
    TICKLINE_LOCK_CREATE_DYNAMIC(words, words);
    TICKLINE_LOCK_NAME(&calls, words);
    TICKLINE_LOCK_DESTROY(&calls);
    { TICKLINE_SIGNATURE(); }
    {
        TICKLINE_ZONE_STACK("stacked", 8);
        { TICKLINE_FUNCTION_STACK(bytes); }
        TICKLINE_BEGIN_STACK(stacked, "stacked", big);
        TICKLINE_MESSAGE_STACK(words, count_call());
        TICKLINE_END(stacked);
        TICKLINE_WITH_STACKS(16, 1);
        TICKLINE_INSTANT_STACK("instant", -1);
        TICKLINE_ALLOC_STACK(words, bytes, 1000);
        TICKLINE_FREE_STACK(words, 4u);
        TICKLINE_POOL_ALLOC_STACK("pool", words, bytes, 4);
        TICKLINE_POOL_FREE_STACK("pool", words, 4);
        {
            TICKLINE_WITH_STACKS(0, 0);
            TICKLINE_INSTANT("instant");
        }
    }
    {
        TICKLINE_ZONE_IN(quiet, "off");
        TICKLINE_ZONE_TEXT_IN(loud, words);
    }
#endif
    return calls;
}

#if defined(TICKLINE_ENABLE) || defined(WITH_EFFECTS)
/* These do something even when they are off. True if they did it right. */
static int use_the_rest(const char *words) {
    const char *moved = TICKLINE_NULL_;
    TICKLINE_REALLOC(moved, moved, 1, words);
    TICKLINE_POOL_REALLOC("pool", moved, 0, 1, moved + 1);
    TICKLINE_POOL_REALLOC_DYNAMIC(words, moved, 0, 1, moved + 1);
    tickline_parameter *number =
        TICKLINE_PARAMETER_INT("number", 3, TICKLINE_NULL_, TICKLINE_NULL_);
    tickline_parameter *flag = TICKLINE_PARAMETER_BOOL("flag", 1, TICKLINE_NULL_, TICKLINE_NULL_);
    return moved == words + 2 && TICKLINE_SNAPSHOT("none.tick") != 0 &&
           tickline_parameter_get(number, 3) + tickline_parameter_get(flag, 1) == 4;
}
#endif

int main(void) {
#if defined(TICKLINE_ENABLE) || defined(WITH_EFFECTS)
    if (!use_the_rest("other words"))
        return 99;
#endif
    return use_all("some words", 4, 5, 0.5F);
}
