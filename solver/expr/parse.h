/* From the text of an expression to nodes of a graph. */
#ifndef BELLMAN_PARSE_H
#define BELLMAN_PARSE_H

#include "solver/base/log.h"
#include "solver/expr/token.h"

enum { DEEPEST_NESTING = 200 };

/* What names mean where an expression stands. */
typedef struct Scope {
    Graph *graph;
    /* The node for a TOKEN_NAME, or NO_NODE with the reason in `cause`. */
    int (*resolve)(void *context, const Token *name, Text *cause);
    void *context;
    const char *no_expectation;     /* why E(...) may not stand here; NULL if it may */
    const char *no_slope;           /* likewise */
    bool shifts;                    /* lag(...) and lead(...) may stand here */
    const char *where;              /* starts each message: "FILE: key.path" */
    const struct Scope *population; /* of a statistic's arguments; NULL if none may stand here */
    const struct Scope *outcome;    /* of the arguments of E and slope; may be NULL */
    const struct Scope *last;       /* of E's argument after the last period, where both are 0; may be NULL */
    bool has_entrants, has_horizon;
    /* The list that a name with so many indices stands for, or -1 with the reason in `cause`. May be NULL. */
    int (*find_list)(void *context, const Token *name, int indices, Text *cause);
} Scope;

/* Each mistake is logged with its column and a caret, and `node` is then OP_BROKEN. */
Status parse_expression(const char *text, const Scope *scope, int *node, Log *log);

#endif
