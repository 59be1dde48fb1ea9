/* The best values of a state's controls, as a machine that names the next point to try and is told what was found
 * there: so the CPU can try many states' points at once.
 *
 * Each control is a level, whose objective is the best that the levels inside it can do. A level climbs by Newton's
 * method, safeguarded by a bracket; where it may have several peaks, it walks its whole piece and climbs each. When it
 * is done it eliminates its control from the jet. What is left in the end is the state's value and, by the envelope
 * theorem, its slopes. */
#ifndef BELLMAN_ASCENT_H
#define BELLMAN_ASCENT_H

#include "solver/plan/jet.h"

/* A step this small, beside the distance to the nearer end, is credited and not tried: when iterating, and at last. */
#define ROUGH_STEP 2e-3
#define EXACT_STEP 1e-10
/* With one smooth state the curvature is just that of the slopes. A step that passes no knot then leaves an error of
 * its square, so this is as good as the last. */
#define SMOOTH_STEP 1e-5
#define LEVEL_SLOPE 1e-6 /* beside its parts and the value */
/* Of a place: what cannot be told apart; how far an outer level keeps from an end, at which those inside it may cease
 * to matter, as a portfolio does when nothing is saved; and the longest step of a walk. */
#define HAIR 1e-13
#define MARGIN 1e-9
#define LONGEST_STRIDE 0.0625
#define CRAWL 1e-6 /* a walk's step that is shorter is one at a kink */

enum { MOST_TRIES = 200 };

typedef struct {
    double jet[LONGEST_JET];
    double place[MAX_CONTROLS], control[MAX_CONTROLS];
    double gross[MAX_CONTROLS];    /* today's and tomorrow's parts of each slope, before they cancel */
    double density[MAX_CONTROLS];  /* as in JetOutputs */
    double response[MAX_CONTROLS]; /* [j + k - 1]: of the best place of level k to the place of an outer level j */
    double lean[MAX_CONTROLS];     /* how far a place must fall as a single state rises, to lead where it did */
    double credit, discount;
    double later; /* tomorrow's part of the value */
} Reading;

typedef struct {
    int32_t tries; /* in this climb */
    bool walks, walked, bracketed, peaked;
    double last_step, least_stride;
    Reading best, far; /* the slope at `best` points to `far`, and a peak lies between */
    Reading cursor, top;
} Level;

typedef struct {
    double place[MAX_CONTROLS]; /* to be tried */
    int32_t walks, fixed;       /* a bit for each level that walks; that stays where it is */
    double leeway;              /* as in Smooth */
    Level level[MAX_CONTROLS];
} Ascent;

SHARED double rounding_of(double value) { return 2e-15 * fabs(value); }
SHARED double margin_of(Rank rank, int k) { return k + 1 < rank.controls ? MARGIN : 0; }

SHARED double clamped(double x, double low, double high) {
    double above = larger(x, low);
    return above > high ? high : above;
}

SHARED void open_level(Ascent *ascent, Rank rank, int k, double place) {
    Level *level = &ascent->level[k];
    double margin = margin_of(rank, k);
    level->tries = 0;
    level->walks = ascent->walks >> k & 1;
    level->walked = level->bracketed = level->peaked = false;
    ascent->place[k] = ascent->fixed >> k & 1 ? place : level->walks ? margin : clamped(place, margin, 1 - margin);
}

SHARED void ascent_start(Ascent *ascent, Rank rank, const double *place, int walks, int fixed, double leeway) {
    ascent->walks = walks & ~fixed;
    ascent->fixed = fixed;
    ascent->leeway = leeway;
    for (int k = 0; k < rank.controls; k++)
        open_level(ascent, rank, k, place[k]);
}

/* The places once level k has moved by `step`. An inner one goes at most most of the way to an end. */
SHARED void respond(const Reading *from, Rank rank, int k, double step, double *place) {
    double moved[MAX_CONTROLS] = {0};
    moved[k] = step;
    for (int inner = k + 1; inner < rank.controls; inner++) {
        double now = from->place[inner], shift = 0;
        for (int j = k; j < inner; j++)
            shift += from->response[j + inner - 1] * moved[j];
        moved[inner] = clamped(shift == shift ? shift : 0, -0.9 * now, 0.9 * (1 - now));
        place[inner] = now + moved[inner];
    }
}

SHARED void move_level(Ascent *ascent, Rank rank, int k, const Reading *from, double target) {
    double place[MAX_CONTROLS];
    respond(from, rank, k, target - from->place[k], place);
    ascent->place[k] = target;
    for (int inner = k + 1; inner < rank.controls; inner++)
        open_level(ascent, rank, inner, place[inner]);
}

