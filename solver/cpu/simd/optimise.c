/* The search of kernel/optimise.h, with the points that a block of states want to try gathered for the interpreter. */
#include "solver/cpu/simd/lanes.h"
#include "solver/expr/simd/cells.h"
#include "solver/kernel/glance.h"

enum { CELL_NUMBERS = (1 + MAX_SMOOTH) << MAX_SMOOTH };

typedef struct {
    Lanes lanes;
    const Workspace *work;
    const double *output[MOST_OUTPUTS];
    double input[ALL_INPUTS][LANES];
    const double *later[LONGEST_JET], *discount, *density[MAX_CONTROLS]; /* over all draws */
    double sum[LONGEST_JET + 1][LANES], most[MAX_CONTROLS][LANES];       /* where those are, if there are draws */
    double knot[MAX_SMOOTH][2 * LANES], corner[1 << MAX_SMOOTH][(1 + MAX_SMOOTH) * LANES]; /* lane after lane */
    double clearance[LANES];                                                               /* as for close_level */
    double worst[LANES], weight[LANES];                                                    /* as for weigh_draw */
    int64_t unusual[LANES];
    int32_t origin[LANES], below[MAX_SMOOTH][LANES];
} Tries;

/* Code for each usual rank is slow to compile, so x86-64 goes without it where there is no AVX2. */
#if defined(__x86_64__) && !defined(__AVX2__)
enum { SPECIALISES = false };
#else
enum { SPECIALISES = true };
#endif

/* These ranks get loops of known length, and so vectors. */
SHARED bool is_usual(Rank rank) { return __builtin_constant_p(rank.controls); }

/* What the planner has made sure of, for a compiler or an analyser that meets any other. */
SHARED void assume_planned(Rank rank) {
    if (rank.controls < 0 || rank.controls > MAX_CONTROLS || rank.axes < 0 || rank.axes > MAX_SMOOTH ||
        jet_length(rank) < 1)
        __builtin_unreachable();
}

SHARED void keep_local(Tries *tries, Rank rank, const Cell *cell, const double *local, int64_t i) {
    tries->input[INPUT_FUTURE][i] = local[0];
    for (int d = 0; d < rank.axes; d++) {
        tries->input[INPUT_SLOPE + d][i] = local[LOCAL_SLOPE + d];
        tries->input[INPUT_FINENESS + d][i] = local[LOCAL_FINENESS + d];
        tries->clearance[i] = nearer_knot(tries->clearance[i], &cell[d]);
    }
    for (int k = 0; k < triangle(rank.axes, 0); k++)
        tries->input[INPUT_CURVATURE + k][i] = local[LOCAL_CURVATURE + k];
}

/* A corner's numbers are copied as one vector, which may take in the next point's value. */
SHARED int corner_width(Rank rank) { return rank.axes == 1 ? 2 : 4; }

/* Copies the knots and the corners of each lane's cell, so that they can be read in vectors. */
SHARED void gather_cells(Tries *restrict tries, Rank rank, const double *w, const int32_t *step, int n) {
    const int planes = 1 + rank.axes;
    const double *knot[MAX_SMOOTH];
    for (int d = 0; d < rank.axes; d++)
        knot[d] = tries->work->smooth.knots[d] + LIST_ENTRIES;
    for (int64_t i = 0; i < n; i++) {
        const double *lowest = w + (int64_t)tries->origin[i] * planes;
        for (int d = 0; d < rank.axes; d++) {
            memcpy(&tries->knot[d][2 * i], knot[d] + tries->below[d][i], 2 * sizeof(double));
            lowest += (int64_t)tries->below[d][i] * step[d];
        }
        for (int corner = 0; corner < 1 << rank.axes; corner++) {
            const double *at = lowest;
            for (int d = 0; d < rank.axes; d++)
                at += corner >> d & 1 ? step[d] : 0;
            memcpy(&tries->corner[corner][corner_width(rank) * i], at, (size_t)corner_width(rank) * sizeof(double));
        }
    }
}

