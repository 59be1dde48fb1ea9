// SEARCH_CLIMB, with a thread for each state.
#include "gpu/kernels/state.cuh"

// Along a single axis most states are at the top already. Their two neighbours are tried side by side.
constexpr bool TRIES_NEIGHBOURS = !LOOKS_AHEAD && STATES + CHOICES == 1;

__device__ __forceinline__ void climb(const Data &data, Reductions &reductions) {
    const Workspace *work = &own.work;
    const bool rewarded = holds_rewards(work, &own.script);
    each_state([&](int64_t index, int32_t z, int32_t x) {
        const int32_t next = in_global(work->next)[index];
        const double reward = rewarded ? in_global((const double *)work->reward)[index] : 0;
        prefetch(work->next, index + team.size());
        if (next == DOOMED)
            return;
        State state(data, z, x);
        const int32_t start = next < 0 ? 0 : ONE_AXIS ? next : action_at(work, index);
        Candidate best = rewarded && next >= 0
                             ? Candidate{action_value(reward, state.continuation(next)), reward, start}
                             : state.candidate(start);
        int32_t ties = 0;
        if (TRIES_NEIGHBOURS) {
            const double height = best.objective;
            const Candidate beside[] = {state.candidate(max(start - 1, 0)),
                                        state.candidate(min(start + 1, action_count(&work->shape) - 1))};
#pragma unroll
            for (int up = 0; up < 2; up++) {
                ties += is_level(height, beside[up].objective) & (beside[up].action != start) & (height > -INFINITY);
                best = climb_gains(beside[up].objective, best.objective, !up, false) ? beside[up] : best;
            }
            ties = best.objective > height ? 0 : ties;
        }
        if (!TRIES_NEIGHBOURS || best.action != start) {
            Climb climb = climb_resume(&work->shape, best, start, 1, ties);
            for (int32_t action; (action = climb_propose(&climb, &work->shape)) >= 0;)
                climb_observe(&climb, state.candidate(action));
            best = climb.best, ties = climb.ties;
        }
        climb_settle(work, index, best, ties >= 2, SINGLE, reductions.of);
        state.report(reductions);
    });
}