/* Level ground leads down, so that ties go to the lowest value. Where there is no slope, the way is inward. */
SHARED bool leads_up(const Reading *at, int k) {
    double slope = at->jet[jet_slope(k)];
    return ((slope != slope) & (at->place[k] < 0.5)) | (slope > rounding_of(at->gross[k])) | (slope == INFINITY);
}

/* With several smooth states the slopes are not quite those of the values, so only a marked fall counts, and
 * within a cell only a leap. */
SHARED bool is_lower(const Reading *a, const Reading *b, Rank rank, int k) {
    if (is_penalty(a->jet[0]) != is_penalty(b->jet[0]))
        return is_penalty(a->jet[0]);
    double apart = fabs(a->place[k] - b->place[k]),
           gross = (a->gross[k] < b->gross[k] ? a->gross[k] : b->gross[k]) * apart;
    double slack = 4 * rounding_of(b->jet[0]) + (a->credit + b->credit) / 8 +
                   (gross < INFINITY ? gross : 0) * (rank.axes < 2                                      ? 1e-6
                                                     : apart * b->density[k] < 0.5 && b->density[k] > 0 ? 2
                                                                                                        : 0.05);
    return a->jet[0] < b->jet[0] - slack;
}

SHARED double cross_curvature(const Reading *at, Rank rank, int k, int v) {
    return at->jet[v < k ? jet_curvature(rank, v, k) : jet_curvature(rank, k, v)];
}

/* At a smooth peak, `step` away. Nothing changes unless it `is`. */
SHARED void eliminate(Reading *at, Rank rank, int k, bool is, double step, bool moves) {
    double gain = is ? at->jet[jet_slope(k)] * step / 2 : 0, softness = -1 / cross_curvature(at, rank, k, k);
    at->jet[0] += gain;
    at->credit += gain;
    for (int v = 0; v < jet_variables(rank); v++)
        if (v < k || v >= rank.controls)
            at->jet[jet_slope(v)] += is ? cross_curvature(at, rank, k, v) * step : 0;
    for (int j = 0; j < k; j++) {
        double response = at->response[j + k - 1] = is ? cross_curvature(at, rank, k, j) * softness : 0;
        for (int v = j; v < jet_variables(rank); v++)
            if (v < k || v >= rank.controls)
                at->jet[jet_curvature(rank, j, v)] += is ? response * cross_curvature(at, rank, k, v) : 0;
    }
    step = (is & moves) ? step : 0;
    respond(at, rank, k, step, at->place);
    at->place[k] += step;
}

/* What a level that keeps a margin would reach by going all the way. A penalty stays one: it is so steep that rounding
 * would leave a huge number of either sign. */
SHARED double value_at_end(const Reading *at, Rank rank, int k, bool up) {
    double gain = at->jet[jet_slope(k)] * ((up ? 1.0 : 0.0) - at->place[k]);
    bool slight = (gain > 0) & (gain < 1e3 * MARGIN * (fabs(at->jet[0]) + at->gross[k]));
    double reached = at->jet[0] + gain, most = is_penalty(at->jet[0]) ? PENALTY_STEP : INFINITY;
    return (slight & (margin_of(rank, k) > 0)) ? (reached > most ? most : reached) : at->jet[0];
}

/* At a kink, or against a wall, the slopes of the two sides mix so that the control's own is 0. On top of a jump they
 * are alike. If that jump is in W, the control moves with the state and with outer controls so as to stay there. */
SHARED void stop_at_kink(Reading *at, const Reading *far, Rank rank, int k) {
    double own = at->jet[jet_slope(k)], other = far->jet[jet_slope(k)];
    double smooth_fall = fabs((own + other) * (far->place[k] - at->place[k])) + 1e-12 * fabs(at->jet[0]);
    double fall = at->jet[0] - far->jet[0];
    bool jumps = own * other > 0 && fall > 1e3 * smooth_fall && fabs(at->later - far->later - fall) < 1e-3 * fall;
    if (jumps && rank.axes == 1 && !is_penalty(at->jet[0]) && fabs(own * at->lean[k]) < INFINITY) {
        at->jet[jet_slope(rank.controls)] -= own * at->lean[k];
        for (int j = 0; j < k; j++)
            at->jet[jet_slope(j)] -= fabs(at->lean[j]) > 0 ? own * at->lean[k] / at->lean[j] : 0;
    }
    bool levels = other == 0 && own != 0 && fabs(fall) <= 1e3 * smooth_fall; /* as W does past the end of a grid */
    if (!(own * other < 0 || levels) || fabs(own) == INFINITY || fabs(other) == INFINITY)
        return;
    for (int v = 0; v < jet_variables(rank); v++)
        if (v != k)
            at->jet[jet_slope(v)] += own / (own - other) * (far->jet[jet_slope(v)] - at->jet[jet_slope(v)]);
}

