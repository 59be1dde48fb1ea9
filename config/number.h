/* A number as a person types it on a command line, or a spreadsheet writes it in a cell. */
#ifndef BELLMAN_NUMBER_H
#define BELLMAN_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

/* Part of a string that ends in a NUL. */
typedef struct {
    const char *text;
    size_t length;
} Span;

/* Without the spaces around it, and then without a pair of quotes. */
Span span_trim(Span span);

typedef struct {
    double value;
    char mark;        /* the decimal mark that was used: '.', ',' or 0 */
    bool may_group;   /* as in 1,024 or 1.024, the mark could also separate thousands */
    const char *flaw; /* NULL, or why it is no finite number: "is ..." */
} Typed;

/* Takes a sign, a decimal point or comma, an exponent and a closing %. */
Typed number_read(Span span);

#endif
