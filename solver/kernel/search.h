/* Which actions each search tries, and what it does with the best. Back ends only evaluate them.
 * An action is next * nh + choice, so the lower number wins a tie. */
#ifndef BELLMAN_SEARCH_H
#define BELLMAN_SEARCH_H

#include "solver/kernel/choose.h"
#include "solver/kernel/reductions.h"

typedef struct {
    double objective, reward;
    int32_t action; /* meaningless while the objective is -inf */
} Candidate;

SHARED Candidate no_candidate(void) {
    Candidate none = {-INFINITY, 0, 0};
    return none;
}

SHARED bool beats(double objective, int32_t action, Candidate other) {
    return objective > other.objective || (objective == other.objective && action < other.action);
}

/* It wraps, so that a vector may also ask it of states that have none. */
SHARED int32_t action_at(const Workspace *work, int64_t state) {
    uint32_t next = (uint32_t)work->next[state];
    return (int32_t)(keeps_choices(work) ? next * (uint32_t)work->shape.nh + (uint32_t)work->choice[state] : next);
}

SHARED void set_action(const Workspace *work, int64_t state, int32_t action) {
    work->next[state] = keeps_choices(work) ? action / work->shape.nh : action;
    if (keeps_choices(work))
        work->choice[state] = action % work->shape.nh;
}

SHARED void adopt(const Workspace *work, int64_t state, Candidate best, bool single) {
    set_action(work, state, best.action);
    store_real(work->reward, state, storable(best.reward, single), single);
}

/* ---- Climbing: one axis at a time, in strides that double while they pay and then halve ---- */

typedef struct {
    Candidate best;
    int32_t axis, size, step; /* the axis being climbed, and the actions between its points */
    int32_t at, to, reach;
    int32_t hits, misses, ties;
    int32_t calm, turns; /* axes in a row that gave no gain, and axes tried */
} Climb;

SHARED void climb_turn(Climb *climb, const GridShape *shape) {
    const int32_t states = ONE_AXIS ? 1 : shape->states, axes = ONE_AXIS ? 1 : states + shape->choices;
    do {
        climb->step = climb->axis ? climb->step * climb->size : 1;
        climb->axis = (climb->axis ? climb->axis : axes) - 1;
        climb->size = shape->size[climb->axis < states ? NEXT + climb->axis : CHOICE + climb->axis - states];
    } while (!ONE_AXIS && shape->laws >> climb->axis & 1 && shape->controls);
    climb->at = action_axes(shape) == 1 ? climb->best.action : climb->best.action / climb->step % climb->size;
    climb->reach = -1;
    climb->hits = climb->misses = climb->ties = 0;
    climb->calm++;
    climb->turns++;
}