/* Where a wall's slack is 0, or where the two tangents meet. */
SHARED double guess_kink(const Reading *best, const Reading *far, int k) {
    double own = best->jet[jet_slope(k)], other = far->jet[jet_slope(k)], apart = far->place[k] - best->place[k];
    if (is_penalty(far->jet[0]) && !is_penalty(best->jet[0]))
        return far->place[k] - far->jet[0] / other - (apart > 0 ? HAIR : -HAIR);
    return best->place[k] + (far->jet[0] - best->jet[0] - other * apart) / (own - other);
}

SHARED double step_to_peak(const Reading *at, Rank rank, int k) {
    double curvature = cross_curvature(at, rank, k, k), step = at->jet[jet_slope(k)] * (-1 / curvature);
    return ((curvature < 0) & (curvature > -INFINITY)) ? step : INFINITY;
}

/* Steps are also short next to a pole, but there they gain much. */
SHARED bool is_short(const Reading *at, int k, double step, double tolerance) {
    double place = at->place[k], room = place < 0.5 ? place : 1 - place;
    return (fabs(step) <= tolerance * room + HAIR) & (place + step >= 0) & (place + step <= 1) &
           (at->jet[jet_slope(k)] * step <= 0.01 * tolerance * fabs(at->jet[0]));
}

/* A step across a kink never shrinks, so it has to be tried in the end. One from the kink itself is short however far
 * the peak is, so there the slope has to be small too. */
SHARED bool is_settled(const Reading *at, int k, double step, double leeway) {
    double moved = fabs(step) * larger(0.01 * at->gross[k], 10 * fabs(at->jet[jet_slope(k)]));
    bool level = fabs(at->jet[jet_slope(k)]) <= LEVEL_SLOPE * (at->gross[k] + fabs(at->jet[0]));
    return is_short(at, k, step, moved < leeway ? ROUGH_STEP : EXACT_STEP) & (level | (leeway > 0));
}

/* If the reading is at an end or a smooth peak of level k, makes it that level's answer. It has no branch, so that the
 * CPU can ask it of a vector of states. The next values lie `clearance` cells from any knot; if that is negative, an
 * exact search leaves the place as it was tried. */
SHARED bool close_level(Reading *at, Rank rank, int k, double leeway, double clearance) {
    double place = at->place[k], margin = margin_of(rank, k), step = step_to_peak(at, rank, k);
    bool up = leads_up(at, k), ended = (up & (place >= 1 - margin)) | (!up & (place <= margin));
    bool glides =
        (rank.axes == 1) & is_short(at, k, step, SMOOTH_STEP) & (2 * fabs(step) * at->density[k] <= clearance);
    bool settled = (is_settled(at, k, step, leeway) | glides) & !ended;
    double reached = value_at_end(at, rank, k, up);
    at->jet[0] = ended ? reached : at->jet[0];
    eliminate(at, rank, k, settled, step, (leeway > 0) | glides);
    return ended | settled;
}

/* Of a reading of -inf that no limit explains. Halving between two such would take long, and point nowhere. */
SHARED bool is_blind(const Reading *at, int k) {
    return is_penalty(at->jet[0]) && at->jet[jet_slope(k)] != at->jet[jet_slope(k)];
}

/* Goes on from the level's best reading, which `at` is. If that is the peak, gives true. */
SHARED bool climb_on(Ascent *ascent, Rank rank, int k, Reading *at) {
    Level *level = &ascent->level[k];
    if (close_level(at, rank, k, ascent->leeway, -1))
        return true;
    double place = at->place[k], margin = margin_of(rank, k), end = leads_up(at, k) ? 1 - margin : margin;
    double step = step_to_peak(at, rank, k), limit = level->bracketed ? level->far.place[k] : end;
    bool idle = fabs((limit - place) * at->jet[jet_slope(k)]) < 1e-4 * ascent->leeway && ascent->leeway < INFINITY;
    idle |= level->bracketed && level->tries > 2 && is_blind(at, k) && is_blind(&level->far, k);
    if (((fabs(limit - place) <= 2.5 * HAIR || idle) && level->bracketed) || level->tries >= MOST_TRIES) {
        if (level->bracketed)
            stop_at_kink(at, &level->far, rank, k);
        return true;
    }
    const Reading *best = &level->best;
    level->best = *at;

    double low = place < limit ? place : limit, high = larger(place, limit), target = place + step;
    bool inside = target > low && target < high;
    if (!inside && !level->bracketed) {
        target = end;
    } else if (!inside || (level->tries > 2 && fabs(step) > 0.7 * level->last_step)) {
        target = level->bracketed && level->tries % 2 ? guess_kink(best, &level->far, k) : INFINITY;
        target = target > low - 2 * HAIR && target < high + 2 * HAIR && high - low > 2 * HAIR
                     ? clamped(target, low + HAIR, high - HAIR)
                     : (low + high) / 2;
    }
    level->last_step = fabs(target - place);
    move_level(ascent, rank, k, best, target);
    return false;
}

