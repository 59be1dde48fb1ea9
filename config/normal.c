#include "config/normal.h"

#include "solver/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static size_t ascii_length(const char *text, size_t length) {
    size_t ascii = 0;
    while (ascii < length && !(text[ascii] & 0x80))
        ascii++;
    return ascii;
}

const char *normal_name(const char *text, size_t *length, NormalBuffer *buffer) {
    const utf8proc_option_t nfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    const utf8proc_ssize_t room = sizeof buffer->code / sizeof *buffer->code;
    if (ascii_length(text, *length) == *length)
        return text;
    utf8proc_ssize_t count =
        utf8proc_decompose((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)*length, buffer->code, room, nfc);
    if (count < 0 || count >= room || (count = utf8proc_reencode(buffer->code, count, nfc)) < 0)
        return text;
    *length = (size_t)count;
    return (const char *)buffer->code;
}

bool same_name(const char *name, const char *text, size_t length) {
    NormalBuffer buffer;
    text = normal_name(text, &length, &buffer);
    return !strncmp(name, text, length) && !name[length];
}

/* Sorting accents takes quadratic time, so the string is cut before each ASCII character, where none can cross. */
bool normalise(char **string) {
    size_t whole = strlen(*string);
    if (ascii_length(*string, whole) == whole)
        return true;
    Text normal = {0};
    for (const char *at = *string, *end; *at; at = end) {
        for (end = at + 1; *end & 0x80;)
            end++;
        NormalBuffer buffer;
        size_t length = (size_t)(end - at);
        const char *piece = normal_name(at, &length, &buffer);
        text_append(&normal, piece, length);
    }
    if (normal.failed) {
        text_free(&normal);
        return false;
    }
    free(*string);
    *string = normal.data;
    return true;
}
