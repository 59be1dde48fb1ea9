#include "solver/expr/token.h"

#include "solver/expr/spelling.h"

#include <string.h>

static size_t digits(const char *text) {
    size_t count = 0;
    while (is_digit(text[count]))
        count++;
    return count;
}

size_t literal_length(const char *text) {
    size_t length = digits(text);
    if (text[length] == '.' && (length || is_digit(text[1])))
        length += 1 + digits(text + length + 1);
    if (!length || (text[length] != 'e' && text[length] != 'E'))
        return length;
    size_t exponent = length + 1 + (text[length + 1] == '+' || text[length + 1] == '-');
    return is_digit(text[exponent]) ? exponent + digits(text + exponent) : length;
}

static const char *skip_spaces(const char *text) {
    for (Character next; character_is_space((next = character_at(text)).code);)
        text += next.bytes;
    return text;
}

static Token word_at(const char *text, size_t length) {
    Token token = {.kind = TOKEN_NAME, .text = text, .end = text + length, .length = length};
    const char *after = skip_spaces(token.end);
    size_t member = *token.end == '.' ? identifier_length(token.end + 1) : 0;
    token.op = spells(text, length, "and")   ? OP_AND
               : spells(text, length, "or")  ? OP_OR
               : spells(text, length, "not") ? OP_NOT
                                             : OP_BROKEN;
    if (token.op != OP_BROKEN) {
        token.kind = TOKEN_OPERATOR;
    } else if (*after == '(') {
        token.kind = TOKEN_CALL;
        token.end = after + 1;
    } else if (*token.end == '\'') {
        token.suffix = SUFFIX_PRIME;
        token.end++;
    } else if (member) {
        token.suffix = spells(token.end + 1, member, "min")    ? SUFFIX_MIN
                       : spells(token.end + 1, member, "max")  ? SUFFIX_MAX
                       : spells(token.end + 1, member, "mean") ? SUFFIX_MEAN
                                                               : SUFFIX_UNKNOWN;
        token.end += 1 + member;
    }
    return token;
}

static Token symbol_at(const char *text) {
    static const struct {
        char text[3];
        Op op;
    } operators[] = {{"**", OP_POW}, {"&&", OP_AND}, {"||", OP_OR}, {"<=", OP_LE}, {">=", OP_GE},
                     {"==", OP_EQ},  {"!=", OP_NE},  {"+", OP_ADD}, {"-", OP_SUB}, {"*", OP_MUL},
                     {"/", OP_DIV},  {"^", OP_POW},  {"<", OP_LT},  {">", OP_GT},  {"!", OP_NOT}};
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
        const char *symbol = operators[i].text;
        size_t length = symbol[1] ? 2 : 1;
        if (text[0] == symbol[0] && (length == 1 || text[1] == symbol[1]))
            return (Token){TOKEN_OPERATOR, text, text + length, length, SUFFIX_NONE, operators[i].op};
    }
    TokenKind kind = !*text         ? TOKEN_END
                     : *text == '(' ? TOKEN_OPEN
                     : *text == ')' ? TOKEN_CLOSE
                     : *text == ',' ? TOKEN_COMMA
                                    : TOKEN_STRAY;
    size_t length = *text ? (size_t)character_at(text).bytes : 0;
    return (Token){.kind = kind, .text = text, .end = text + length, .length = length};
}

Token token_at(const char *text) {
    text = skip_spaces(text);
    size_t length = literal_length(text);
    if (length)
        return (Token){.kind = TOKEN_NUMBER, .text = text, .end = text + length, .length = length};
    length = identifier_length(text);
    return length ? word_at(text, length) : symbol_at(text);
}
