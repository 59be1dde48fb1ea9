/* Characters, names and near misses, in UTF-8 and the same in every locale. */
#ifndef BELLMAN_SPELLING_H
#define BELLMAN_SPELLING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int32_t code; /* -1 for a byte that is not UTF-8 */
    int bytes;
} Character;

/* `text` must end in a NUL. */
Character character_at(const char *text);
bool character_is_space(int32_t code);
/* What to type in place of a character that only looks right, as "; ...", or "". */
const char *character_hint(int32_t code);

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* The bytes of the identifier that starts `text`; 0 if there is none. */
size_t identifier_length(const char *text);
/* Whether `text` is `keyword` in some letter case. */
bool spells(const char *text, size_t length, const char *keyword);

/* A user's words made fit for a message: one short line of valid UTF-8. */
typedef struct {
    char s[96];
} Excerpt;

Excerpt excerpt(const char *text, size_t length);
Excerpt excerpt_string(const char *text);

/* Start from {text, length} and offer each candidate; `best` stays NULL unless one is a plausible slip. */
typedef struct {
    const char *text;
    size_t length;
    const char *best;
    int cost;
} Nearest;

typedef struct {
    char s[128];
} Suggestion;

void nearest_offer(Nearest *nearest, const char *candidate);
/* `; did you mean "beta"?`, or "". */
Suggestion nearest_suggestion(const Nearest *nearest);

#endif
