#include "output/view/words.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *bytes;
    int length, width;
} Glyph;

static bool within(uint32_t code, uint32_t first, uint32_t last) { return code >= first && code <= last; }

/* The marks that reorder text count as controls, as they can disguise what follows. */
static bool is_control(uint32_t c) {
    return c < 0x20 || within(c, 0x7f, 0x9f) || within(c, 0x2028, 0x202e) || within(c, 0x2066, 0x2069);
}

/* Not wcwidth, whose answer depends on the locale. */
static int columns_of(uint32_t c) {
    if (within(c, 0x300, 0x36f) || within(c, 0x200b, 0x200f) || within(c, 0xfe00, 0xfe0f))
        return 0;
    bool wide = within(c, 0x1100, 0x115f) || within(c, 0x2e80, 0xa4cf) || within(c, 0xac00, 0xd7a3) ||
                within(c, 0xf900, 0xfaff) || within(c, 0xfe30, 0xfe6f) || within(c, 0xff00, 0xff60) ||
                within(c, 0x1f300, 0x1faff) || within(c, 0x20000, 0x3fffd);
    return wide ? 2 : 1;
}

static Glyph next_glyph(const char **text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const char *start = (*text)++;
    uint32_t code = (unsigned char)*start;
    int length = code < 0x80 ? 1 : code < 0xc0 ? 0 : code < 0xe0 ? 2 : code < 0xf0 ? 3 : code < 0xf8 ? 4 : 0, read = 1;
    code &= length > 1 ? 0x7fU >> length : 0x7f;
    for (; read < length && (**text & 0xc0) == 0x80; read++)
        code = code << 6 | (*(*text)++ & 0x3f);
    if (read != length || code < least[length] || code > 0x10ffff || within(code, 0xd800, 0xdfff) ||
        within(code, 0xfffe, 0xffff))
        return (Glyph){"?", 1, 1};
    return is_control(code) ? (Glyph){" ", 1, 1} : (Glyph){start, length, columns_of(code)};
}

/* Appends glyphs up to `end` while they fit, and returns their width. `out` may be NULL. */
static int put(Text *out, const char **text, const char *end, int most) {
    int width = 0;
    while (**text && *text != end) {
        const char *rest = *text;
        Glyph glyph = next_glyph(&rest);
        if (width + glyph.width > most)
            break;
        if (out)
            text_append(out, glyph.bytes, (size_t)glyph.length);
        width += glyph.width;
        *text = rest;
    }
    return width;
}

int words_width(const char *text) { return put(NULL, &text, NULL, 1 << 20); }

void words_repeat(Text *out, const char *piece, int times) {
    for (int i = 0; i < times; i++)
        text_append(out, piece, strlen(piece));
}

int words_clip(Text *out, const char *text, int most) {
    int dots = words_width(text) > most && most > 3 ? 3 : 0, width = put(out, &text, NULL, most - dots);
    words_repeat(out, ".", dots);
    return width + dots;
}

void words_wrap(Text *out, const char *text, int indent, int width) {
    int room = width - indent > 2 ? width - indent : 2;
    for (bool first = true; first || *text; first = false) {
        const char *end = text;
        put(NULL, &end, NULL, room);
        const char *space = *end ? memrchr(text, ' ', (size_t)(end + 1 - text)) : NULL;
        words_repeat(out, " ", first ? 0 : indent);
        put(out, &text, space && space > text ? space : end, room);
        text_append(out, "\n", 1);
        text += strspn(text, " ");
    }
}

void words_markup(Text *out, const char *text, int most) {
    for (; *text && most > 0; most--) {
        bool line_end = *text == '\n';
        Glyph glyph = next_glyph(&text);
        if (strchr("<>&\"", *glyph.bytes))
            text_printf(out, "&#%d;", *glyph.bytes);
        else
            text_append(out, line_end ? "\n" : glyph.bytes, (size_t)glyph.length);
    }
    if (*text)
        text_printf(out, "…");
}

Word word_rounded(double x, int digits) {
    Word word = {"-"};
    if (!isnan(x))
        snprintf(word.s, sizeof word.s, "%.*g", x == rint(x) && fabs(x) < 1e9 ? 9 : digits, x == 0 ? 0 : x);
    return word;
}
