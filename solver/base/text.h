/* A growing string. A failed allocation sets `failed`, and later appends do nothing. */
#ifndef BELLMAN_TEXT_H
#define BELLMAN_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef struct {
    char *data;
    size_t length, capacity;
    bool failed;
} Text;

void *text_extend(Text *text, size_t length); /* room for the caller to fill, or NULL */
void text_append(Text *text, const char *bytes, size_t length);
void text_vprintf(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
const char *text_string(const Text *text);
void text_truncate(Text *text, size_t length);
void text_free(Text *text);

/* Short strings returned by value, for use as arguments of printf. */
typedef struct {
    char s[48];
} Word;

Word word_number(double x);    /* the shortest form that reads back as the same double */
Word word_count(double count); /* 65,536 */
Word word_bytes(double bytes); /* 8.4 MB */
Word word_seconds(double seconds);

#endif
