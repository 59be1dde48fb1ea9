#include "solver/base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(Text *text, size_t extra) {
    if (text->failed)
        return false;
    size_t needed = text->length + extra + 1;
    if (needed <= text->capacity)
        return true;
    size_t capacity = needed > 2 * text->capacity ? needed + 64 : 2 * text->capacity;
    char *data = realloc(text->data, capacity);
    text->failed = !data;
    if (data) {
        text->data = data;
        text->capacity = capacity;
    }
    return data;
}

void *text_extend(Text *text, size_t length) {
    if (!reserve(text, length))
        return NULL;
    text->length += length;
    text->data[text->length] = '\0';
    return text->data + text->length - length;
}

void text_append(Text *text, const char *bytes, size_t length) {
    void *room = text_extend(text, length);
    if (room)
        memcpy(room, bytes, length);
}

void text_vprintf(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char line[256];
    int length = vsnprintf(line, sizeof line, format, arguments);
    text->failed |= length < 0;
    char *room = text_extend(text, (size_t)length);
    if (room && (size_t)length < sizeof line)
        memcpy(room, line, (size_t)length);
    else if (room)
        vsnprintf(room, (size_t)length + 1, format, again);
    va_end(again);
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) { return text->data ? text->data : ""; }

void text_truncate(Text *text, size_t length) {
    text->failed = false;
    if (length < text->length)
        text->data[text->length = length] = '\0';
}

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}

Word word_number(double x) {
    Word word;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(word.s, sizeof word.s, "%.*g", digits, isnan(x) ? fabs(x) : x);
        if (strtod(word.s, NULL) == x)
            break;
    }
    return word;
}

Word word_count(double count) {
    Word word = {""};
    if (!(count >= 0 && count < 1e24)) {
        snprintf(word.s, sizeof word.s, "%.3g", count);
        return word;
    }
    char digits[32];
    int length = snprintf(digits, sizeof digits, "%.0f", count), at = 0;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            word.s[at++] = ',';
        word.s[at++] = digits[i];
    }
    return word;
}

Word word_bytes(double bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    int unit = 0;
    for (; bytes >= 999.5 && unit < 5; unit++)
        bytes /= 1000;
    Word word;
    snprintf(word.s, sizeof word.s, "%.3g %s", bytes, units[unit]);
    return word;
}

Word word_seconds(double seconds) {
    Word word;
    if (seconds < 0.9995)
        snprintf(word.s, sizeof word.s, "%.3g ms", seconds * 1e3);
    else if (seconds < 120)
        snprintf(word.s, sizeof word.s, "%.3g s", seconds);
    else if (seconds < 7200)
        snprintf(word.s, sizeof word.s, "%.3g min", seconds / 60);
    else
        snprintf(word.s, sizeof word.s, "%.3g h", seconds / 3600);
    return word;
}
