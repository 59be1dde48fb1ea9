// The searches of solver/kernel/search.h, around one model's reward. A thread takes a state where the work is small or
// the same for all; a wide window goes to a whole warp, and the few widest to a whole block.
#include "gpu/kernels/team.cuh"

#include "solver/kernel/functions.h"
#include "solver/kernel/search.h"

#define DEFINE(name, formula)                                                                                          \
    __device__ __forceinline__ double op_##name(double a, double b = 0, double c = 0) { return formula; }
PURE_FUNCTIONS(DEFINE)

// A division's handling of zero, subnormal and infinite divisors is a fifth of a simple reward. HASTY leaves it out,
// and gives NaN for those: the caller then looks again without haste.
template <bool HASTY> __device__ __forceinline__ double loose_power(double x, int halves) {
    if (!HASTY || halves > -2)
        return half_power(x, halves);
    double divisor = half_power(x, -halves), inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(divisor));
    double error = fma(-divisor, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    return fma(inverse, fma(-divisor, inverse, 1.0), inverse);
}

// Printed from the model: SHOCKS, STATES and CHOICES; struct Data, and struct Today with its method reward().
#include "reward.cuh"

constexpr int WIDE = 48, VERY_WIDE = 8192, GROUP = 16;

// Splits a flat index into the variables from FIRST on. THINNED says that the grids may be coarse ones.
template <int FIRST, int COUNT, bool THINNED> __device__ __forceinline__ void locate(int32_t flat, int32_t *at) {
    const Level &level = order.job.level;
#pragma unroll
    for (int i = COUNT - 1; i >= 0; i--) {
        int32_t size = level.size[FIRST + i], rest = i ? (uint32_t)flat / (uint32_t)size : 0,
                index = flat - rest * size;
        flat = rest;
        at[FIRST + i] = THINNED ? full_index(index, size, level.stride[i], level.full[i]) : index;
    }
}

struct State {
    const Data &data;
    int32_t at[VARIABLES];
    Today today;
    const real *w;
    int64_t index;
    double total; // of the rewards tried: one addition keeps any NaN or +inf in sight

    __device__ __forceinline__ State(const Data &data, int32_t z, int32_t x) : data(data), total(0) {
        index = (int64_t)z * order.job.level.nx + x;
        w = (const real *)order.job.values.w + (index - x);
        asm("" : "+l"(w)); // or the compiler works the address out again for every action
        locate<SHOCK, SHOCKS, false>(z, at);
        locate<STATE, STATES, true>(x, at);
        today.prepare(data, at);
    }

    // Calls take(candidate), unless the action is plainly infeasible. HASTY is for the full grids only.
    template <bool HASTY, typename Take> __device__ __forceinline__ void attempt(int32_t action, Take take) {
        int32_t next = CHOICES ? (uint32_t)action / (uint32_t)order.job.level.nh : action;
        locate<NEXT, STATES, !HASTY>(next, at);
        locate<CHOICE, CHOICES, false>(action - next * order.job.level.nh, at);
        double tomorrow = __ldg(w + next), reward;
        if (today.reward<HASTY>(data, at, reward)) {
            if (!HASTY)
                total += reward;
            take(Candidate{reward + tomorrow, reward, action});
        }
    }

    __device__ __forceinline__ Candidate candidate(int32_t action) {
        Candidate result = {-INFINITY, 0, action};
        attempt<false>(action, [&](Candidate tried) { result = tried; });
        return result;
    }

    __device__ __forceinline__ void report(Tallies &tallies) const {
        if (!(total < INFINITY))
            tallies.of[TALLY_MINUS_FAULT] = larger(tallies.of[TALLY_MINUS_FAULT], -(double)index);
    }
};

// The best of every `lanes`-th action of a window.
__device__ __forceinline__ Candidate scan(const Data &data, const Window &window, int lane, int lanes,
                                          Tallies &tallies) {
    State state(data, window.z, window.x);
    Candidate best = no_candidate();
#pragma unroll 2
    for (uint32_t k = lane; k < (uint32_t)window.count; k += lanes)
        state.attempt<false>(window.first + k * window.step,
                             [&](Candidate tried) { best = tried.objective > best.objective ? tried : best; });
    state.report(tallies);
    return best;
}

// The same for all actions on the full grids, where every instruction counts. Keeping a running best costs as much as a
// simple reward. So a sample sets the bar, a group of actions is only asked whether any reaches it (or is NaN), and
// the few groups that say yes are gone through again. The threads of a warp read the same W.
__device__ __forceinline__ Candidate scan_all(const Data &data, const Window &window, Tallies &tallies) {
    State state(data, window.z, window.x);
    Candidate best = no_candidate();
    auto keep = [&](int32_t first, int32_t end, int32_t step) {
#pragma unroll 1
        for (uint32_t action = first; action < (uint32_t)end; action += step)
            state.attempt<false>(
                action, [&](Candidate tried) { best = beats(tried.objective, tried.action, best) ? tried : best; });
    };
    keep(0, window.count, 4 * GROUP);
    int32_t first = 0;
    for (; window.count - first >= GROUP; first += GROUP) {
        bool rival = false;
#pragma unroll UNROLL
        for (int k = 0; k < GROUP; k++)
            state.attempt<true>(first + k, [&](Candidate tried) { rival |= !(tried.objective < best.objective); });
        if (rival)
            keep(first, first + GROUP, 1);
    }
    keep(first, window.count, 1);
    state.report(tallies);
    return best;
}