/* Gives true if the cell is one that it cannot do. */
SHARED bool interpolate_lane(Tries *tries, Rank rank, const double *const *arrival, bool trusts, int64_t i) {
    Cell cell[MAX_SMOOTH];
    double w[CELL_NUMBERS], local[LOCAL_TERMS];
    assume_planned(rank);
    for (int d = 0; d < rank.axes; d++) {
        cell[d].step = (1 + rank.axes) << d, cell[d].trusts = trusts;
        place_in_cell(&cell[d], tries->knot[d][2 * i], tries->knot[d][2 * i + 1], arrival[d][i]);
    }
    for (int k = 0; k < (1 + rank.axes) << rank.axes; k++)
        w[k] = tries->corner[k / (1 + rank.axes)][corner_width(rank) * i + k % (1 + rank.axes)];
    bool unusual = plain_spline_at(w, rank.axes, cell, local);
    keep_local(tries, rank, cell, local, i);
    return unusual;
}

SHARED bool interpolate_cells(Tries *tries, Rank rank, int n) {
    const double *arrival[MAX_SMOOTH];
    int64_t any = 0;
    const bool trusts = trusts_slopes(&tries->work->smooth, rank);
    memcpy(arrival, tries->output + jet_outputs(rank).arrival, sizeof arrival);
#pragma omp simd
    for (int i = 0; i < n; i++)
        tries->unusual[i] = interpolate_lane(tries, rank, arrival, trusts, i);
    for (int i = 0; i < n; i++)
        any |= tries->unusual[i];
    return any;
}

SHARED void interpolate(Tries *tries, Rank rank, const double *array, int32_t offset, int n) {
    const Workspace *work = tries->work;
    const JetOutputs out = jet_outputs(rank);
    const double *w = array + (int64_t)offset * (1 + rank.axes);
    uint32_t laws = lottery_laws(work);
    int32_t step[MAX_SMOOTH], terms = 2 * __builtin_popcount(laws);
    bool usual = !laws && rank.axes && is_usual(rank) && !scans_kinks(work);
    for (int d = 0; d < rank.axes; d++) {
        step[d] = plane_step(work, rank, work->smooth.axis[d]);
        usual &= step[d] > 0;
        find_cells(work->smooth.knots[d], tries->output[out.arrival + d], tries->below[d], n);
    }
    if (usual) {
        gather_cells(tries, rank, w, step, n);
        if (!interpolate_cells(tries, rank, n))
            return;
    }
    for (int i = 0; i < n; i++) {
        if (usual && !tries->unusual[i])
            continue;
        Cell cell[MAX_SMOOTH];
        double lottery[2 * MAX_AXES], local[LOCAL_TERMS];
        for (int d = 0; d < rank.axes; d++)
            cell[d] = cell_of(work->smooth.knots[d], tries->below[d][i], step[d], trusts_slopes(&work->smooth, rank),
                              tries->output[out.arrival + d][i]);
        for (int k = 0; k < terms; k++)
            lottery[k] = tries->output[out.laws + k][i];
        future_at(work, rank, w + (int64_t)tries->origin[i] * (1 + rank.axes), cell, laws, lottery, local);
        keep_local(tries, rank, cell, local, i);
    }
}

static void add_weighted(double *restrict sum, const double *restrict chance, const double *restrict x, bool first,
                         int n) {
    for (int i = 0; i < n; i++)
        sum[i] = (first ? 0 : sum[i]) + outcome_weight(chance[i], x[i]);
}

/* Gives the draw's weights. */
static const double *weigh_draws(Tries *tries, const double *chance, const double *later, int length, int n) {
    int64_t any = 0;
    for (int i = 0; i < n; i++)
        any |= is_penalty(later[i]);
    for (int i = 0; i < n && any; i++) {
        double before = tries->worst[i];
        tries->weight[i] = weigh_draw(chance[i], later[i], &tries->worst[i]);
        for (int k = 0; k < length && tries->worst[i] < before; k++)
            tries->sum[k][i] = 0;
    }
    return any ? tries->weight : chance;
}

