// What a thread holds of one state while it tries actions there.
#include "gpu/kernels/model.cuh"

#include "solver/kernel/search.h"

struct State {
    const Data &data;
    int32_t at[VARIABLES];
    Today today;
    const real *w;
    int64_t index;
    double total; // of the rewards tried: one addition keeps any NaN or +inf in sight

    __device__ __forceinline__ State(const Data &data, int32_t z, int32_t x) : data(data), total(0) {
        index = (int64_t)z * own.work.shape.nx + x;
        w = (const real *)own.work.w + (index - x);
        asm("" : "+l"(w)); // or the compiler works the address out again for every action
        locate<SHOCK, SHOCKS, false>(z, at);
        locate<STATE, STATES, true>(x, at);
        today.prepare(data, at);
    }

    // The cache for constants will not do in a kernel that changes W.
    __device__ __forceinline__ double continuation(int32_t next) const { return CLIMBS ? w[next] : __ldg(w + next); }

#if LOOKS_AHEAD
    // Calls visit(target, chance, discount) for each outcome of the action in `at`, and gives its expected reward.
    template <typename Visit> __device__ __forceinline__ double outcomes(int32_t next, Visit visit) {
        const GridShape &shape = own.work.shape;
        int32_t origin = (int32_t)(w - (const real *)own.work.w) + (LAWS ? chosen_offset(&shape, next) : next);
        double expected = 0;
        bool open = today.draws(data, at, [&](double reward, const double *output) {
            int32_t start = origin + foreseen_offset(shape, at);
            expected = add_reward(&own.work, expected, output[OUTPUT_CHANCE], reward);
#pragma unroll
            for (int k = 0; k < MEANS; k++)
                own.work.cohort.term[k * own.work.cohort.states + index] = output[term_output(LAWS, k)];
#pragma unroll 4
            for (int corner = 0; corner < CORNERS; corner++) {
                double chance = output[OUTPUT_CHANCE];
                int32_t target = start;
#pragma unroll
                for (int x = 0, law = 0; x < STATES; x++)
                    if (LAWS >> x & 1) {
                        int upper = corner >> law & 1;
                        chance = corner_chance(chance, output[OUTPUT_LAWS + 2 * law + 1], upper);
                        target += ((int32_t)output[OUTPUT_LAWS + 2 * law++] + upper) * law_step(&shape, x);
                    }
                visit(target, chance, output[OUTPUT_DISCOUNT]);
            }
        });
        return open ? expected : -INFINITY;
    }

    __device__ __forceinline__ double objective(int32_t next, const real *values) {
        double future = 0;
        double reward = outcomes(next, [&](int32_t target, double chance, double discount) {
            future += outcome_value(chance, discount, __ldg(values + target));
        });
        return with_future(reward, future);
    }

    __device__ __forceinline__ void record(int32_t action, const real *values) {
        const Future *future = &own.work.future;
        int32_t next = choose<true>(action, at);
        int64_t slot = index, pitch = state_count(&own.work.shape);
#pragma unroll
        for (int k = 0; k < MAX_CONTROLS; k++)
            if (MEANS && k < own.work.cohort.controls)
                today.input[INPUT_CONTROL + k] = own.work.cohort.control[k * own.work.cohort.pitch + index];
        double kept = !MEANS && !future->slots
                          ? objective(next, values)
                          : outcomes(next, [&](int32_t target, double chance, double discount) {
                                keep_outcome(future, slot, target, outcome_weight(chance, discount), SINGLE);
                                slot += pitch;
                            });
        for (int64_t end = index + future->slots * pitch; slot < end; slot += pitch) // of a state that has no action
            keep_outcome(future, slot, 0, 0, SINGLE);
        if (!MEANS)
            store_real(own.work.reward, index, storable(kept, SINGLE), SINGLE);
    }
#endif

    // Calls take(candidate), unless the action is plainly infeasible. APPROXIMATE is for the full grids only.
    template <bool APPROXIMATE, typename Take> __device__ __forceinline__ void attempt(int32_t action, Take take) {
        int32_t next = choose<!APPROXIMATE>(action, at);
#if LOOKS_AHEAD
        double whole = objective(next, (const real *)own.work.w);
        total += whole;
        take(Candidate{whole, whole, action});
#else
        double tomorrow = continuation(next), reward;
        if (today.reward<APPROXIMATE>(data, at, reward)) {
            if (!APPROXIMATE)
                total += reward;
            take(Candidate{action_value(reward, tomorrow), reward, action});
        }
#endif
    }

    __device__ __forceinline__ Candidate candidate(int32_t action) {
        Candidate result = {-INFINITY, 0, action};
        attempt<false>(action, [&](Candidate tried) { result = tried; });
        return result;
    }

    __device__ __forceinline__ void report(Reductions &reductions) const {
        if (!(total < INFINITY))
            reductions.of[REDUCED_MINUS_FAULT] = larger(reductions.of[REDUCED_MINUS_FAULT], -(double)index);
    }
};
