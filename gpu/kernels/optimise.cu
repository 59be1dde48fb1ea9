// The search of solver/kernel/optimise.h, around one model's objective. A thread takes a state. Where there are many
// draws a warp does: its lanes share them out, and all make the same moves.
#include "gpu/kernels/model.cuh"

#include "solver/kernel/optimise.h"

#define RANK (Rank{Section<SECTION>::LEVELS, AXES})

template <int SECTION> struct Tries {
    const Data &data;
    int32_t at[VARIABLES], z, lanes;
    Section<SECTION> today;
    double input[INPUTS];

    __device__ __forceinline__ Tries(const Data &data, int64_t state) : data(data) {
        const Workspace &work = own.work;
        int32_t nx = (int32_t)work.smooth.states / work.shape.nz;
        z = (int32_t)state / nx;
        lanes = lanes_a_state(&work.shape);
        locate<SHOCK, SHOCKS, false>(z, at);
        locate<STATE, STATES, false>((int32_t)state - z * nx, at, work.smooth.size);
        input[INPUT_CUT] = SECTION ? work.smooth.entered->cut[state] : 0;
        today.prepare(data, at);
    }

    __device__ __forceinline__ void interpolate(const double *w, const double *output) {
        const Workspace *work = &own.work;
        const JetOutputs out = jet_outputs(RANK);
        Cell cell[MAX_SMOOTH];
#pragma unroll
        for (int d = 0; d < RANK.axes; d++) {
            const double *knots = work->smooth.knots[d], x = output[out.arrival + d];
            cell[d] = cell_of(knots, list_below(knots, x), plane_step(work, RANK, work->smooth.axis[d]),
                              trusts_slopes(&work->smooth, RANK), x);
        }
        future_at(work, RANK, w, cell, LOTTERY_LAWS, output + out.laws, input + INPUT_FUTURE);
    }

    // Gives true once the state's answer is stored.
    __device__ __forceinline__ bool take_turn(Chooser *chooser, double *reduced) {
        const Workspace *work = &own.work;
        const JetOutputs out = jet_outputs(RANK);
        int32_t next = choose<false>(action_of(&work->smooth, chooser->state, chooser->option), at);
#pragma unroll
        for (int k = 0; k < RANK.controls; k++) {
            input[INPUT_PLACE + k] = chooser->ascent.place[k];
            input[INPUT_PIECE + k] = piece_of(&work->smooth, chooser->option, k);
        }
        GridShape points = work->shape;
        points.nx /= 1 + RANK.axes;
        int32_t origin = z * points.nx + chosen_offset(&points, next);
        Reading reading = {};
        double later[LONGEST_JET] = {};
        bool open;
        today.jets(
            data, at, input, threadIdx.x % lanes, lanes,
            [&](const double *output) {
                int64_t point = origin + foreseen_offset<Section<SECTION>::AHEAD>(points, at);
                interpolate((const double *)work->w + point * (1 + RANK.axes), output);
            },
            [&](const double *output, bool counts) {
                double chance = counts ? output[out.chance] : 0;
                open = output[out.open] != 0;
                reading.discount += outcome_weight(chance, output[out.discount]);
#pragma unroll
                for (int k = 0; k < jet_length(RANK); k++)
                    reading.jet[k] = output[k], later[k] += outcome_weight(chance, output[out.later + k]);
#pragma unroll
                for (int k = 0; k < RANK.controls; k++) {
                    reading.control[k] = output[out.control + k];
                    reading.density[k] = larger(output[out.density + k], reading.density[k]);
                }
            });
        if (lanes > 1) {
            reading.discount = warp_sum(reading.discount);
#pragma unroll
            for (int k = 0; k < jet_length(RANK); k++)
                later[k] = warp_sum(later[k]);
#pragma unroll
            for (int k = 0; k < RANK.controls; k++)
                reading.density[k] = warp_join(REDUCED_HIGH, reading.density[k]);
        }
        return chooser_observe(chooser, work, RANK, &reading, later, open, reduced);
    }
};

template <int SECTION> __device__ __forceinline__ void search_section(int section, const Data &data, double *reduced) {
    const Workspace *work = &own.work;
    if constexpr (SECTION + 1 < SECTIONS)
        if (section != SECTION)
            return search_section<SECTION + 1>(section, data, reduced);
    int lanes = lanes_a_state(&work->shape);
    for (int64_t state = work->search.first + team.rank() / lanes; state < work->search.last;
         state += team.size() / lanes) {
        Chooser chooser;
        if (!chooser_start(&chooser, work, RANK, state, reduced))
            continue;
        Tries<SECTION> tries(data, state);
        while (!tries.take_turn(&chooser, reduced)) {
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) search(Launch *launches, int stride) {
    Workspace *work = &own.work;
    join_team(launches, stride, [&] {
        Operation operation = script_operation(&own.script);
        if (own.script.state != SCRIPT_RUNNING || !runs_model(operation.code))
            return 0;
        enter_substage(work, operation.out);
        return blocks_for((work->search.last - work->search.first) * lanes_a_state(&work->shape));
    });
    if (team.block >= team.blocks)
        return;
    Reductions reductions;
    const Data data(own.more_words ? own.more_words : own.word);
    search_section<0>(work->smooth.entered ? work->smooth.entered->section : 0, data, reductions.of);
    reductions.publish<REDUCED_DIED, REDUCTIONS>(team.launch->meeting.searched);
}
