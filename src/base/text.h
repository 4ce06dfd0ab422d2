/* Turning values into text. A trace holds any bytes at all; these keep them plain text wherever
 * they are shown. Every function appends to `out`. */
#ifndef TL_BASE_TEXT_H
#define TL_BASE_TEXT_H

#include "base/buffer.h"

void tl_text_format(tl_buffer *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void tl_text_decimal(tl_buffer *out, uint64_t value);
void tl_text_grouped(tl_buffer *out, uint64_t value); /* 1,234,567 */
void tl_text_duration(tl_buffer *out, uint64_t ns);   /* 1.23 ms */
void tl_text_size(tl_buffer *out, uint64_t bytes);    /* 1.2 MiB */

/* As it is, but bytes that are not UTF-8 become U+FFFD. */
void tl_text_utf8(tl_buffer *out, tl_text text);

/* A quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void tl_text_json(tl_buffer *out, tl_text text);

/* A JSON number that reads back as the same double; NaN and the infinities become strings. */
void tl_text_json_real(tl_buffer *out, double value);

/* An RFC 4180 field. One that a spreadsheet would run as a formula gets a leading apostrophe. */
void tl_text_csv(tl_buffer *out, tl_text text);

/* For a terminal: control characters and bytes that are not UTF-8 are written as escapes. */
void tl_text_plain(tl_buffer *out, tl_text text);

/* One word of a shell command, quoted where it has to be. */
void tl_text_shell(tl_buffer *out, const char *word);

/* The terminal cells that text from tl_text_plain takes. */
size_t tl_text_width(tl_text text);

/* Whether all of `text` fits `pattern`, in which * is any run of characters and ? any one. */
bool tl_text_matches(tl_text text, const char *pattern);

/* Reads decimal digits, and nothing else, as a number of at most `most`. */
bool tl_text_parse_number(const char *string, uint64_t most, uint64_t *value);

/* Whether `part` is anywhere in `text`, whatever the case of its ASCII letters. */
bool tl_text_contains(tl_text text, const char *part);

/* Reads "250us" or "1.5s", exactly. The units are ns, us, ms, s, m and h. */
bool tl_text_parse_duration(const char *string, uint64_t *ns);

#endif