SHARED void sum_draws(Tries *tries, Rank rank, int n) {
    Interpreter *interpreter = tries->lanes.interpreter;
    const GridShape *shape = &tries->lanes.work->shape;
    const JetOutputs out = jet_outputs(rank);
    const double *chance = tries->output[out.chance], clearance = tries->work->smooth.leeway > 0 ? -1 : 1;
    for (int i = 0; i < n; i++)
        tries->clearance[i] = clearance;
    const bool locates = shape->ahead && tries->work->doomed;
    for (int i = 0; i < n && locates; i++)
        tries->worst[i] = LEAST_VALUE;
    for (int32_t draw = 0; draw < shape->draws; draw++) {
        int32_t offset = load_draw(interpreter, shape, draw, n);
        interpreter_draw(interpreter, n);
        interpolate(tries, rank, tries->work->w, offset, n);
        interpreter_future(interpreter, n);
        const double *weight =
            locates ? weigh_draws(tries, chance, tries->output[out.later], jet_length(rank), n) : chance;
        for (int k = 0; k <= jet_length(rank) && shape->ahead; k++) /* the discount follows the jet */
            add_weighted(tries->sum[k], k < jet_length(rank) ? weight : chance, tries->output[out.later + k], !draw, n);
        for (int k = 0; k < rank.controls && shape->ahead; k++)
            for (int i = 0; i < n; i++)
                tries->most[k][i] = larger(tries->output[out.density + k][i], draw ? tries->most[k][i] : 0);
    }
}

static void locate_sums(Tries *tries, Rank rank) {
    const JetOutputs out = jet_outputs(rank);
    const bool draws = tries->work->shape.ahead;
    for (int k = 0; k < jet_length(rank); k++)
        tries->later[k] = draws ? tries->sum[k] : tries->output[out.later + k];
    tries->discount = draws ? tries->sum[jet_length(rank)] : tries->output[out.discount];
    for (int k = 0; k < rank.controls; k++)
        tries->density[k] = draws ? tries->most[k] : tries->output[out.density + k];
}

static int64_t layer_of(const Interpreter *interpreter, const GridShape *shape, uint32_t fixed) {
    int64_t layer = 0;
    for (; fixed; fixed &= fixed - 1) {
        int v = TOMORROW + __builtin_ctz(fixed);
        layer = layer * shape->size[v] + interpreter->at[v][0];
    }
    return layer;
}

static void unscale(Tries *tries, int f, int length, int n) {
    double(*jet)[LANES] = tries->input + forecast_input(f, 0), factor = tries->work->smooth.outlook->factor[f];
    for (int k = length - 1; k >= 0; k--)
        for (int i = 0; i < n; i++)
            jet[k][i] = unscaled_forecast(factor, jet[0][i], k, jet[k][i]);
}

/* Makes the jet of each forecast an input. The program's last outputs give it, with the forecast's layer for W. */
static void foresee(Tries *tries, int n) {
    Interpreter *interpreter = tries->lanes.interpreter;
    const GridShape *shape = &tries->lanes.work->shape;
    const Smooth *smooth = &tries->work->smooth;
    const Outlook *outlook = smooth->outlook;
    const Rank rank = smooth->rank;
    const int length = jet_length(rank);
    const double *const *output = tries->output + interpreter->closure->program->outputs - length;
    for (int32_t draw = 0; draw < shape->draws; draw++) {
        int32_t offset = load_draw(interpreter, shape, draw, n);
        int64_t layer = layer_of(interpreter, shape, outlook->fixed);
        interpreter_draw(interpreter, n);
        for (int f = 0; f < outlook->count; f++) {
            const double *array = forecast_layer(smooth, rank, f, layer);
            if (SPECIALISES && rank.controls == 1 && rank.axes == 1)
                interpolate(tries, (Rank){1, 1}, array, offset, n);
            else if (SPECIALISES && rank.controls == 2 && rank.axes == 1)
                interpolate(tries, (Rank){2, 1}, array, offset, n);
            else
                interpolate(tries, rank, array, offset, n);
            if (f) /* the steps that follow may have reused the draw's registers */
                interpreter_draw(interpreter, n);
            interpreter_future(interpreter, n);
            for (int k = 0; k < length; k++)
                add_weighted(tries->input[forecast_input(f, k)], tries->output[jet_outputs(rank).chance], output[k],
                             !draw, n);
        }
    }
    for (int f = 0; f < outlook->count; f++)
        unscale(tries, f, length, n);
}

/* With `lane` NULL, point i is state i's and the states are already carried. */
SHARED void try_places(Tries *tries, Rank rank, const int32_t *lane, int n) {
    int32_t buffer[LANES];
    const int32_t *next = load_actions(&tries->lanes, tries->lanes.action, buffer, n);
    if (lane)
        interpreter_carry(tries->lanes.interpreter, lane, n);
    interpreter_action(tries->lanes.interpreter, n, false);
    find_origins(&tries->lanes, lane, next, n, tries->origin);
    if (has_forecasts(tries->work)) {
        foresee(tries, n);
        interpreter_action(tries->lanes.interpreter, n, false);
    }
    sum_draws(tries, rank, n);
}