SHARED bool climb_level(Ascent *ascent, Rank rank, int k, Reading *at) {
    Level *level = &ascent->level[k];
    if (level->tries++ && is_lower(at, &level->best, rank, k)) {
        level->far = *at;
        level->bracketed = true;
        *at = level->best;
    } else if (level->tries > 1 && leads_up(at, k) != leads_up(&level->best, k)) {
        level->far = level->best;
        level->bracketed = true;
    }
    return climb_on(ascent, rank, k, at);
}

SHARED bool is_higher(const Reading *a, const Reading *b) { return a->jet[0] > b->jet[0] + rounding_of(b->jet[0]); }

SHARED void note_peak(Level *level, const Reading *peak) {
    if (!level->peaked || is_higher(peak, &level->top))
        level->top = *peak;
    level->peaked = true;
}

/* Takes the next step of a walk, which is no longer than a step of the grids that it leads to. An inner level may hold
 * the next state on a kink whatever this one does, so a crawl that does not get past gathers speed. */
SHARED bool walk_on(Ascent *ascent, Rank rank, int k, Reading *at) {
    Level *level = &ascent->level[k];
    double place = level->cursor.place[k], end = 1 - margin_of(rank, k), density = level->cursor.density[k];
    level->tries = 0;
    if (place < end) {
        level->least_stride = density > 1 / CRAWL ? 8 * level->least_stride : HAIR / 8;
        double stride = density > 1 / LONGEST_STRIDE
                            ? clamped(larger(1 / density, level->least_stride), 10 * HAIR, LONGEST_STRIDE)
                            : LONGEST_STRIDE;
        move_level(ascent, rank, k, &level->cursor, clamped(place + stride, place, end));
        return false;
    }
    if (leads_up(&level->cursor, k) || !level->peaked) {
        level->cursor.jet[0] = value_at_end(&level->cursor, rank, k, true);
        note_peak(level, &level->cursor);
    }
    *at = level->top;
    return true;
}

/* Sets up a climb if a peak lies between the walk's last reading and this one. */
SHARED bool brackets_peak(Level *level, Rank rank, int k, const Reading *at) {
    const Reading *last = &level->cursor;
    bool rose = leads_up(last, k), falls = !leads_up(at, k);
    if (!rose && !falls)
        return false;
    bool dropped = rose && is_lower(at, last, rank, k), leapt = falls && is_lower(last, at, rank, k);
    bool sloped = last->jet[jet_slope(k)] > 0 && at->jet[jet_slope(k)] == at->jet[jet_slope(k)];
    if (!dropped && !leapt && !(rose && falls && sloped))
        return false;
    bool behind = dropped || (!leapt && last->jet[0] >= at->jet[0]);
    level->best = behind ? *last : *at;
    level->far = behind ? *at : *last;
    level->bracketed = true;
    level->tries = 1;
    return true;
}

SHARED bool walk_level(Ascent *ascent, Rank rank, int k, Reading *at) {
    Level *level = &ascent->level[k];
    bool peaked;
    if (level->tries) {
        if (!(peaked = climb_level(ascent, rank, k, at)))
            return false;
    } else if (!level->walked) {
        level->cursor = *at;
        level->walked = true, level->least_stride = HAIR / 8;
        if ((peaked = !leads_up(at, k)))
            at->jet[0] = value_at_end(at, rank, k, false);
    } else {
        peaked = brackets_peak(level, rank, k, at);
        level->cursor = *at;
        if (peaked)
            *at = level->best;
        if (peaked && !climb_on(ascent, rank, k, at))
            return false;
    }
    if (peaked)
        note_peak(level, at);
    return walk_on(ascent, rank, k, at);
}

/* Takes the reading at the machine's places. Gives true once it is done, and the reading is then its answer. */
SHARED bool ascent_observe(Ascent *ascent, Rank rank, Reading *at) {
    for (int k = rank.controls - 1; k >= 0; k--)
        if (!(ascent->fixed >> k & 1) &&
            !(ascent->level[k].walks ? walk_level(ascent, rank, k, at) : climb_level(ascent, rank, k, at)))
            return false;
    return true;
}

#endif
