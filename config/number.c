#include "config/number.h"

#include "solver/expr/spelling.h"
#include "solver/expr/token.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 400 };

static Span trim_spaces(Span span) {
    const char *start = NULL, *end = span.text;
    for (const char *at = span.text; at < span.text + span.length;) {
        Character next = character_at(at);
        if (!character_is_space(next.code))
            start = start ? start : at, end = at + next.bytes;
        at += next.bytes;
    }
    return start ? (Span){start, (size_t)(end - start)} : (Span){span.text, 0};
}

Span span_trim(Span span) {
    span = trim_spaces(span);
    bool quoted =
        span.length > 1 && (*span.text == '"' || *span.text == '\'') && span.text[span.length - 1] == *span.text;
    return quoted ? trim_spaces((Span){span.text + 1, span.length - 2}) : span;
}

static const char *flaw_of(const char *digits) {
    bool grouped = is_digit(*digits) && !digits[strspn(digits, "0123456789., '_\xc2\xa0\xe2\x80\xaf")];
    return grouped ? "is not a number; write it without thousands separators" : "is not a number";
}

/* Moving the exponent, where dividing would round again, makes 3.5% the same double as 0.035. */
static double hundredth(char *text, size_t room) {
    size_t mantissa = strcspn(text, "eE");
    double exponent = text[mantissa] ? strtod(text + mantissa + 1, NULL) : 0;
    snprintf(text + mantissa, room - mantissa, "e%d", (int)fmax(-9999, fmin(9999, exponent)) - 2);
    return strtod(text, NULL);
}

Typed number_read(Span span) {
    span = span_trim(span);
    bool percent = span.length && span.text[span.length - 1] == '%';
    if (percent)
        span = trim_spaces((Span){span.text, span.length - 1});
    if (!span.length || span.length > LONGEST_NUMBER)
        return (Typed){.flaw = span.length || percent ? "is not a number" : "is empty, but a number is needed"};
    Character first = character_at(span.text);
    bool negative = first.code == '-' || first.code == 0x2212; /* some locales write a true minus sign */
    size_t sign = negative || first.code == '+' ? (size_t)first.bytes : 0, length = span.length - sign;
    char digits[LONGEST_NUMBER + 16];
    memcpy(digits, span.text + sign, length);
    digits[length] = '\0';
    size_t whole = strspn(digits, "0123456789");
    Typed typed = {0};
    if (digits[whole] == '.' || digits[whole] == ',') {
        typed.mark = digits[whole];
        digits[whole] = '.';
        typed.may_group = whole >= 1 && whole <= 3 && digits[0] != '0' && length == whole + 4 &&
                          strspn(digits + whole + 1, "0123456789") == 3;
    }
    if (!length || literal_length(digits) != length)
        return (Typed){.flaw = flaw_of(digits)};
    typed.value = (negative ? -1 : 1) * (percent ? hundredth(digits, sizeof digits) : strtod(digits, NULL));
    typed.flaw = isinf(typed.value) ? "is too large for a double" : NULL;
    return typed;
}