SHARED void load_points(Tries *tries, Rank rank, const Chooser *choosers, int n) {
    Lanes *lanes = &tries->lanes;
    const Smooth *smooth = &tries->work->smooth;
    int32_t pieces = piece_count(smooth);
    for (int i = 0; i < n; i++) {
        const Chooser *chooser = &choosers[lanes->lane[i]];
        lanes->action[i] = action_of(smooth, chooser->state, chooser->option);
        tries->input[INPUT_CUT][i] = smooth->entered ? smooth->entered->cut[chooser->state] : 0;
        for (int k = 0; k < rank.controls; k++) {
            tries->input[INPUT_PLACE + k][i] = chooser->ascent.place[k];
            tries->input[INPUT_PIECE + k][i] = pieces > 1 ? piece_of(smooth, chooser->option, k) : 0;
        }
    }
}

/* Gives true once the state's answer is stored. */
SHARED bool observe_point(Tries *tries, Rank rank, Chooser *chooser, int i) {
    const JetOutputs out = jet_outputs(rank);
    Reading at;
    double later[LONGEST_JET];
    assume_planned(rank);
    for (int k = 0; k < jet_length(rank); k++)
        at.jet[k] = tries->output[k][i], later[k] = tries->later[k][i];
    for (int k = 0; k < rank.controls; k++)
        at.control[k] = tries->output[out.control + k][i], at.density[k] = larger(tries->density[k][i], 0);
    at.discount = tries->discount[i];
    return chooser_observe(chooser, tries->work, rank, &at, later, tries->output[out.open][i] != 0,
                           tries->lanes.reduced);
}

/* What was found at a block of points. A loop takes a copy, which its stores cannot alias. */
typedef struct {
    const double *today[LONGEST_JET], *later[LONGEST_JET], *density[MAX_CONTROLS];
} Findings;

SHARED Findings findings_of(const Tries *tries, Rank rank) {
    Findings found;
    for (int k = 0; k < jet_length(rank); k++)
        found.today[k] = tries->output[k], found.later[k] = tries->later[k];
    for (int k = 0; k < rank.controls; k++)
        found.density[k] = tries->density[k];
    return found;
}

/* Where a block of states keeps its answers. */
typedef struct {
    const double *before;
    const int32_t *option;
    double *image, *residual, *place[MAX_CONTROLS];
    double leeway, scale;
} Answers;

SHARED void read_lane(const Tries *tries, Rank rank, const Findings *found, int i, Reading *at) {
    assume_planned(rank);
    at->credit = at->response[0] = at->response[1] = at->response[2] = 0;
    for (int k = 0; k < jet_length(rank); k++)
        at->jet[k] = found->today[k][i] + found->later[k][i];
    for (int k = 0; k < rank.controls; k++) {
        at->gross[k] = fabs(found->today[jet_slope(k)][i]) + fabs(found->later[jet_slope(k)][i]);
        at->place[k] = tries->input[INPUT_PLACE + k][i];
        at->density[k] = larger(found->density[k][i], 0);
    }
}

/* Gives true if the last policy is as good as the state's peak. What it stores otherwise is replaced later. */
SHARED bool close_lane(const Tries *tries, Rank rank, const Findings *found, const Answers *block, int i) {
    const int planes = 1 + rank.axes;
    Reading at;
    read_lane(tries, rank, found, i, &at);
    double before = block->before[i * planes];
    bool lived = !is_penalty(before),
         closed = lived & close_peak(&at, rank, block->option[i], block->leeway, tries->clearance[i]);
    for (int k = 0; k < rank.controls; k++)
        block->place[k][i] = closed ? at.place[k] : tries->input[INPUT_PLACE + k][i];
    block->image[i * planes] = at.jet[0];
    for (int d = 0; d < rank.axes; d++)
        block->image[i * planes + 1 + d] = stored_slope(at.jet[jet_slope(rank.controls + d)]);
    block->residual[i] = residual_of(at.jet[0], before, block->scale);
    return closed;
}

