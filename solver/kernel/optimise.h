/* The search of one state that has controls. An option is an action on the grids together with a piece of each
 * control's range, and each gets an ascent. Odd pieces are single points: the kinks that the model writes. */
#ifndef BELLMAN_OPTIMISE_H
#define BELLMAN_OPTIMISE_H

#include "solver/kernel/ascent.h"
#include "solver/kernel/mixing.h"
#include "solver/kernel/outcomes.h"
#include "solver/kernel/spline.h"

/* With more options than this, SEARCH_NEAR keeps the action that it has. */
enum { FEW_OPTIONS = 32 };
#define BLENDED_SHARE 0.1 /* of a cell */

typedef struct {
    int64_t state;
    int32_t option, end; /* the one being tried, and the last one's successor */
    int32_t chosen;      /* the best so far, or UNSEARCHED */
    bool global, lost;   /* the latter: no climb has found a feasible point, so every level takes a few long steps */
    bool astray;         /* the same, of this option alone */
    bool lands;          /* it is done, but for putting outer controls on their ends */
    double start[MAX_CONTROLS];
    Reading top;
    Ascent ascent;
} Chooser;

SHARED int32_t option_count(const Workspace *work) {
    return work->smooth.entered ? 1 : action_count(&work->shape) * piece_count(&work->smooth);
}

SHARED bool trusts_slopes(const Smooth *smooth, Rank rank) { return rank.axes > 1 && !smooth->unproved; }

SHARED bool scans_kinks(const Workspace *work) {
    return work->smooth.kinked && work->search.method == SEARCH_GLOBAL && work->smooth.unproved;
}

SHARED int32_t action_of(const Smooth *smooth, int64_t state, int32_t option) {
    return smooth->entered           ? smooth->entered->action[state]
           : piece_count(smooth) > 1 ? option / piece_count(smooth)
                                     : option;
}

/* Turns a copy of the workspace into that of one search. */
SHARED void enter_substage(Workspace *work, int index) {
    Smooth *smooth = &work->smooth;
    if (smooth->substage) {
        const Substage *substage = smooth->substage + index;
        smooth->rank.controls = substage->controls;
        smooth->knots[0] = substage->knots;
        work->w = substage->w;
        work->shape.ahead = substage->ahead, work->shape.draws = substage->draws;
        work->search.cost = substage->cost;
        smooth->entered = index ? substage : 0;
    }
    if (smooth->entered) {
        const Substage *substage = smooth->entered;
        smooth->states = substage->states, smooth->size[smooth->axis[0]] = substage->size;
        smooth->unproved >>= substage->level;
        smooth->compares = smooth->slot = 0;
        smooth->image = substage->value, smooth->option = substage->option;
        smooth->place += substage->level * smooth->pitch, smooth->control += substage->level * smooth->pitch;
    }
    work->search.last = least(work->search.last, smooth->states);
}

SHARED int32_t piece_of(const Smooth *smooth, int32_t option, int k) {
    for (int inner = MAX_CONTROLS - 1; inner > k; inner--)
        option /= smooth->pieces[inner];
    return option % smooth->pieces[k];
}

SHARED int32_t single_points(const Smooth *smooth, Rank rank, int32_t option) {
    int32_t bits = 0;
    for (int k = 0; k < rank.controls && piece_count(smooth) > 1; k++)
        bits |= (piece_of(smooth, option, k) & 1) << k;
    return bits;
}

SHARED void open_option(Chooser *chooser, const Smooth *smooth, Rank rank) {
    ascent_start(&chooser->ascent, rank, chooser->start,
                 chooser->lost || chooser->astray ? -1
                 : chooser->global                ? smooth->unproved
                                                  : 0,
                 single_points(smooth, rank, chooser->option), smooth->leeway);
}

SHARED void open_options(Chooser *chooser, const Workspace *work, Rank rank, int32_t last, bool global) {
    int32_t pieces = piece_count(&work->smooth), options = option_count(work);
    bool all = global || options <= FEW_OPTIONS;
    chooser->option = all ? 0 : last - last % pieces;
    chooser->end = all ? options : chooser->option + pieces;
    if (work->smooth.only && !work->smooth.entered)
        chooser->end = work->smooth.only * pieces, chooser->option = chooser->end - pieces;
    if (work->smooth.frozen && !global)
        chooser->option = last, chooser->end = last + 1;
    chooser->global = global;
    chooser->chosen = UNSEARCHED;
    chooser->lands = chooser->astray = false;
    open_option(chooser, &work->smooth, rank);
}

/* The residual is relative where the value is huge, as it is near a pole. */
SHARED double residual_of(double value, double before, double scale) {
    return (value - before) * (scale / larger(fabs(value), scale));
}

SHARED double stored_slope(double slope) { return fabs(slope) < STEEP ? slope : STEEP; }