__device__ __forceinline__ Candidate warp_best(Candidate best) {
    for (int distance = 16; distance; distance /= 2) {
        Candidate other = {__shfl_xor_sync(WHOLE_WARP, best.objective, distance),
                           __shfl_xor_sync(WHOLE_WARP, best.reward, distance),
                           __shfl_xor_sync(WHOLE_WARP, best.action, distance)};
        best = beats(other.objective, other.action, best) ? other : best;
    }
    return best;
}

__device__ __forceinline__ Window window_at(const Pass &pass, int64_t task) {
    int64_t line;
    int32_t within;
    split(task, pass.tasks, line, within);
    return window_of(&order.job, &pass, line, within);
}

__device__ __forceinline__ void scan_by_blocks(const Team &team, const Data &data, const Pass &pass, int64_t first,
                                               int64_t end, Tallies &tallies) {
    __shared__ Candidate found[WARPS];
    for (int64_t task = first + team.block; task < end; task += team.blocks) {
        Window window = window_at(pass, task);
        Candidate best =
            window.count > 0 ? warp_best(scan(data, window, threadIdx.x, THREADS, tallies)) : no_candidate();
        if (threadIdx.x % 32 == 0)
            found[threadIdx.x / 32] = best;
        __syncthreads();
        best = warp_best(found[threadIdx.x % WARPS]);
        if (threadIdx.x == 0)
            window_settle(&order.job, &pass, &window, best, SINGLE, tallies.of);
        __syncthreads();
    }
}

// A warp takes `each` windows at a time: 32, or 1 if they are wide and few.
__device__ __forceinline__ void scan_by_warps(const Team &team, const Data &data, const Pass &pass, int64_t first,
                                              int64_t end, int each, Tallies &tallies) {
    const Level &level = order.job.level;
    int lane = threadIdx.x % 32;
    bool uniform = pass.search == SEARCH_ALL && each > 1, thinned = false;
    for (int i = 0; i < STATES; i++)
        thinned |= level.stride[i] > 1;
    int64_t warp = (int64_t)(threadIdx.x / 32) * team.blocks + team.block; // so that a short pass reaches every block
    for (int64_t task = first + (end - first < team.size() ? warp : team.rank() / 32) * each; task < end;
         task += team.size() / 32 * each) {
        bool mine = lane < each && task + lane < end;
        Window window = {0, 0, 0, 0, 0, pass.step, -1};
        if (mine)
            window = window_at(pass, task + lane);
        bool wide = !uniform && window.count > (each > 1 ? WIDE : 2);
        Candidate best = no_candidate();
        if (window.count > 0 && !wide)
            best = uniform && !thinned && window.count > GROUP * WIDE ? scan_all(data, window, tallies)
                                                                      : scan(data, window, 0, 1, tallies);
        for (unsigned left = __ballot_sync(WHOLE_WARP, wide); left; left &= left - 1) {
            int owner = __ffs(left) - 1;
            Window shared = {0,
                             0,
                             __shfl_sync(WHOLE_WARP, window.z, owner),
                             __shfl_sync(WHOLE_WARP, window.x, owner),
                             __shfl_sync(WHOLE_WARP, window.first, owner),
                             pass.step,
                             __shfl_sync(WHOLE_WARP, window.count, owner)};
            Candidate found = warp_best(scan(data, shared, lane, 32, tallies));
            best = lane == owner ? found : best;
        }
        if (mine)
            window_settle(&order.job, &pass, &window, best, SINGLE, tallies.of);
    }
}

__device__ __forceinline__ void climb(const Team &team, const Data &data, Tallies &tallies) {
    const Job *job = &order.job;
    each_state(team, [&](int64_t index, int32_t z, int32_t x) {
        int32_t next = job->values.next[index];
        if (next == DOOMED)
            return;
        State state(data, z, x);
        Climb climb = climb_start(&job->level, state.candidate(next < 0 ? 0 : action_at(job, index)));
        for (int32_t action; (action = climb_propose(&climb, &job->level)) >= 0;)
            climb_observe(&climb, state.candidate(action));
        climb_settle(job, index, climb.best, climb.ties >= 2, SINGLE, tallies.of);
        state.report(tallies);
    });
}

KERNEL(search) {
    Team team;
    Tallies tallies;
    if (!team.join(orders, replies, stride, SEARCH))
        return;
    const Job *job = &order.job;
    const Values &values = job->values;
    const Data data(order.more_words ? order.more_words : order.word);
    bool divides = values.search == SEARCH_DIVIDE, verifies = values.search == SEARCH_VERIFY;
    if (values.search == SEARCH_CLIMB)
        climb(team, data, tallies);
    if (verifies) {
        each_state(team, [&](int64_t, int32_t z, int32_t x) { mark_place(job, z, x); });
        team.sync();
    }
    for (int64_t other = values.first;
         other < (divides ? values.last : values.first + 1) && values.search != SEARCH_CLIMB; other++)
        for (int32_t half = divides ? widest_half(job) : 1; half; half /= 2) {
            Pass pass = pass_of(job, (int32_t)other, half);
            int64_t first = divides || verifies ? 0 : values.first,
                    end = divides || verifies ? pass.lines * pass.tasks : values.last;
            int64_t width = divides || verifies ? 2LL * half : job->level.nx * job->level.nh;
            bool few = end - first < (divides ? team.size() / 8 : team.size() / 2);
            if (width >= VERY_WIDE && end - first < WARPS * team.blocks)
                scan_by_blocks(team, data, pass, first, end, tallies);
            else
                scan_by_warps(team, data, pass, first, end, (few && width >= 16) || (divides && width > WIDE) ? 1 : 32,
                              tallies);
            if (divides)
                team.sync();
        }
    tallies.publish<TALLY_DIED, TALLIES>(team);
}
