/* cJSON takes no comments, accepts some broken text, and cannot say why it failed. So the text is first checked and
 * rewritten as plain JSON, after which cJSON can fail only for want of memory. */
#include "config/json.h"

#include "config/normal.h"
#include "config/source.h"
#include "solver/base/host.h"
#include "solver/expr/parse.h"
#include "solver/expr/spelling.h"

#include <stdlib.h>
#include <string.h>

enum { BYTES_A_VALUE = sizeof(cJSON) + 16, LONGEST_LITERAL = 40, LONG_TEXT = 16 << 20 };

typedef struct {
    const char *text, *at, *source;
    Text plain;
    double values;
    Log *log;
} Scanner;

#define REFUSE(scanner, at, format, ...)                                                                               \
    FAIL((scanner)->log, BAD_INPUT, "%s:%lld: " format, (scanner)->source, source_line((scanner)->text, at),           \
         __VA_ARGS__)

static void copy(Scanner *scanner, size_t length) {
    text_append(&scanner->plain, scanner->at, length);
    scanner->at += length;
}

static Status skip_blanks(Scanner *scanner) {
    for (;;) {
        const char *at = scanner->at;
        if (at[0] == '/' && at[1] == '/') {
            scanner->at += strcspn(at, "\r\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            if (!end)
                return REFUSE(scanner, at, "%s", "this comment is never closed with */");
            scanner->at = end + 2;
        } else if ((*at > ' ' && *at <= '~') || !character_is_space(character_at(at).code)) {
            return OK;
        } else {
            scanner->at += character_at(at).bytes;
        }
    }
}

static Status unexpected(const Scanner *scanner, const char *wanted, const char *hint) {
    const char *at = scanner->at;
    if (!*at)
        return REFUSE(scanner, at, "expected %s, but the file ends", wanted);
    int32_t code = character_at(at).code;
    if (code == '\'' || (code >= 0x2018 && code <= 0x201b))
        hint = "; JSON needs straight double quotes (\")";
    else if (code == '#' || code == '%')
        hint = "; start a comment with //, and write a percentage as a fraction";
    else if (*character_hint(code))
        hint = character_hint(code);
    size_t length = 0;
    while (length < 24 && at[length] && at[length] != '\r' && at[length] != '\n')
        length++;
    return REFUSE(scanner, at, "expected %s, but found \"%s\"%s", wanted, excerpt(at, length).s, hint);
}

static long code_unit(const char *at) {
    char digits[5] = "";
    if (at[0] != '\\' || at[1] != 'u' || strnlen(at + 2, 4) < 4)
        return -1;
    memcpy(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* 0 if it is invalid, or a NUL, at which cJSON would cut the string short. */
static size_t escape_length(const char *at) {
    if (at[1] && strchr("\"\\/bfnrt", at[1]))
        return 2;
    long unit = code_unit(at);
    if (unit >> 10 == 0xd800 >> 10)
        return code_unit(at + 6) >> 10 == 0xdc00 >> 10 ? 12 : 0;
    return unit > 0 && unit >> 10 != 0xdc00 >> 10 ? 6 : 0;
}

static const char *skip_plain(const char *at) {
    while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    return at;
}

static Status scan_string(Scanner *scanner) {
    const char *at = scanner->at + 1, *hint = "";
    while (*(at = skip_plain(at)) != '"') {
        Character next = character_at(at);
        size_t length = *at == '\\' ? escape_length(at) : (size_t)next.bytes;
        if (next.code == 0x201c || next.code == 0x201d)
            hint = character_hint(next.code);
        if (!*at || *at == '\n' || *at == '\r')
            return REFUSE(scanner, at, "a string is not closed by the end of its line%s", hint);
        if (next.code < 0)
            return REFUSE(scanner, at, "byte 0x%02X is not UTF-8; save the file as UTF-8", (unsigned char)*at);
        if (!length)
            return REFUSE(scanner, at, "%s",
                          code_unit(at) >= 0 ? "a string holds \\u0000 or half a surrogate pair; remove it"
                                             : "invalid escape in a string; write \\\\ for a backslash");
        at += length;
    }
    copy(scanner, (size_t)(at + 1 - scanner->at));
    return OK;
}

/* A number, true, false or null. */
static Status scan_word(Scanner *scanner) {
    static const char *const words[][2] = {{"true", "true"}, {"false", "false"}, {"null", "null"},
                                           {"nan", "1e999"}, {"inf", "1e999"},   {"infinity", "1e999"}};
    const char *start = scanner->at, *digits = start + (*start == '-' || *start == '+');
    size_t length = literal_length(digits);
    if (length && length < LONGEST_LITERAL && *start != '+' && is_digit(*digits)) {
        copy(scanner, (size_t)(digits - start) + length);
        return OK;
    }
    if (length) { /* .5, +1 and very long literals are beyond cJSON */
        double number = strtod(start, NULL);
        text_printf(&scanner->plain, "%s", isinf(number) ? "1e999" : word_number(number).s);
        scanner->at = digits + length;
        return OK;
    }
    length = identifier_length(digits);
    for (size_t i = digits == start ? 0 : 3; i < sizeof words / sizeof *words; i++)
        if (spells(digits, length, words[i][0])) {
            text_printf(&scanner->plain, "%s", words[i][1]);
            scanner->at = digits + length;
            return OK;
        }
    return unexpected(scanner, "a value",
                      length || *start == '(' ? "; put an expression or a word in double quotes" : "");
}

static Status scan_key(Scanner *scanner) {
    const char *at = scanner->at;
    bool decimal_comma = is_digit(*at) && at[-1] == ',' && is_digit(at[-2]);
    if (*at != '"')
        return unexpected(scanner, "a key in double quotes",
                          decimal_comma ? "; write numbers with a decimal point and no commas" : "");
    TRY(scan_string(scanner));
    TRY(skip_blanks(scanner));
    if (*scanner->at != ':')
        return unexpected(scanner, "\":\" after the key", "");
    copy(scanner, 1);
    return skip_blanks(scanner);
}

static Status scan_value(Scanner *scanner, int depth);

static Status scan_container(Scanner *scanner, int depth) {
    const char *open = scanner->at;
    char close = *open == '{' ? '}' : ']';
    if (depth > DEEPEST_NESTING)
        return REFUSE(scanner, open, "nested more than %d levels deep", DEEPEST_NESTING);
    copy(scanner, 1);
    TRY(skip_blanks(scanner));
    for (bool first = true; *scanner->at != close; first = false) {
        if (!*scanner->at)
            return REFUSE(scanner, open, "the \"%c\" on this line is never closed: the file ends first", *open);
        text_append(&scanner->plain, ",", !first);
        if (close == '}')
            TRY(scan_key(scanner));
        TRY(scan_value(scanner, depth));
        TRY(skip_blanks(scanner));
        char next = *scanner->at;
        if (next && next != ',' && next != close)
            return unexpected(scanner, close == '}' ? "a comma or \"}\"" : "a comma or \"]\"",
                              strchr("+-*/^", next) ? "; put an expression in double quotes"
                              : next == '"'         ? "; is a comma missing before it?"
                                                    : "");
        scanner->at += next == ',';
        TRY(skip_blanks(scanner));
    }
    copy(scanner, 1);
    return OK;
}

static Status scan_value(Scanner *scanner, int depth) {
    scanner->values++;
    if (*scanner->at == '{' || *scanner->at == '[')
        return scan_container(scanner, depth + 1);
    return *scanner->at == '"' ? scan_string(scanner) : scan_word(scanner);
}

static const char *skip_string(const char *at) {
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return *at == '"' ? at : NULL;
}

/* The full scan of a long text takes seconds, so its depth is looked at first. Broken text is left to the full scan. */
static Status check_depth(Scanner *scanner) {
    static const bool matters[256] = {[0] = 1, ['"'] = 1, ['/'] = 1, ['['] = 1, [']'] = 1, ['{'] = 1, ['}'] = 1};
    int depth = 0;
    for (const char *at = scanner->at;; at++) {
        while (!matters[(unsigned char)*at])
            at++;
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (depth > DEEPEST_NESTING)
            return REFUSE(scanner, at, "nested more than %d levels deep", DEEPEST_NESTING);
        if (*at == '"')
            at = skip_string(at);
        else if (*at == '/' && at[1] == '/')
            at += strcspn(at, "\r\n");
        else if (*at == '/' && at[1] == '*' && (at = strstr(at + 2, "*/")))
            at++;
        if (!at || !*at || !depth)
            return OK;
    }
}

static Status scan_file(Scanner *scanner) {
    TRY(skip_blanks(scanner));
    if (!*scanner->at)
        return FAIL(scanner->log, BAD_INPUT, "%s: the file is empty; it should hold one JSON object", scanner->source);
    if (*scanner->at != '{')
        return unexpected(scanner, "a JSON object, starting with \"{\"", "");
    if (strnlen(scanner->at, LONG_TEXT) == LONG_TEXT)
        TRY(check_depth(scanner));
    TRY(scan_value(scanner, 0));
    TRY(skip_blanks(scanner));
    if (*scanner->at)
        return unexpected(scanner, "nothing after the closing brace", "");
    if (scanner->plain.failed)
        return OUT_OF_MEMORY(scanner->log);
    return host_require(scanner->values * BYTES_A_VALUE, scanner->source, scanner->log);
}

static bool normalise_strings(cJSON *item) {
    for (; item; item = item->next)
        if ((item->string && !normalise(&item->string)) || (item->valuestring && !normalise(&item->valuestring)) ||
            !normalise_strings(item->child))
            return false;
    return true;
}

Status json_parse(const char *text, const char *source, cJSON **root, Log *log) {
    Scanner scanner = {.text = text, .at = text, .source = source, .log = log};
    Status status = scan_file(&scanner);
    *root = status == OK ? cJSON_Parse(scanner.plain.data) : NULL;
    text_free(&scanner.plain);
    if (!normalise_strings(*root)) {
        cJSON_Delete(*root);
        *root = NULL;
    }
    return status == OK && !*root ? OUT_OF_MEMORY(log) : status;
}