SHARED void keep_value(const Workspace *work, Rank rank, int64_t state, double value, const double *slope,
                       double *reduced) {
    const Smooth *smooth = &work->smooth;
    double *image = image_before(smooth, 0) + state * (1 + rank.axes);
    image[0] = value;
    for (int d = 0; d < rank.axes; d++)
        image[1 + d] = is_penalty(value) ? 0 : stored_slope(slope[d]);
    if (!smooth->compares)
        return;
    double before = ((const double *)work->w_next)[state * (1 + rank.axes)];
    bool doomed = is_penalty(value) || is_penalty(before);
    double change = doomed ? 0 : residual_of(value, before, smooth->scale);
    smooth->residual[smooth->slot * smooth->pitch + state] = change;
    reduced[REDUCED_RESIDUAL] = larger(reduced[REDUCED_RESIDUAL], fabs(change));
    reduced[REDUCED_DIED] = doomed && value != before ? 1 : reduced[REDUCED_DIED];
}

SHARED void keep_policy(const Smooth *smooth, Rank rank, int64_t state, int32_t option, const Reading *at) {
    smooth->option[state] = option;
    for (int k = 0; k < rank.controls; k++) {
        smooth->place[k * smooth->pitch + state] = at->place[k];
        smooth->control[k * smooth->pitch + state] = at->control[k];
    }
}

SHARED void keep_choice(const Workspace *work, Rank rank, int64_t state, int32_t option, const Reading *at,
                        double *reduced) {
    bool doomed = is_penalty(at->jet[0]);
    keep_policy(&work->smooth, rank, state, doomed ? DOOMED : option, at);
    keep_value(work, rank, state, doomed ? stored_doom(at->jet[0]) : at->jet[0], at->jet + jet_slope(rank.controls),
               reduced);
    if (doomed && rank.axes == 1 && work->smooth.locates && is_well_doomed(stored_doom(at->jet[0]))) {
        double *image = image_before(&work->smooth, 0) + 2 * state,
               distance = -at->jet[0] / at->jet[jet_slope(rank.controls)];
        if (fabs(distance) > 1e-30 && fabs(distance) < 1e14)
            image[0] = -DOOM_SLOPE * fabs(distance), image[1] = distance > 0 ? DOOM_SLOPE : -DOOM_SLOPE;
    }
    reduced[REDUCED_DISCOUNT] = larger(reduced[REDUCED_DISCOUNT], doomed ? 0 : at->discount);
}

/* Gives false if there is nothing to try: doom is for ever, so SEARCH_NEAR passes over it. */
SHARED bool chooser_start(Chooser *chooser, const Workspace *work, Rank rank, int64_t state, double *reduced) {
    const Smooth *smooth = &work->smooth;
    int32_t last = smooth->option[state];
    bool global = work->search.method == SEARCH_GLOBAL;
    if (last == DOOMED && !global && smooth->compares) {
        keep_value(work, rank, state, ((const double *)work->w_next)[state * (1 + rank.axes)], chooser->start, reduced);
        return false;
    }
    chooser->state = state;
    chooser->lost = false;
    for (int k = 0; k < rank.controls; k++)
        chooser->start[k] = last < 0 ? 0.5 : smooth->place[k * smooth->pitch + state];
    open_options(chooser, work, rank, last, global || last < 0);
    return true;
}

/* A kink wins a tie with the piece that ends beside it. */
SHARED bool beats_top(const Chooser *chooser, const Smooth *smooth, Rank rank, const Reading *at) {
    if (chooser->chosen == UNSEARCHED || is_higher(at, &chooser->top))
        return true;
    bool beside = chooser->option / piece_count(smooth) == chooser->chosen / piece_count(smooth) &&
                  single_points(smooth, rank, chooser->option) & ~single_points(smooth, rank, chooser->chosen);
    for (int k = 0; k < rank.controls; k++)
        beside &= fabs(at->control[k] - chooser->top.control[k]) <= 1e-8 * (1 + fabs(at->control[k]));
    return beside && !is_higher(&chooser->top, at);
}

/* The mean width of the cells beside a state, along a smooth one. */
SHARED double width_at(const Workspace *work, int d, int64_t state) {
    const int32_t n = work->smooth.size[work->smooth.axis[d]];
    const int32_t i = (int32_t)state / axis_step(&work->shape, work->smooth.axis[d]) % n;
    const double *knot = work->smooth.knots[d] + LIST_ENTRIES;
    return (knot[i + (i + 1 < n)] - knot[i - (i > 0)]) / 2;
}

/* Slopes that leap with the choice between two options can undo that choice, and so leave no fixed point. With several
 * smooth states many points lie close to such a change, so there the slopes pass over gradually. */
