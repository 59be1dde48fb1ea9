/* A model in the making. The file's structure is read first, with each expression set aside; loader_link then parses
 * them in the order of their needs. Reading goes on past a mistake, so that all are reported together. */
#ifndef BELLMAN_LOADER_H
#define BELLMAN_LOADER_H

#include "config/keys.h"
#include "config/names.h"
#include "solver/expr/spelling.h"
#include "solver/expr/token.h"
#include "solver/model/model.h"

/* Where an expression stands, which decides what it may depend on. */
typedef enum {
    PLACE_FIXED,
    PLACE_BY_PERIOD,
    PLACE_TERMINAL,
    PLACE_INITIAL,
    PLACE_FEASIBLE,
    PLACE_LIMIT,
    PLACE_LAW,
    PLACE_REWARD,
    PLACE_DEFINITION,
    PLACE_OUTCOME,
    PLACE_ZERO,
    PLACE_POINT,
    PLACE_CHANGE
} Place;

/* An entry of a list has a column, and one of a matrix also a row. Both count from 1. */
typedef struct {
    const char *path;
    int row, column;
} Location;

typedef struct {
    const char *text; /* NULL once parsed */
    Location location;
    Place place;
    int *node;
} Pending;

/* KIND_LAW is the x' of a state that is not chosen. KIND_BROKEN is a name whose mistake has been reported. */
typedef enum {
    KIND_PARAMETER,
    KIND_SHOCK,
    KIND_STATE,
    KIND_CHOICE,
    KIND_DEFINITION,
    KIND_AGGREGATE,
    KIND_MOMENT,
    KIND_LAW,
    KIND_BROKEN
} Kind;

typedef struct {
    const char *name, *path;
    Kind kind;
    int index;       /* among its kind */
    int first, last; /* its own expressions are pending[first] to pending[last - 1] */
    int depth;       /* its place on the linker's stack, counting from 1; 0 when it is not there */
    bool linked, in_cycle, used_twice;
    bool recurs;        /* an E(...) names it before it is linked */
    bool indexed, bare; /* how a list has been used */
} Symbol;

typedef struct {
    Model *model;
    Log *log;
    Names names;
    Text symbols, pending; /* growing arrays of Symbol and Pending */
    int recurring;         /* such symbols */
    bool has_horizon, estimates;
    bool mistaken;
    bool failed; /* memory ran out; reading goes on harmlessly until loader_failed is next asked */
} Loader;

static inline Symbol *loader_symbol(const Loader *loader, int i) { return (Symbol *)loader->symbols.data + i; }
static inline int loader_symbols(const Loader *loader) { return (int)(loader->symbols.length / sizeof(Symbol)); }
static inline Pending *loader_pending(const Loader *loader, int i) { return (Pending *)loader->pending.data + i; }
static inline int loader_pendings(const Loader *loader) { return (int)(loader->pending.length / sizeof(Pending)); }

/* loader.c: messages and objects. The path of the file itself is "". */
bool loader_failed(const Loader *loader);
void loader_free(Loader *loader);
void loader_mistake(Loader *loader, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);
void loader_mistype(Loader *loader, Location location, const cJSON *item, const char *wanted);
/* Whether a message would still be shown, and so is worth a search for the nearest name. */
bool loader_is_heard(const Loader *loader);
void location_print(Location location, Text *text);
const char *loader_copy(Loader *loader, const char *text);
const char *loader_path(Loader *loader, const char *parent, const char *key);
int loader_broken(Loader *loader);
/* Reports unknown and repeated keys. False if `item` is no object. */
bool check_object(Loader *loader, const cJSON *item, const char *path, const char *const *keys);
bool require_key(Loader *loader, const cJSON *object, const char *path, const char *key);

/* values.c. What a wrapper holds, or the item itself; NULL after a mistake. `description` may be NULL. */
const cJSON *unwrap(Loader *loader, const cJSON *item, const char *path, const char **description);
const cJSON *row_of(const cJSON *item); /* the same, in silence */
void defer_expression(Loader *loader, const char *text, Location location, Place place, int *node);
/* These three take an unwrapped item. */
void read_scalar(Loader *loader, const cJSON *item, Location location, Place place, int *node);
void read_list(Loader *loader, const cJSON *item, const char *path, Place place, List *list);
void read_rows(Loader *loader, const cJSON *item, const char *path, List *list, int64_t *columns);
/* These read one key of `object`, and do nothing if it is absent. */
const char *read_text_key(Loader *loader, const cJSON *object, const char *path, const char *key);
void read_field_key(Loader *loader, const cJSON *object, const char *path, const char *key, Place place, Field *field);
void read_list_key(Loader *loader, const cJSON *object, const char *path, const char *key, Place place, List *list);
void read_matrix_key(Loader *loader, const cJSON *object, const char *path, const char *key, int64_t n, List *list);

/* symbols.c. A symbol owns the expressions set aside since `first`. */
void declare(Loader *loader, const char *name, const char *path, Kind kind, int index, int first);
Symbol *find_symbol(const Loader *loader, const char *text, size_t length);
/* What a name in an expression refers to, which for x' may be a law of motion. */
Symbol *find_referent(const Loader *loader, const Token *name);
/* Offers the names whose kind is a bit of `kinds`. */
void offer_symbols(const Loader *loader, unsigned kinds, Nearest *nearest);
const char *kind_name(Kind kind);
/* The index of the parameter or state that a key names, or -1. */
int find_owner(Loader *loader, const char *name, const char *path, Kind kind);
void check_datasets(Loader *loader);

/* axes.c */
void read_shock(Loader *loader, const cJSON *item, const char *path, Shock *shock);
Process read_process(Loader *loader, const cJSON *object, const char *path);
void read_grid(Loader *loader, const cJSON *item, const char *path, int variable);
/* `keys` ends with NULL. */
void refuse_keys(Loader *loader, const cJSON *object, const char *path, const char *const *keys, const char *rival);
bool read_switch(Loader *loader, const cJSON *object, const char *path, const char *key);

/* controls.c. Each of the first two says whether the item is continuous. */
bool read_continuous_choice(Loader *loader, const cJSON *item, const char *path, int h);
bool read_continuous_state(Loader *loader, const cJSON *item, const char *path, int x);
void check_limits(Loader *loader);

/* laws.c */
void read_law(Loader *loader, const cJSON *state, const char *path, int x);
/* Says which shocks are foreseen and which are integrated out, from the text of all expressions. */
void classify_shocks(Loader *loader);

/* path.c */
Status read_path(Loader *loader, const cJSON *root);
void check_changes(Loader *loader); /* after linking */

/* estimation.c */
Status read_estimation(Loader *loader, const cJSON *root);
void check_estimated(Loader *loader); /* after linking */

/* expectations.c. After linking: lists each E(...), and reads the keys of `terminal` that they need. */
Status read_expectations(Loader *loader, const cJSON *terminal);

/* model_file.c and growth_file.c */
const cJSON *section(Loader *loader, const cJSON *root, const char *key); /* its first member, if it is an object */
Status read_model_file(Loader *loader, const cJSON *root);
Status read_growth_file(Loader *loader, const cJSON *root);

/* link.c and resolve.c */
Status loader_link(Loader *loader);
Status parse_pending(Loader *loader, Pending *pending);

#endif
