// The search of solver/kernel/optimise.h, around one model's objective. A thread takes a state. Where there are many
// draws a warp does: its lanes share them out, and all make the same moves.
#include "gpu/kernels/team.cuh"

#include "gpu/kernels/model.cuh"

#include "solver/kernel/glance.h"

#define RANK (Rank{Section<SECTION>::LEVELS, AXES})

// A solo's tables are over the points and those midway between them, whichever mesh it searches.
__device__ __forceinline__ int32_t half_index(int32_t i) {
    const int32_t n = own.work.smooth.size[0], full = own.work.shape.full[0];
    return n == full - 1 ? 2 * i + 1 : 2 * full_index(i, n, own.work.shape.stride[0], full);
}

template <int SECTION> struct Tries {
    const Data &data;
    int32_t at[VARIABLES], z, lanes;
    Section<SECTION> today;
    double input[FORECASTS ? ALL_INPUTS : INPUTS];
    double clearance; // as for close_level
    bool unusual;     // a glance has met a cell that it cannot do

    __device__ __forceinline__ Tries(const Data &data, int64_t state) : data(data) {
        const Workspace &work = own.work;
        int32_t nx = SOLO ? work.smooth.size[0] : (int32_t)work.smooth.states / work.shape.nz;
        z = (int32_t)state / nx;
        lanes = SOLO ? 1 : lanes_a_state(&work.shape);
        locate<SHOCK, SHOCKS, false>(z, at);
        locate<STATE, STATES, false>((int32_t)state - z * nx, at, work.smooth.size);
        if constexpr (SOLO)
            at[STATE] = half_index(at[STATE]);
        input[INPUT_CUT] = SECTION ? work.smooth.entered->cut[state] : 0;
        today.prepare(data, at);
    }

    template <bool GLANCES = false> __device__ __forceinline__ void interpolate(const double *w, const double *output) {
        const Workspace *work = &own.work;
        const JetOutputs out = jet_outputs(RANK);
        Cell cell[MAX_SMOOTH];
#pragma unroll
        for (int d = 0; d < RANK.axes; d++) {
            const double *knots = work->smooth.knots[d], x = output[out.arrival + d];
            cell[d] = cell_of(knots, list_below(knots, x), plane_step(work, RANK, work->smooth.axis[d]),
                              trusts_slopes(&work->smooth, RANK), x);
        }
        if constexpr (GLANCES) {
#pragma unroll
            for (int d = 0; d < RANK.axes; d++) {
                w += (int64_t)cell[d].below * cell[d].step;
                unusual |= !cell[d].step, clearance = nearer_knot(clearance, &cell[d]);
            }
            unusual |= plain_spline_at(w, RANK.axes, cell, input + INPUT_FUTURE);
        } else {
            future_at(work, RANK, w, cell, LOTTERY_LAWS, output + out.laws, input + INPUT_FUTURE);
        }
    }

    // Takes up an option and its places, and gives where they would lead if every law gave its lowest point.
    __device__ __forceinline__ int32_t aim(int64_t state, int32_t option, const double *place,
                                           const GridShape &points) {
        const Smooth *smooth = &own.work.smooth;
        int32_t next = choose<false>(action_of(smooth, state, option), at);
#pragma unroll
        for (int k = 0; k < RANK.controls; k++) {
            input[INPUT_PLACE + k] = place[k];
            input[INPUT_PIECE + k] = piece_of(smooth, option, k);
        }
        return z * points.nx + chosen_offset(&points, next);
    }

    __device__ __forceinline__ int64_t layer() const {
        int64_t index = 0;
#pragma unroll
        for (int s = 0; s < SHOCKS; s++)
            if (own.work.smooth.outlook->fixed >> s & 1)
                index = index * own.work.shape.size[TOMORROW + s] + at[TOMORROW + s];
        return index;
    }

    // Makes the jet of each forecast an input. The last outputs give it, with the forecast's layer for W.
    __device__ __forceinline__ void foresee(int32_t origin, const GridShape &points) {
        const Smooth *smooth = &own.work.smooth;
        for (int f = 0; f < smooth->outlook->count; f++) {
            double jet[LONGEST_JET] = {};
            today.jets(
                data, at, input, threadIdx.x % lanes, lanes,
                [&](const double *output) {
                    int64_t point = origin + foreseen_offset<Section<SECTION>::AHEAD>(points, at);
                    interpolate(forecast_layer(smooth, RANK, f, layer()) + point * (1 + RANK.axes), output);
                },
                [&](const double *output, bool counts) {
#pragma unroll
                    for (int k = 0; k < jet_length(RANK); k++)
                        jet[k] += outcome_weight(counts ? output[jet_outputs(RANK).chance] : 0,
                                                 output[OUTPUTS - jet_length(RANK) + k]);
                });
#pragma unroll
            for (int k = 0; k < jet_length(RANK); k++) {
                jet[k] = lanes > 1 ? warp_join(REDUCED_LOST, jet[k]) : jet[k];
                input[forecast_input(f, k)] = unscaled_forecast(smooth->outlook->factor[f], jet[0], k, jet[k]);
            }
        }
    }

    __device__ __forceinline__ GridShape mesh() const {
        GridShape points = own.work.shape;
        points.nx /= 1 + RANK.axes;
        return points;
    }

    __device__ __forceinline__ void keep_forecasts(const Chooser &chooser) {
        const Smooth *smooth = &own.work.smooth;
        const GridShape points = mesh();
        foresee(aim(chooser.state, chooser.chosen, chooser.top.place, points), points);
        for (int f = 0; f < smooth->outlook->count; f++)
            smooth->outlook->chosen[f * smooth->pitch + chooser.state] = input[forecast_input(f, 0)];
    }

    // Gives whether the option is open. The reading gets the reward's jet, and `later` the sum of the draws'.
    template <bool GLANCES>
    __device__ __forceinline__ bool read(int64_t state, int32_t option, const double *place, Reading &reading,
                                         double *later) {
        const Workspace *work = &own.work;
        const JetOutputs out = jet_outputs(RANK);
        const GridShape points = mesh();
        int32_t origin = aim(state, option, place, points);
        if constexpr (FORECASTS)
            foresee(origin, points);
        bool open;
        const bool locates = AXES == 1 && Section<SECTION>::AHEAD && work->doomed;
        double worst = LEAST_VALUE;
        today.jets(
            data, at, input, threadIdx.x % lanes, lanes,
            [&](const double *output) {
                int64_t point = origin + foreseen_offset<Section<SECTION>::AHEAD>(points, at);
                interpolate<GLANCES>((const double *)work->w + point * (1 + RANK.axes), output);
            },
            [&](const double *output, bool counts) {
                double chance = counts ? output[out.chance] : 0;
                open = output[out.open] != 0;
                reading.discount += outcome_weight(chance, output[out.discount]);
                const double before = worst, weight = locates ? weigh_draw(chance, output[out.later], &worst) : chance;
#pragma unroll
                for (int k = 0; k < jet_length(RANK); k++) {
                    reading.jet[k] = output[k];
                    later[k] = (worst < before ? 0 : later[k]) + outcome_weight(weight, output[out.later + k]);
                }
#pragma unroll
                for (int k = 0; k < RANK.controls; k++) {
                    reading.control[k] = output[out.control + k];
                    reading.density[k] = larger(output[out.density + k], reading.density[k]);
                }
            });
        if (lanes > 1) {
            const bool outdone = locates && -worst < warp_join(REDUCED_HIGH, -worst);
            reading.discount = warp_join(REDUCED_LOST, reading.discount);
#pragma unroll
            for (int k = 0; k < jet_length(RANK); k++)
                later[k] = warp_join(REDUCED_LOST, outdone ? 0 : later[k]);
#pragma unroll
            for (int k = 0; k < RANK.controls; k++)
                reading.density[k] = warp_join(REDUCED_HIGH, reading.density[k]);
        }
        return open;
    }

    // Gives true once the state's answer is stored.
    __device__ __forceinline__ bool take_turn(Chooser *chooser, double *reduced) {
        Reading reading = {};
        double later[LONGEST_JET] = {};
        bool open = read<false>(chooser->state, chooser->option, chooser->ascent.place, reading, later);
        return chooser_observe(chooser, &own.work, RANK, &reading, later, open, reduced);
    }

    __device__ __forceinline__ Reading glance_at(int64_t state, const double *place) {
        Reading reading = {};
        double later[LONGEST_JET] = {};
        clearance = own.work.smooth.leeway > 0 ? -1 : 1, unusual = false;
        read<true>(state, 0, place, reading, later);
        if (lanes > 1)
            clearance = -warp_join(REDUCED_HIGH, -clearance), unusual = __ballot_sync(WHOLE_WARP, unusual);
#pragma unroll
        for (int k = 0; k < RANK.controls; k++) {
            reading.gross[k] = fabs(reading.jet[jet_slope(k)]) + fabs(later[jet_slope(k)]);
            reading.place[k] = place[k];
        }
#pragma unroll
        for (int k = 0; k < jet_length(RANK); k++)
            reading.jet[k] += later[k];
        return reading;
    }

    __device__ __forceinline__ void find_controls(int64_t state, Reading &reading) {
        aim(state, 0, reading.place, mesh());
        today.jets(
            data, at, input, 0, own.work.shape.draws, [](const double *) {},
            [&](const double *output, bool) {
#pragma unroll
                for (int k = 0; k < RANK.controls; k++)
                    reading.control[k] = output[jet_outputs(RANK).control + k];
            });
    }

    __device__ __forceinline__ double arrival(int64_t state, const double *place) {
        double next;
        aim(state, 0, place, mesh());
        today.jets(
            data, at, input, 0, 1, [&](const double *output) { next = output[jet_outputs(RANK).arrival]; },
            [](const double *, bool) {});
        return next;
    }

    // Gives true if it has stored the state's answer. If not, it leaves its places for a Chooser to start from.
    __device__ __forceinline__ bool glance(int64_t state, double *reduced) {
        const Workspace *work = &own.work;
        const Smooth *smooth = &work->smooth;
        const int32_t option = smooth->option[state];
        const bool approaches = approaches_peak(work, RANK);
        if (option < 0 || (smooth->compares && is_penalty(((const double *)work->w_next)[state * (1 + RANK.axes)])))
            return false;
        double place[MAX_CONTROLS];
#pragma unroll
        for (int k = 0; k < RANK.controls; k++)
            place[k] = within_margins(smooth->place[k * smooth->pitch + state], RANK, k);
        Reading reading;
        for (int round = 0;; round++) {
            Reading moved = reading = glance_at(state, place);
            if (unusual || !approaches || round == MOST_APPROACHES || !approach_peak(&moved, RANK, option))
                break;
#pragma unroll
            for (int k = 0; k < RANK.controls; k++)
                place[k] = moved.place[k];
        }
        if (unusual || !close_peak(&reading, RANK, option, smooth->leeway, clearance)) {
#pragma unroll
            for (int k = 0; k < RANK.controls; k++)
                smooth->place[k * smooth->pitch + state] = place[k];
            return false;
        }
        if (approaches)
            find_controls(state, reading);
        keep_choice(work, RANK, state, option, &reading, reduced);
        return true;
    }
};

// Gives true if a glance has done for the state.
template <int SECTION> __device__ __forceinline__ bool glance_state(const Data &data, int64_t state, double *reduced) {
    if constexpr (!FORECASTS && !LOTTERY_LAWS && AXES && AXES < MAX_SMOOTH && Section<SECTION>::LEVELS < MAX_CONTROLS)
        return Tries<SECTION>(data, state).glance(state, reduced);
    return false;
}

template <int SECTION> __device__ __forceinline__ void choose_state(const Data &data, int64_t state, double *reduced) {
    Chooser chooser;
    if (!chooser_start(&chooser, &own.work, RANK, state, reduced))
        return;
    Tries<SECTION> tries(data, state);
    while (!tries.take_turn(&chooser, reduced)) {
    }
    if constexpr (FORECASTS)
        if (chooser.chosen >= 0)
            tries.keep_forecasts(chooser);
}
