#include "base/hash.h"
#include "base/intern.h"
#include "base/text.h"
#include "support.h"

#include <fnmatch.h>
#include <xxhash.h>

static void the_hash_is_xxh64(void **state) {
    (void)state;
    uint8_t bytes[300];
    for (size_t size = 0; size < sizeof bytes; size++) {
        bytes[size] = (uint8_t)random_below(256);
        assert_int_equal(tl_hash(bytes, size), XXH64(bytes, size, 0));
    }
}

static void the_map_agrees_with_an_array(void **state) {
    (void)state;
    enum { KEYS = 500 };
    uint64_t values[KEYS] = {0};
    tl_map map = tl_map_make(&tl_heap);
    for (uint64_t step = 1; step < 100000; step++) {
        uint64_t key = random_below(KEYS);
        const tl_map_entry *entry = tl_map_find(&map, key << 32);
        assert_int_equal(entry ? entry->number : 0, values[key]);
        values[key] = random_below(2) ? step : 0;
        if (values[key])
            tl_map_put(&map, key << 32)->number = step;
        else
            tl_map_remove(&map, key << 32);
    }
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&map, entry));)
        values[entry->key >> 32] -= entry->number;
    for (size_t key = 0; key < KEYS; key++)
        assert_int_equal(values[key], 0);
    tl_map_free(&map);
}

static void equal_strings_get_one_id(void **state) {
    (void)state;
    tl_intern set = tl_intern_make(&tl_heap);
    for (uint32_t i = 0; i < 2000; i++)
        assert_int_equal(tl_intern_add(&set, tl_text_of(format("%u", i % 1000))), i % 1000);
    assert_true(tl_text_equal(tl_intern_get(&set, 123), tl_text_of("123")));
    tl_intern_free(&set);
}

static void any_bytes_make_strict_json(void **state) {
    (void)state;
    static const uint8_t likely[] = {0,    '"',  '\\', '\n', 0x7f, 0x80, 0xbf, 0xc0, 0xc2,
                                     0xe0, 0xe2, 0xed, 0xa0, 0xf0, 0xf4, 0x90, 'a'};
    tl_buffer out = tl_buffer_make(&tl_heap);
    int valid = 0;
    for (int round = 0; round < 50000; round++) {
        char bytes[5];
        size_t size = random_below(sizeof bytes + 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (char)likely[random_below(sizeof likely)];
        out.size = 0;
        tl_text_json(&out, (tl_text){bytes, size});
        json_t *parsed =
            json_loadb((char *)out.data, out.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        assert_non_null(parsed);
        json_t *original = json_stringn(bytes, size); /* null unless it is UTF-8 */
        assert_true(!original || json_equal(original, parsed));
        valid += original != NULL;
        json_decref(original);
        json_decref(parsed);
    }
    assert_true(valid > 10000);
    tl_buffer_free(&out);
}

#define assert_writes(function, value, expected)                                                   \
    do {                                                                                           \
        tl_buffer out = tl_buffer_make(&tl_heap);                                                  \
        function(&out, value);                                                                     \
        tl_buffer_add_byte(&out, 0);                                                               \
        assert_string_equal(keep(out.data), expected);                                             \
    } while (0)

static void values_read_well(void **state) {
    (void)state;
    assert_writes(tl_text_duration, 999, "999 ns");
    assert_writes(tl_text_duration, 1234, "1.23 us");
    assert_writes(tl_text_duration, 999600, "1.00 ms");
    assert_writes(tl_text_duration, 99960000, "100 ms");
    assert_writes(tl_text_duration, 7200 * TL_SECOND, "7200 s");
    assert_writes(tl_text_grouped, 1002003, "1,002,003");
    assert_writes(tl_text_grouped, UINT64_MAX, "18,446,744,073,709,551,615");
    assert_writes(tl_text_size, 1536, "1.5 KiB");
    assert_writes(tl_text_json_real, 0.1 + 0.2, "0.30000000000000004");
    assert_writes(tl_text_csv, tl_text_of(" @SUM(A1)"), "\"' @SUM(A1)\"");
    assert_writes(tl_text_plain, tl_text_of("\xc2\x9b\xe2\x80\xae\xe2\x80\xac"),
                  "\\u009b\\u202e\\u202c");
}

static void durations_parse_exactly(void **state) {
    (void)state;
    uint64_t ns;
    assert_true(tl_text_parse_duration("1814400.000000001s", &ns) && ns == 1814400000000001);
    assert_true(tl_text_parse_duration(".5ms", &ns) && ns == 500000);
    assert_true(tl_text_parse_duration("1.5h", &ns) && ns == 5400 * TL_SECOND);
    assert_true(tl_text_parse_duration("0", &ns) && ns == 0);
    for (const char *const *bad =
             WORDS("", "5", "s", ".s", "-1s", "1e3s", "1 s", "1sec", "99999999999h");
         *bad; bad++)
        assert_false(tl_text_parse_duration(*bad, &ns));
}

static void patterns_agree_with_fnmatch(void **state) {
    (void)state;
    for (int round = 0; round < 50000; round++) {
        char pattern[7] = "", text[7] = "";
        for (uint64_t i = random_below(7); i--;)
            pattern[i] = "ab*?"[random_below(4)];
        for (uint64_t i = random_below(7); i--;)
            text[i] = "ab*"[random_below(3)];
        assert_int_equal(tl_text_matches(tl_text_of(text), pattern),
                         fnmatch(pattern, text, 0) == 0);
    }
    assert_true(tl_text_matches(tl_text_of("caf\xc3\xa9"), "caf?"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_hash_is_xxh64),
        TEST(the_map_agrees_with_an_array),
        TEST(equal_strings_get_one_id),
        TEST(any_bytes_make_strict_json),
        TEST(values_read_well),
        TEST(durations_parse_exactly),
        TEST(patterns_agree_with_fnmatch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
