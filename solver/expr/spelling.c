#include "solver/expr/spelling.h"

#include "solver/base/portable.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_COMPARED = 64 };

Character character_at(const char *text) {
    static const int32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] < 0x80)
        return (Character){at[0], 1};
    int bytes = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    int32_t code = at[0] & (0xff >> (bytes + 1));
    bool valid = at[0] >= 0xc0 && at[0] < 0xf8;
    for (int i = 1; valid && i < bytes; i++) {
        valid = (at[i] & 0xc0) == 0x80;
        code = code << 6 | (at[i] & 0x3f);
    }
    valid = valid && code >= lowest[bytes] && code <= 0x10ffff && !(code >= 0xd800 && code <= 0xdfff);
    return valid ? (Character){code, bytes} : (Character){-1, 1};
}

/* Text pasted from a web page or a paper brings no-break, thin and zero-width spaces with it. */
bool character_is_space(int32_t code) {
    return code == ' ' || (code >= '\t' && code <= '\r') || code == 0xa0 || (code >= 0x2000 && code <= 0x200b) ||
           code == 0x202f || code == 0x3000 || code == 0xfeff;
}

const char *character_hint(int32_t code) {
    static const struct {
        int32_t first, last;
        const char *hint;
    } hints[] = {
        {0x201c, 0x201f, "; replace curly quotes with straight ones (\")"},
        {0x2018, 0x201b, "; replace the curly quote with a straight one (')"},
        {0x2032, 0x2032, "; type a prime as a straight quote (')"},
        {0x02b9, 0x02bc, "; type a prime as a straight quote (')"},
        {0x00b4, 0x00b4, "; type a prime as a straight quote (')"},
        {0x2010, 0x2015, "; type a minus as the keyboard's hyphen (-)"},
        {0x2212, 0x2212, "; type a minus as the keyboard's hyphen (-)"},
        {0x00d7, 0x00d7, "; write * to multiply"},
        {0x00b7, 0x00b7, "; write * to multiply"},
        {0x2217, 0x2219, "; write * to multiply"},
        {0x22c5, 0x22c5, "; write * to multiply"},
        {0x00f7, 0x00f7, "; write / to divide"},
        {0x00b2, 0x00b3, "; write a power with ^"},
        {0x2264, 0x2265, "; write <= or >="},
        {0x2260, 0x2260, "; write !="},
        {0x221e, 0x221e, "; write inf"},
    };
    for (size_t i = 0; i < sizeof hints / sizeof *hints; i++)
        if (code >= hints[i].first && code <= hints[i].last)
            return hints[i].hint;
    return "";
}

/* iswalpha depends on the locale. Past ASCII, all is a letter but Unicode's blocks of punctuation and symbols. */
static bool is_letter(int32_t code) {
    static const int32_t symbols[][2] = {
        {0x80, 0xa9},     {0xab, 0xb4},     {0xb6, 0xb9},     {0xbb, 0xbf},       {0xd7, 0xd7},        {0xf7, 0xf7},
        {0x2b9, 0x2df},   {0x37e, 0x37e},   {0x2000, 0x207f}, {0x20a0, 0x20cf},   {0x2150, 0x2bff},    {0x2e00, 0x2e7f},
        {0x3000, 0x3004}, {0x3008, 0x3020}, {0xe000, 0xf8ff}, {0xfe00, 0xfe6f},   {0xfeff, 0xff20},    {0xff3b, 0xff40},
        {0xff5b, 0xff65}, {0xffe0, 0xffff}, {0x208a, 0x208e}, {0x1f000, 0x1fbff}, {0xe0000, 0x10ffff},
    };
    if (code < 0x80)
        return code == '_' || (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
        if (code >= symbols[i][0] && code <= symbols[i][1])
            return false;
    return true;
}

size_t identifier_length(const char *text) {
    for (size_t length = 0;;) {
        Character next = character_at(text + length);
        if (!is_letter(next.code) && !(length && is_digit(text[length])))
            return length;
        length += (size_t)next.bytes;
    }
}

bool spells(const char *text, size_t length, const char *keyword) {
    return strlen(keyword) == length && !strncasecmp(text, keyword, length);
}

Excerpt excerpt(const char *text, size_t length) {
    Excerpt shown = {""};
    size_t at = 0;
    while (at < length && at < sizeof shown.s - 16) {
        Character next = character_at(text + at);
        if (next.code < ' ' || (next.code >= 0x7f && next.code < 0xa0))
            memset(shown.s + at, character_is_space(next.code) ? ' ' : '?', (size_t)next.bytes);
        else
            memcpy(shown.s + at, text + at, (size_t)next.bytes);
        at += (size_t)next.bytes;
    }
    if (at < length)
        memset(shown.s + at, '.', 3);
    return shown;
}

Excerpt excerpt_string(const char *text) { return excerpt(text, strnlen(text, sizeof(Excerpt))); }

static bool alike(char a, char b) { return !strncasecmp(&a, &b, 1); }

/* Insertions, deletions, replacements and swaps of neighbours; letter case is free. */
static int edit_distance(const char *a, int m, const char *b, int n) {
    int rows[3][LONGEST_COMPARED + 1] = {{0}};
    for (int i = 0; i <= m; i++) {
        int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= n; j++) {
            row[j] =
                !i || !j ? i + j : least(least(above[j], row[j - 1]) + 1, above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[m % 3][n];
}

void nearest_offer(Nearest *nearest, const char *candidate) {
    size_t length = strnlen(candidate, LONGEST_COMPARED + 1);
    if (nearest->length > LONGEST_COMPARED || length > LONGEST_COMPARED)
        return;
    int m = (int)nearest->length, n = (int)length;
    int most = nearest->best ? nearest->cost / 2 : m == 1 ? n > 1 : (m + 1) / 3;
    if (m - n > most || n - m > most)
        return;
    /* The first letter is seldom the slip: "bta" is "beta" before it is "eta". */
    int cost = 2 * edit_distance(nearest->text, m, candidate, n) + !(m && alike(*nearest->text, *candidate));
    if (nearest->best ? cost < nearest->cost : cost / 2 <= most)
        nearest->best = candidate, nearest->cost = cost;
}

Suggestion nearest_suggestion(const Nearest *nearest) {
    Suggestion suggestion = {""};
    if (nearest->best)
        snprintf(suggestion.s, sizeof suggestion.s, "; did you mean \"%s\"?", excerpt_string(nearest->best).s);
    return suggestion;
}
