#include "solver/solve/menu.h"

Status menu_open(Menu *menu, int64_t count, int64_t states, bool chooses, int controls, int forecasts, Arena *arena,
                 Log *log) {
    *menu = (Menu){.count = count};
    if (states) {
        NEW(arena, menu->start, states + 1, log);
        NEW(arena, menu->state, count, log);
        NEW(arena, menu->chance, count, log);
    }
    NEW(arena, menu->next, count, log);
    if (chooses)
        NEW(arena, menu->choice, count, log);
    for (int k = 0; k < controls; k++)
        NEW(arena, menu->control[k], count, log);
    for (int f = 0; f < forecasts; f++)
        NEW(arena, menu->forecast[f], count, log);
    return OK;
}

double menu_bytes(double count, int controls, int forecasts) { return count * (20 + 8 * (controls + forecasts)); }

void menu_copy(Menu *to, int64_t place, const Menu *from, int64_t option) {
    to->next[place] = from->next[option];
    if (to->chance)
        to->chance[place] = from->chance[option];
    if (to->choice)
        to->choice[place] = from->choice[option];
    for (int k = 0; k < MAX_CONTROLS && from->control[k]; k++)
        to->control[k][place] = from->control[k][option];
    for (int f = 0; f < MOST_FORECASTS && from->forecast[f]; f++)
        to->forecast[f][place] = from->forecast[f][option];
}

Status menu_evaluate(const Menu *menu, Environment *environment, int node, const double *const *expectation,
                     int64_t first, int64_t count, double *values) {
    Policy policy = {menu->next + first, menu->choice ? menu->choice + first : NULL, .expectation = expectation,
                     .period_start = menu->before, .state = menu->state ? menu->state + first : NULL};
    for (int k = 0; k < MAX_CONTROLS && menu->control[k]; k++)
        policy.control[k] = menu->control[k] + first;
    return policy_evaluate(environment, node, &policy, first, count, values);
}

/* The chances sum to 1 only to rounding, which must not move a mean of equal values, nor take one out of their range.
 */
void menu_average(const Menu *menu, int64_t first, int64_t count, const double *values, double *mean) {
    int64_t origin = menu_first(menu, first);
    for (int64_t state = first; state < first + count; state++) {
        double sum = 0, low = INFINITY, high = -INFINITY;
        for (int64_t option = menu_first(menu, state); option < menu_first(menu, state + 1); option++) {
            double chance = menu_chance(menu, option), x = values[option - origin];
            if (chance > 0)
                sum += chance * x, low = x < low ? x : low, high = larger(x, high);
        }
        mean[state - first] = low > high ? NAN : sum < low ? low : sum > high ? high : sum;
    }
}

void menu_spread(const Menu *menu, const double *by_state, double *by_option) {
    for (int64_t option = 0; option < menu->count; option++)
        by_option[option] = by_state[menu_state(menu, option)];
}