SHARED void close_lanes(Tries *tries, Rank rank, int64_t first, int n) {
    const Smooth *smooth = &tries->work->smooth;
    static const double nothing[LANES * (1 + MAX_SMOOTH)];
    double ignored[LANES];
    Answers block = {.before =
                         smooth->compares ? (const double *)tries->work->w_next + first * (1 + rank.axes) : nothing,
                     .option = smooth->option + first,
                     .image = image_before(smooth, 0) + first * (1 + rank.axes),
                     .residual = smooth->compares ? smooth->residual + smooth->slot * smooth->pitch + first : ignored,
                     .leeway = smooth->leeway,
                     .scale = smooth->scale};
    const Findings found = findings_of(tries, rank);
    const double *own_discount = tries->discount;
    for (int k = 0; k < rank.controls; k++)
        block.place[k] = smooth->place + k * smooth->pitch + first;
#pragma omp simd
    for (int i = 0; i < n; i++)
        tries->unusual[i] = !close_lane(tries, rank, &found, &block, i);
    double *reduced = tries->lanes.reduced, residual = reduced[REDUCED_RESIDUAL], discount = reduced[REDUCED_DISCOUNT];
#pragma omp simd reduction(max : residual, discount)
    for (int i = 0; i < n; i++) {
        double change = fabs(block.residual[i]), own = own_discount[i];
        change = tries->unusual[i] ? 0 : change, own = tries->unusual[i] ? 0 : own;
        residual = residual > change ? residual : change;
        discount = discount > own ? discount : own;
    }
    reduced[REDUCED_RESIDUAL] = smooth->compares ? residual : reduced[REDUCED_RESIDUAL];
    reduced[REDUCED_DISCOUNT] = discount;
}

SHARED void load_policy(Tries *tries, Rank rank, int64_t first, int n) {
    const Smooth *smooth = &tries->work->smooth;
    memset(tries->lanes.action, 0, sizeof tries->lanes.action);
    if (smooth->entered) {
        memcpy(tries->lanes.action, smooth->entered->action + first, (size_t)n * sizeof(int32_t));
        memcpy(tries->input[INPUT_CUT], smooth->entered->cut + first, (size_t)n * sizeof(double));
    }
    for (int k = 0; k < rank.controls; k++)
        for (int i = 0; i < n; i++)
            tries->input[INPUT_PLACE + k][i] = within_margins(smooth->place[k * smooth->pitch + first + i], rank, k);
}

SHARED bool approach_lane(Tries *tries, Rank rank, const Findings *found, const int32_t *option, int i) {
    Reading at = {0};
    read_lane(tries, rank, found, i, &at);
    bool moves = approach_peak(&at, rank, option[i]);
    for (int k = 0; k < rank.controls; k++) {
        double tried = tries->input[INPUT_PLACE + k][i];
        tries->input[INPUT_PLACE + k][i] = moves ? at.place[k] : tried;
    }
    return moves;
}

/* Gives true if any lane has moved. One that has not will read the same again: so what a lane does never turns on its
 * neighbours, which change with the threads. */
SHARED bool approach_peaks(Tries *tries, Rank rank, int64_t first, int n) {
    const int32_t *option = tries->work->smooth.option + first;
    const Findings found = findings_of(tries, rank);
    int64_t any = 0;
#pragma omp simd
    for (int i = 0; i < n; i++)
        tries->unusual[i] = approach_lane(tries, rank, &found, option, i);
    for (int i = 0; i < n; i++)
        any |= tries->unusual[i];
    return any;
}

/* An exact search gives the controls at the places that it has found, and a rough one at those that it tried. */
SHARED void keep_controls(Tries *tries, Rank rank, int64_t first, int n, bool exact) {
    const Smooth *smooth = &tries->work->smooth;
    const int control = jet_outputs(rank).control;
    if (exact) {
        load_policy(tries, rank, first, n);
        interpreter_action_for(tries->lanes.interpreter, n, control, control + rank.controls);
    }
    for (int k = 0; k < rank.controls; k++)
        memcpy(smooth->control + k * smooth->pitch + first, tries->output[control + k], (size_t)n * sizeof(double));
}