SHARED void blend_slopes(Reading *a, Reading *b, const Workspace *work, Rank rank, int64_t state) {
    double *own = a->jet + jet_slope(rank.controls), *other = b->jet + jet_slope(rank.controls), reach = 0;
    for (int d = 0; d < rank.axes; d++)
        reach += BLENDED_SHARE * fabs(own[d] - other[d]) * width_at(work, d, state);
    const double lead = a->jet[0] - b->jet[0];
    if (!(fabs(lead) < reach) || is_unbounded(reach, 0) || is_penalty(a->jet[0]))
        return;
    for (int d = 0; d < rank.axes; d++)
        own[d] = other[d] += (own[d] - other[d]) * (0.5 + lead / (2 * reach));
}

/* Opens one more ascent, of the innermost control alone, if an outer one has stopped short of its end. */
SHARED bool open_landing(Chooser *chooser, const Smooth *smooth, Rank rank) {
    int fixed = single_points(smooth, rank, chooser->chosen), outer = ((1 << rank.controls) - 1) / 2;
    for (int k = 0; k < rank.controls; k++) {
        double place = chooser->top.place[k];
        bool ends = (outer & ~fixed) >> k & 1 && (place <= MARGIN || place >= 1 - MARGIN);
        chooser->start[k] = ends ? place > 0.5 : place;
        chooser->lands |= ends;
    }
    chooser->option = chooser->chosen;
    ascent_start(&chooser->ascent, rank, chooser->start, 0, fixed | outer, 0);
    return chooser->lands;
}

/* Where doom is located, the worst draw stands for all that are doomed, as in take_worst_doom. This gives a draw's
 * weight, and lowers `worst` if the sum is to start anew with it. That begins at LEAST_VALUE. */
SHARED double weigh_draw(double chance, double later, double *worst) {
    bool doomed = (chance > 0) & is_penalty(later), worse = doomed & (later < *worst);
    *worst = worse ? later : *worst;
    return doomed ? worse : chance;
}

/* The reward's jet, and the sum of the draws', become one reading. NaN is a fault, except at the very end of a range,
 * where rounding may have taken a sum below 0. */
SHARED bool complete_reading(Reading *at, Rank rank, const double *later, const double *place, bool locates) {
    bool ruled_out = is_penalty(at->jet[0]), barred = is_penalty(later[0]), at_end = false;
    for (int k = 0; k < rank.controls; k++) {
        double today = barred && !ruled_out ? 0 : fabs(at->jet[jet_slope(k)]);
        at->gross[k] = today + (ruled_out && !barred ? 0 : fabs(later[jet_slope(k)]));
        at->lean[k] = rank.axes == 1 ? later[jet_slope(rank.controls)] / later[jet_slope(k)] : 0;
        at->place[k] = place[k];
        at_end |= place[k] == 0 || place[k] == 1;
    }
    bool replaced = barred && !ruled_out && at->jet[0] < INFINITY; /* two penalties add up */
    for (int i = 0; i < jet_length(rank) && (barred || !ruled_out); i++)
        at->jet[i] = replaced ? later[i] : at->jet[i] + later[i];
    for (int k = 0; k < MAX_CONTROLS; k++)
        at->response[k] = 0;
    at->credit = 0, at->later = later[0];
    if (at->jet[0] == -INFINITY || (at->jet[0] != at->jet[0] && at_end)) {
        at->jet[0] = barred ? later[0] : PENALTY_STEP;
        for (int i = 1; i < jet_length(rank); i++) /* tomorrow's doom still says how far off the state is */
            at->jet[i] = barred && locates ? later[i] : INFINITY - INFINITY;
    }
    for (int k = 0; k < rank.controls && is_penalty(at->jet[0]); k++)
        at->jet[jet_curvature(rank, k, k)] = 0;
    return at->jet[0] < INFINITY;
}

/* Whether a climb has ended where nothing is feasible, and no slope says which way to go. */
SHARED bool is_adrift(const Ascent *ascent, Rank rank, const Reading *at) {
    bool level = false;
    for (int k = 0; k < rank.controls; k++)
        level |= !((ascent->walks | ascent->fixed) >> k & 1) && !(fabs(at->jet[jet_slope(k)]) > 0);
    return level && is_penalty(at->jet[0]);
}

