/* What each state of one period may do, and with what chance. Under taste shocks a state has several options; otherwise
 * option s is state s's own, and `start`, `state` and `chance` are NULL. */
#ifndef BELLMAN_MENU_H
#define BELLMAN_MENU_H

#include "solver/solve/policy.h"

typedef struct {
    int64_t count;
    int64_t before; /* the options of earlier periods */
    int64_t *start; /* state s has the options from start[s] to before start[s + 1]; none if it is doomed */
    int32_t *state;
    double *chance;
    int32_t *next, *choice; /* choice is NULL if there is only one */
    double *control[MAX_CONTROLS];
    double *forecast[MOST_FORECASTS];
} Menu;

static inline int64_t menu_first(const Menu *menu, int64_t state) { return menu->start ? menu->start[state] : state; }
static inline int64_t menu_state(const Menu *menu, int64_t option) {
    return menu->state ? menu->state[option] : option;
}
static inline double menu_chance(const Menu *menu, int64_t option) { return menu->chance ? menu->chance[option] : 1; }

/* Room for `count` options. `states` is 0 unless they have several. */
Status menu_open(Menu *menu, int64_t count, int64_t states, bool chooses, int controls, int forecasts, Arena *arena,
                 Log *log);
double menu_bytes(double count, int controls, int forecasts);
/* Copies one option, but not whose it is. */
void menu_copy(Menu *to, int64_t place, const Menu *from, int64_t option);

/* A node's value at `count` options from `first` on. `expectation` is as in Policy. */
Status menu_evaluate(const Menu *menu, Environment *environment, int node, const double *const *expectation,
                     int64_t first, int64_t count, double *values);
/* The mean of each of `count` states from `first` on; NaN where there is no option. `values` starts at their first. */
void menu_average(const Menu *menu, int64_t first, int64_t count, const double *values, double *mean);
/* Gives each option its state's number. */
void menu_spread(const Menu *menu, const double *by_state, double *by_option);

#endif
