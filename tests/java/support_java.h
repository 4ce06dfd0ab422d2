/* Running the scenes of this folder in a real virtual machine. */
#ifndef TESTS_SUPPORT_JAVA_H
#define TESTS_SUPPORT_JAVA_H

#include "support.h"

static const char class_path[] = JAR ":" CLASSES, guest_property[] = "-Dguest=" GUEST;

/* The words of a command. Those given are further options, the main class and its arguments.
 * -Xcheck:jni complains on standard output of any misuse of JNI, or of the machine's signals. */
#define SCENE_ON(java, ...)                                                                        \
    java, "-Xcheck:jni", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=.",             \
        "--enable-native-access=ALL-UNNAMED", guest_property, "-cp", class_path, __VA_ARGS__
#define SCENE(name) SCENE_ON(JAVA, "Scene", name)
#define SCENE_WITH(option, name) SCENE_ON(JAVA, option, "Scene", name)

/* It succeeded, and neither it nor the virtual machine said anything. */
static inline void assert_silent(process *child) {
    assert_exit(child, 0);
    assert_string_equal(child->output, "");
    assert_string_equal(child->errors, "");
}

/* The first row that has this text under `key`. There must be one. */
static inline json_t *row_with(const json_t *rows, const char *key, const char *text) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *found = json_string_value(json_object_get(json_array_get(rows, i), key));
        if (found && strcmp(found, text) == 0)
            return json_array_get(rows, i);
    }
    fail_msg("no row has the %s '%.200s'", key, text);
    return NULL;
}

#endif
