/* The words of an expression. */
#ifndef BELLMAN_TOKEN_H
#define BELLMAN_TOKEN_H

#include "solver/expr/graph.h"

#include <stddef.h>

typedef enum {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_NAME,
    TOKEN_CALL, /* a name and its opening bracket */
    TOKEN_OPERATOR,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_COMMA,
    TOKEN_STRAY,
} TokenKind;

/* What follows a name: x', z.min, z.max, z.mean, or a dot and some other word. */
typedef enum { SUFFIX_NONE, SUFFIX_PRIME, SUFFIX_MIN, SUFFIX_MAX, SUFFIX_MEAN, SUFFIX_UNKNOWN } Suffix;

typedef struct {
    TokenKind kind;
    const char *text, *end;
    size_t length; /* of a name without its suffix or bracket */
    Suffix suffix;
    Op op;
} Token;

/* The first token at or after `text`; the next is at its `end`. */
Token token_at(const char *text);
/* The bytes of the unsigned decimal literal that starts `text`; 0 if there is none. */
size_t literal_length(const char *text);

#endif