SHARED Climb climb_start(const GridShape *shape, Candidate start) {
    Climb climb = {start, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    climb_turn(&climb, shape);
    return climb;
}

/* After trying both neighbours of `start` on a single axis, it goes on the way that it has moved, if it has. */
SHARED Climb climb_resume(const GridShape *shape, Candidate best, int32_t start, int32_t hits, int32_t ties) {
    Climb climb = climb_start(shape, best);
    if (best.action != start)
        climb.reach = best.action > start ? 1 : -1, climb.hits = hits, climb.misses = 1, climb.ties = ties;
    return climb;
}

/* The next action to try, or -1 at the top. */
SHARED int32_t climb_propose(Climb *climb, const GridShape *shape) {
    for (;;) {
        int32_t axes = action_axes(shape);
        if (climb->misses >= 2 && (climb->reach > 1 || climb->reach < -1)) {
            climb->reach /= 2;
            climb->misses = climb->ties = 0;
        } else if (climb->misses >= 2) {
            if (climb->calm >= axes || climb->turns >= 4 * axes)
                return -1;
            climb_turn(climb, shape);
        }
        int64_t to = (int64_t)climb->at + climb->reach;
        climb->to = to < 0 ? 0 : to >= climb->size ? climb->size - 1 : (int32_t)to;
        if (climb->to != climb->at)
            return climb->best.action + (climb->to - climb->at) * climb->step;
        climb->misses++;
        climb->reach = -climb->reach;
    }
}

SHARED bool is_level(double objective, double other) { return fabs(objective - other) <= 1e-15 * fabs(objective); }

/* The lower of two neighbours wins a tie, unless the ground has already been found level. So a climb that does not
 * end as flat ends on an action that beats both of its neighbours, which SEARCH_VERIFY relies on. */
SHARED bool climb_gains(double objective, double held, bool steps_down, bool was_level) {
    return (objective > held) | ((objective == held) & (held > -INFINITY) & steps_down & !was_level);
}

SHARED void climb_observe(Climb *climb, Candidate tried) {
    bool level = is_level(climb->best.objective, tried.objective) && climb->best.objective > -INFINITY;
    if (climb_gains(tried.objective, climb->best.objective, climb->reach == -1, climb->ties > 0)) {
        bool grows = ++climb->hits >= 3 && climb->reach < 1 << 29 && climb->reach > -(1 << 29);
        climb->best = tried;
        climb->at = climb->to;
        climb->reach *= grows ? 2 : 1;
        climb->misses = !grows; /* the point just left is known to be lower */
        climb->ties = level && !grows;
        climb->calm = 1;
    } else {
        climb->hits = climb->hits ? -(1 << 30) : 0;
        climb->misses++;
        climb->ties += level;
        climb->reach = -climb->reach;
    }
}

/* A climb never dooms a state: only a search of all its actions may. */
SHARED void climb_settle(const Workspace *work, int64_t state, Candidate best, bool flat, bool single,
                         double *reduced) {
    if (best.objective > -INFINITY) {
        adopt(work, state, best, single);
    } else {
        work->next[state] = UNSEARCHED;
        reduced[REDUCED_LOST]++;
    }
    if (flat || (best.objective > -INFINITY && fabs(best.objective) > work->search.huge))
        reduced[REDUCED_FLAT] = 1;
}

/* ---- Scanning: every action of a window ---- */

#define CLEAR_MARGIN 0x1p-48

/* One pass over the states, in `lines` lines of `tasks` windows. SEARCH_DIVIDE visits the multiples of `gap` on each
 * line, with the other actions fixed at `base`. Its first pass takes the last point too, so that a line whose states
 * all choose alike, or have no choice, leaves nothing more to try. The others leave out what has been visited. */
typedef struct {
    int64_t lines, gap;
    int32_t tasks, parts;         /* the latter: how many gaps make one of the pass before; 0 in the first */
    int32_t n, inner, step, base; /* along the axis: points, and the states and the actions between two of them */
    int32_t method;
    bool opens, closes; /* it is the first, or the last, to look at these states */
} Pass;

typedef struct {
    int64_t state, mark; /* mark: where the scratch array keeps this state's place along the axis */
    int32_t z, x;
    int32_t first, step, count; /* count is -1 where the state needs no search */
} Window;

SHARED int32_t other_actions(const Workspace *work) {
    return ONE_AXIS ? 1 : action_count(&work->shape) / work->shape.size[NEXT + work->search.axis];
}

/* Halving starts from the two ends alone. */
SHARED int64_t first_gap(const Workspace *work) {
    const int64_t parts = 2 << work->search.branching, most = work->search.branching ? parts : 1;
    int64_t gap = 1;
    if (work->search.apart)
        return work->search.apart >> (1 + work->search.branching);
    ROLLED
    while (gap * most < work->shape.size[STATE + work->search.axis] - 1)
        gap *= parts;
    return gap;
}

/* It is 0 after the last. */
SHARED int64_t next_gap(const Workspace *work, int64_t gap) { return gap >> (1 + work->search.branching); }

SHARED Pass pass_of(const Workspace *work, int32_t other, int64_t gap, bool first) {
    const GridShape *shape = &work->shape;
    first &= work->search.method != SEARCH_DIVIDE || !work->search.apart;
    Pass pass = {shape->nz, gap, shape->nx, 0, shape->nx, 1, 1, 0, work->search.method, true, true};
    if (pass.method == SEARCH_DIVIDE || pass.method == SEARCH_VERIFY) {
        pass.n = shape->size[STATE + work->search.axis];
        pass.inner = axis_step(shape, work->search.axis);
        pass.step = next_step(shape, work->search.axis) * choice_count(shape);
        pass.base = ONE_AXIS ? 0 : other / pass.step * pass.step * pass.n + other % pass.step;
        pass.lines = ONE_AXIS ? shape->nz : state_count(shape) / pass.n;
        pass.parts = first ? 0 : 2 << work->search.branching;
        int32_t between = gap >= pass.n ? 0 : (pass.n - 2) / (int32_t)gap;
        pass.tasks = pass.n == 1 ? 1 : first ? between + 2 : between - (between >> (1 + work->search.branching));
        pass.opens = ONE_AXIS || other == 0;
        pass.closes = ONE_AXIS || other == other_actions(work) - 1;
    }
    return pass;
}

SHARED int64_t sole_gap(const Workspace *work) { return work->search.apart ? work->search.apart : 1; }

/* Of any search but SEARCH_DIVIDE. */
SHARED Pass sole_pass(const Workspace *work) { return pass_of(work, 0, sole_gap(work), true); }

SHARED int32_t divide_point(const Pass *pass, int32_t task) {
    if (!pass->parts)
        return (int32_t)least(task * pass->gap, pass->n - 1);
    return (task + 1 + (pass->parts == 2 ? task : task / (pass->parts - 1))) * (int32_t)pass->gap;
}

/* Places run from the top of the grid down when the proof is flipped. This is its own inverse. */
SHARED int32_t place_of(const Workspace *work, int32_t n, int32_t index) {
    return work->search.flipped ? n - 1 - index : index;
}

/* Marks other than places: the state found nothing feasible, or its objective is too huge for its choice to be trusted.
 */
enum { NO_PLACE = -1, UNSURE = -2 };

/* The places that the nearest searched states on either side chose. Where choices are nested, a state that found
 * nothing leaves nothing for those below it. Two states that were searched apart may have broken near ties in opposite
 * ways. Nothing outside their choices then does better, either. */
SHARED void divide_bounds(const Workspace *work, const Pass *pass, const int32_t *marks, int32_t point, int32_t *low,
                          int32_t *high) {
    const int32_t last = pass->n - 1, lowest = work->search.nested ? NO_PLACE : 0;
    const int64_t width = pass->gap * pass->parts;
    int64_t below = point & -width, above = least(below + width, last);
    while (below > 0 && marks[below] < 0)
        below &= below - 1;
    while (above < last && marks[above] < lowest)
        above = least(above + (above & -above), last);
    const int32_t from = marks[below] < 0 ? 0 : marks[below], to = marks[above] < lowest ? last : marks[above];
    const bool crossed = to >= 0 && to < from;
    *low = crossed ? to : from, *high = crossed ? from : to;
}

/* The places of the verified states on either side. They are negative where there is none. */
SHARED void neighbours_of(const Pass *pass, const int32_t *marks, int32_t point, int32_t *below, int32_t *above) {
    const int32_t gap = (int32_t)pass->gap, last = pass->n - 1;
    *below = point ? marks[(point - 1) & -gap] : -1;
    *above = point < last ? marks[last - point > gap ? point + gap : last] : -1;
}

/* Widens those to take in the state's own place, and an end of the grid where there is no neighbour. */
SHARED void verify_bounds(const Pass *pass, int32_t own, int32_t *low, int32_t *high) {
    *low = *low < 0 ? 0 : *low < own ? *low : own;
    *high = *high < 0 ? pass->n - 1 : *high > own ? *high : own;
}

/* Leaves those of them that differ from its own, in order, and gives how far apart they are. */
SHARED int32_t margin_rivals(int32_t own, int32_t *low, int32_t *high) {
    const int32_t below = *low == own ? -1 : *low, above = *high == own ? -1 : *high;
    *high = below > above ? below : above;
    *low = *high < 0 ? 0 : below < 0 || above < 0 ? *high : below + above - *high;
    return *high > *low ? *high - *low : 1;
}

/* In such a pass, a window that the climb has tried is passed over. */
SHARED bool is_sifted(const Pass *pass) { return pass->method == SEARCH_VERIFY && pass->gap == 1; }

SHARED bool climb_has_tried(int32_t low, int32_t own, int32_t high) {
    return ((low | own | high) >= 0) & (own - low <= 1) & (high - own <= 1);
}

/* The state at a point of a line, with all its actions. */
SHARED Window whole_window(const Workspace *work, const Pass *pass, int64_t line, int32_t point, bool monotone) {
    Window window = {0, line * pass->n + point, (int32_t)line, point, 0, pass->step, action_count(&work->shape)};
    if (monotone && work->search.order)
        window.x = work->search.order[window.mark];
    if (!ONE_AXIS && pass->n != work->shape.nx) {
        int32_t per_row = work->shape.nx / pass->n, within = (int32_t)(line % per_row);
        window.z = (int32_t)(line / per_row);
        window.x = (within / pass->inner * pass->n + window.x) * pass->inner + within % pass->inner;
    }
    window.state = (int64_t)window.z * work->shape.nx + window.x;
    return window;
}

SHARED int32_t mark_of(const Workspace *work, const Pass *pass, int32_t next) {
    return next < 0 ? NO_PLACE : place_of(work, pass->n, next);
}

/* Before SEARCH_VERIFY, the place of each of its states is copied, so that neighbours read the old policy. */
SHARED void mark_place(const Workspace *work, const Pass *pass, int64_t line, int32_t task) {
    Window window = whole_window(work, pass, line, divide_point(pass, task), true);
    ((int32_t *)work->scratch)[window.mark] = mark_of(work, pass, work->next[window.state]);
}

SHARED Window window_of(const Workspace *work, const Pass *pass, int64_t line, int32_t task) {
    bool monotone = pass->method == SEARCH_DIVIDE || pass->method == SEARCH_VERIFY;
    int32_t point = monotone ? divide_point(pass, task) : task;
    Window window = whole_window(work, pass, line, point, monotone);

    int32_t next = work->next[window.state], low = 0, high = pass->n - 1, skip = 1;
    if (next == DOOMED || (pass->method == SEARCH_LOST && next != UNSEARCHED)) {
        window.count = -1;
    } else if (monotone) {
        const int32_t *marks = (const int32_t *)work->scratch + line * pass->n;
        if (pass->method == SEARCH_VERIFY) {
            neighbours_of(pass, marks, point, &low, &high);
            if (work->search.margins)
                skip = margin_rivals(marks[point], &low, &high);
            else
                verify_bounds(pass, marks[point], &low, &high);
        } else if (pass->parts) {
            divide_bounds(work, pass, marks, point, &low, &high);
        }
        window.first = pass->base + (work->search.flipped ? pass->n - 1 - high : low) * pass->step;
        window.count = high < low ? 0 : skip > 1 ? 2 : high - low + 1;
        window.step *= skip;
        if (is_sifted(pass) && climb_has_tried(low, marks[point], high))
            window.count = -1;
    }
    return window;
}

/* Counts a choice that beats its rival by no more than rounding. One that is huge may not narrow the search of others.
 */
SHARED void judge_margin(const Workspace *work, const Window *window, double rival, double *reduced) {
    const double reward = ((const double *)work->reward)[window->state],
                 w = continuation(work, window->state - window->x, work->next[window->state], false);
    const double held = action_value(reward, w), size = fabs(reward) + fabs(w) + work->search.reward_error;
    reduced[REDUCED_LOST] += !(held - rival > CLEAR_MARGIN * size);
    if (fabs(held) > work->search.huge)
        reduced[REDUCED_FLAT] = 1;
}

SHARED void window_settle(const Workspace *work, const Pass *pass, const Window *window, Candidate best, bool single,
                          double *reduced) {
    int64_t state = window->state;
    bool found = window->count > 0 && best.objective > -INFINITY;
    if (pass->method == SEARCH_DIVIDE) {
        int32_t index = pass->step == 1 ? best.action - pass->base : (best.action - pass->base) / pass->step;
        ((int32_t *)work->scratch)[window->mark] = !found ? NO_PLACE
                                                   : fabs(best.objective) > work->search.huge
                                                       ? UNSURE
                                                       : place_of(work, pass->n, index);
    }
    if (window->count < 0)
        return;
    if (work->search.margins)
        judge_margin(work, window, best.objective, reduced);
    if (pass->method == SEARCH_VERIFY && (work->search.margins || !found || best.action == work->next[state]))
        return;
    if (pass->method == SEARCH_VERIFY)
        reduced[REDUCED_CHANGED] = 1;
    if (!pass->opens && work->next[state] >= 0) {
        int64_t row = state - window->x;
        Candidate held = {
            action_value(load_real(work->reward, state, single), continuation(work, row, work->next[state], single)), 0,
            action_at(work, state)};
        double w = found ? continuation(work, row, best.action / work->shape.nh, single) : 0;
        if (!found || !beats(action_value(storable(best.reward, single), w), best.action, held))
            return;
    }
    if (found)
        adopt(work, state, best, single);
    else
        work->next[state] = pass->closes ? DOOMED : UNSEARCHED;
    if (!found && pass->closes)
        reduced[REDUCED_DIED] = 1;
}

#endif