/* The first rounds are those of kernel/glance.h. */
SHARED void optimise_lanes(Tries *tries, Rank rank, Chooser *choosers, int64_t first, int count) {
    const Workspace *work = tries->work;
    const int32_t *option = work->smooth.option + first;
    int32_t *lane = tries->lanes.lane, n = 0;
    bool approaches = approaches_peak(work, rank), glances = is_usual(rank) && takes_glance(work, rank);
    if (glances)
        load_policy(tries, rank, first, count);
    for (int i = 0; i < count && !glances; i++)
        if (chooser_start(&choosers[i], work, rank, first + i, tries->lanes.reduced))
            lane[n++] = i;
    for (int round = 0; n || glances; round++) {
        if (!glances)
            load_points(tries, rank, choosers, n);
        try_places(tries, rank, glances ? NULL : lane, glances ? count : n);
        if (glances && approaches && round < MOST_APPROACHES && approach_peaks(tries, rank, first, count))
            continue;
        if (glances) {
            close_lanes(tries, rank, first, count);
            keep_controls(tries, rank, first, count, approaches);
        }
        for (int k = 0, open = glances ? list_lanes(lane, tries->unusual, count) : 0; k < open; k++)
            if (chooser_start(&choosers[lane[k]], work, rank, first + lane[k], tries->lanes.reduced))
                lane[n++] = lane[k];
        int left = 0;
        for (int i = 0; i < n; i++)
            if ((glances && (approaches || option[lane[i]] < 0)) ||
                !observe_point(tries, rank, &choosers[lane[i]], glances ? lane[i] : i))
                lane[left++] = lane[i];
        n = left, glances = false;
    }
}

static void keep_forecasts(Tries *tries, Rank rank, Chooser *choosers, int64_t first, int n) {
    const Smooth *smooth = &tries->work->smooth;
    for (int i = 0; i < n; i++) {
        int32_t option = smooth->option[first + i];
        choosers[i].state = first + i, choosers[i].option = option < 0 ? 0 : option;
        for (int k = 0; k < rank.controls; k++)
            choosers[i].ascent.place[k] = smooth->place[k * smooth->pitch + first + i];
        tries->lanes.lane[i] = i;
    }
    load_points(tries, rank, choosers, n);
    try_places(tries, rank, tries->lanes.lane, n);
    for (int f = 0; f < smooth->outlook->count; f++)
        memcpy(smooth->outlook->chosen + f * smooth->pitch + first, tries->input[forecast_input(f, 0)],
               (size_t)n * sizeof(double));
}

/* The lanes' helpers count in points of a mesh: first of the one that is searched, and then of W's. */
void SIMD(optimise_states)(const Workspace *work, Interpreter *interpreter, Chooser *choosers, int64_t first, int n,
                           double *reduced) {
    Tries tries;
    Workspace view = *work;
    Rank rank = work->smooth.rank;
    tries.work = work;
    view.shape.nx = (int32_t)(work->smooth.states / work->shape.nz);
    memcpy(view.shape.size + STATE, work->smooth.size, sizeof work->smooth.size);
    interpreter->section = work->smooth.entered ? work->smooth.entered->section : 0;
    start_lanes(&tries.lanes, &view, interpreter, reduced);
    load_run(&tries.lanes, first, n);
    view.shape = work->shape;
    view.shape.nx /= 1 + rank.axes;
    for (int i = 0; i < n; i++)
        tries.lanes.row[i] = (int64_t)tries.lanes.z[i] * view.shape.nx;
    for (int k = 0; k < (has_forecasts(work) ? ALL_INPUTS : INPUTS); k++)
        interpreter->input[k] = tries.input[k];
    interpreter_outputs(interpreter, tries.output);
    locate_sums(&tries, rank);

    if (!rank.controls)
        optimise_lanes(&tries, (Rank){0, 1}, choosers, first, n);
    else if (SPECIALISES && rank.controls == 1 && rank.axes == 1)
        optimise_lanes(&tries, (Rank){1, 1}, choosers, first, n);
    else if (SPECIALISES && rank.controls == 2 && rank.axes == 1)
        optimise_lanes(&tries, (Rank){2, 1}, choosers, first, n);
    else if (SPECIALISES && rank.controls == 2 && rank.axes == 2)
        optimise_lanes(&tries, (Rank){2, 2}, choosers, first, n);
    else
        optimise_lanes(&tries, rank, choosers, first, n);
    if (has_forecasts(work))
        keep_forecasts(&tries, rank, choosers, first, n);
}