/* Takes what was found at the option and places that it named. Gives true once the state's answer is stored. */
SHARED bool chooser_observe(Chooser *chooser, const Workspace *work, Rank rank, Reading *at, const double *later,
                            bool open, double *reduced) {
    const Smooth *smooth = &work->smooth;
    bool meaningless = has_forecasts(work) && is_penalty(later[0]) && !is_penalty(at->jet[0]);
    for (int k = 0; k < jet_length(rank) && meaningless; k++) /* as the forecasts are, where doom may follow */
        at->jet[k] = 0;
    if (!complete_reading(at, rank, later, chooser->ascent.place, work->doomed)) {
        keep_policy(smooth, rank, chooser->state, chooser->option, at);
        reduced[REDUCED_MINUS_FAULT] = larger(reduced[REDUCED_MINUS_FAULT], -(double)chooser->state);
        return true;
    }
    for (int k = 0; k < rank.controls && !smooth->kinked; k++) /* W has no jumps */
        at->lean[k] = 0;
    bool stranded = smooth->walled && is_penalty(later[0]); /* doom is level, and the way out may be a narrow one */
    for (int k = 0; k < rank.controls && (chooser->lost || chooser->astray) && !stranded; k++)
        at->density[k] = smooth->unproved >> k & 1 ? at->density[k] : 0;
    if (open && !ascent_observe(&chooser->ascent, rank, at))
        return false;
    if (chooser->lands) {
        bool sound = at->jet[0] >= chooser->top.jet[0] - 1e-6 * (fabs(chooser->top.jet[0]) + chooser->top.gross[0]);
        for (int k = 0; k < rank.controls && sound; k++)
            chooser->top.control[k] = at->control[k];
    } else {
        if ((chooser->astray = open && chooser->global && !chooser->lost && !chooser->astray &&
                               is_adrift(&chooser->ascent, rank, at))) {
            open_option(chooser, smooth, rank);
            return false;
        }
        if (rank.axes > 1 && smooth->unproved && smooth->compares && !smooth->locates && chooser->chosen != UNSEARCHED)
            blend_slopes(&chooser->top, at, work, rank, chooser->state);
        if (beats_top(chooser, smooth, rank, at))
            chooser->top = *at, chooser->chosen = chooser->option;
        if (++chooser->option < chooser->end) {
            open_option(chooser, smooth, rank);
            return false;
        }
        bool doomed = is_penalty(chooser->top.jet[0]);
        if (doomed && !chooser->lost && (!chooser->global || ~smooth->unproved & ((1 << rank.controls) - 1))) {
            chooser->lost = true;
            open_options(chooser, work, rank, 0, true);
            return false;
        }
        if (smooth->leeway == 0 && rank.controls > 1 && !doomed && open_landing(chooser, smooth, rank))
            return false;
    }
    keep_choice(work, rank, chooser->state, chooser->chosen, &chooser->top, reduced);
    return true;
}

SHARED const double *forecast_layer(const Smooth *smooth, Rank rank, int forecast, int64_t layer) {
    return smooth->outlook->layer +
           ((int64_t)forecast * smooth->outlook->layers + layer) * smooth->pitch * (1 + rank.axes);
}

/* Term k of a forecast's jet, from the sums over its scaled layers. One that meets a pole is infinite, and stays so. */
SHARED double unscaled_forecast(double factor, double value, int k, double term) {
    return !is_penalty(value) ? factor * term : k ? 0 : -INFINITY * factor;
}

/* How far apart, in W, lie the numbers of neighbouring points of a state. */
SHARED int32_t plane_step(const Workspace *work, Rank rank, int state) {
    return law_step(&work->shape, state) * (1 + rank.axes);
}

SHARED void mean_of_splines(const Workspace *work, Rank rank, const double *w, const Cell *cell, uint32_t laws,
                            const double *lottery, double *local) {
    int corners = 1;
    for (uint32_t left = laws; left; left &= left - 1)
        corners *= 2;
    for (int i = 0; i < LOCAL_TERMS; i++)
        local[i] = 0;
    for (int corner = 0; corner < corners; corner++) {
        double chance = 1, part[LOCAL_TERMS] = {0};
        int64_t offset = 0;
        for (int x = 0, law = 0; x < MAX_AXES; x++)
            if (laws >> x & 1) {
                int upper = corner >> law & 1;
                chance = corner_chance(chance, lottery[2 * law + 1], upper);
                offset += ((int64_t)lottery[2 * law++] + upper) * plane_step(work, rank, x);
            }
        if (chance != 0)
            spline_at(w + offset, rank.axes, cell, part);
        for (int i = 0; i < LOCAL_TERMS; i++)
            local[i] += chance * part[i];
    }
}

/* W where one draw leads, from `w` on: by the spline along the smooth states, and by the lottery along those in `laws`,
 * for each of which `lottery` holds the point below and the share. */
SHARED void future_at(const Workspace *work, Rank rank, const double *w, const Cell *cell, uint32_t laws,
                      const double *lottery, double *local) {
    for (int d = 0; d < rank.axes; d++)
        w += (int64_t)cell[d].below * cell[d].step;
    if (laws)
        mean_of_splines(work, rank, w, cell, laws, lottery, local);
    else
        spline_at(w, rank.axes, cell, local);
    for (int d = 0; d < rank.axes && scans_kinks(work); d++)
        local[LOCAL_FINENESS + d] = fineness_near_kinks(&cell[d]);
}

#endif
