/* Getting the jar and its native library into a program, by the scenes of Loading.java. */
#include "support_java.h"

#include <glob.h>

static void assert_zones(long long count) {
    assert_int_equal(number(assert_clean(), "zones"), count);
    glob_t copies; /* the scenes' temporary folder is this one */
    assert_int_equal(glob("libtickline*", 0, NULL, &copies), GLOB_NOMATCH);
}

static void calls_before_load_do_nothing(void **state) {
    (void)state;
    assert_silent(RECORD(SCENE("Loading.before")));
    json_t *info = assert_clean(), *contexts = REPORT("gpu", TRACE, "--contexts", "--json");
    static const char *const none[] = {"zones",    "frames", "frame_images", "messages",
                                       "instants", "flows",  "async_zones"};
    for (size_t i = 0; i < TL_COUNT(none); i++)
        assert_int_equal(number(info, none[i]), 0);
    assert_int_equal(access("early.tick", F_OK), -1);
    /* The objects that were made then work afterwards. */
    assert_int_equal(count_of(REPORT("plots", TRACE, "--json"), "plot"), 1);
    assert_int_equal(number(info, "memory_events"), 1);
    assert_int_equal(json_array_size(contexts), 1);
    assert_int_equal(number(row_with(contexts, "context", "named early"), "zones"), 1);
}

static void threads_may_load_at_once(void **state) {
    (void)state;
    assert_silent(RECORD(SCENE("Loading.together")));
    assert_zones(8000);
    assert_int_equal(json_array_size(STATS()), 1000);
}

static void class_loaders_share_one_trace(void **state) {
    (void)state;
    assert_silent(RECORD(SCENE("Loading.loaders")));
    assert_zones(41);
    assert_non_null(row_with(REPORT("messages", TRACE, "--json"), "text", "through a plugin"));
    assert_int_equal(count_of(REPORT("gpu", TRACE, "--json"), "on the GPU"), 1);
}

static void a_failure_says_why_and_can_be_retried(void **state) {
    (void)state;
    static const struct {
        const char *option, *said;
    } cases[] = {{"-Dtickline.tmpdir=missing", "name another with -Dtickline.tmpdir=FOLDER"},
                 {"-Dtickline.library=missing.so", "/missing.so"},
                 {"-Dtickline.library=" GUEST, "dev.tickline.Native"}};
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        process *child = assert_exit(RECORD(SCENE_WITH(cases[i].option, "Loading.again")), 0);
        assert_contains(child->output, cases[i].said);
        assert_zones(1);
    }
    process *child = assert_exit(RUN(SCENE_WITH("-Dos.arch=vax", "Loading.one")), 1);
    assert_contains(child->errors, "this tickline.jar has no native library for linux-vax");
}

static void a_library_can_be_named(void **state) {
    (void)state;
    static const char named_library[] = "-Dtickline.library=" NATIVE_LIBRARY;
    assert_silent(
        RECORD(SCENE_ON(JAVA, named_library, "-Dtickline.tmpdir=missing", "Scene", "Loading.one")));
    assert_zones(1);
}

static void the_installed_jar_is_all_that_is_needed(void **state) {
    (void)state;
    process *dynamic = assert_exit(RUN("readelf", "-d", NATIVE_LIBRARY), 0);
    assert_contains(dynamic->output, "libc.so");
    assert_null(strstr(dynamic->output, "libtickline"));
    assert_null(strstr(dynamic->output, "PATH"));
    /* Its copy of the library must not take the place of another's functions. */
    assert_null(strstr(RUN("nm", "-D", "--defined-only", NATIVE_LIBRARY)->output, " tickline_"));

    assert_exit(RUN(CMAKE, "--install", BINDING_BUILD, "--prefix", "a b"), 0);
    assert_silent(RECORD(JAVA, "--enable-native-access=dev.tickline", "--module-path",
                         "a b/share/java/tickline.jar", "--add-modules", "dev.tickline", "-cp",
                         CLASSES, "Scene", "Loading.one"));
    assert_zones(1);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST_UNDER_RUN(calls_before_load_do_nothing),
                                       TEST_UNDER_RUN(threads_may_load_at_once),
                                       TEST_BOTH(class_loaders_share_one_trace),
                                       TEST_UNDER_RUN(a_failure_says_why_and_can_be_retried),
                                       TEST_UNDER_RUN(a_library_can_be_named),
                                       TEST_OWN_FILE(the_installed_jar_is_all_that_is_needed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
