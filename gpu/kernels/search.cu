// The searches of solver/kernel/search.h, around one model's reward. A thread takes a state where the work is small or
// the same for all; a wider window goes to part of a warp or all of it, and the few widest to a whole block.
#include "gpu/kernels/team.cuh"

#include "gpu/kernels/climb.cuh"

constexpr int WIDE = 48, SHORT_RUN = 8, VERY_WIDE = 256, GROUP = 16;

// The best of every `lanes`-th action of a window.
__device__ __forceinline__ Candidate scan(const Data &data, const Window &window, int lane, int lanes,
                                          Reductions &reductions) {
    State state(data, window.z, window.x);
    Candidate best = no_candidate();
#pragma unroll 2
    for (uint32_t k = lane; k < (uint32_t)window.count; k += lanes)
        state.attempt<false>(window.first + k * window.step,
                             [&](Candidate tried) { best = tried.objective > best.objective ? tried : best; });
    state.report(reductions);
    return best;
}

// A state's next run of actions, from `first` on, that may reach the bar.
__device__ __forceinline__ int2 next_box(int64_t state, int32_t first, int32_t count, double bar) {
    const Roofs &roofs = own.work.search.roofs;
    int64_t block = roof_block(&roofs, state);
    int32_t each = count / own.work.shape.size[NEXT + roofs.axis] * roofs.width;
    double u = side_coordinate((int32_t)(state - block_start(&roofs, block)), block_states(&roofs, block));
    for (const Roof *roof = roofs.roof + block * roofs.boxes + first / each; first < count; roof++) {
        int32_t end = first + min(each, count - first);
        if (may_reach(__ldcg(&roof->ceiling), roof->slope, u, bar))
            return {first, end};
        first = end;
    }
    return {count, count};
}

// The same for all actions on the full grids, where every instruction counts. Keeping a running best costs as much as a
// simple reward. So a sample sets the bar, a group of actions is only asked whether any reaches it (or is NaN), and
// the few groups that say yes are gone through again. The threads of a warp read the same W. With roofs, only
// the boxes that may win are asked, and the policy in hand helps to set the bar. The plain scan is 7% quicker for
// being compiled apart.
template <bool ROOFED>
__device__ __forceinline__ Candidate scan_all(const Data &data, const Window &window, Reductions &reductions) {
    constexpr int DEPTH = ROOFED && UNROLL > 4 ? 4 : UNROLL;
    State state(data, window.z, window.x);
    Candidate best = no_candidate();
    auto keep = [&](int32_t first, int32_t end, int32_t step) {
#pragma unroll 1
        for (uint32_t action = first; action < (uint32_t)end; action += step)
            state.attempt<false>(
                action, [&](Candidate tried) { best = beats(tried.objective, tried.action, best) ? tried : best; });
    };
    if (ROOFED && own.work.next[window.state] >= 0) {
        int32_t held = action_at(&own.work, window.state);
        keep(held, min(held + 1, window.count), 1);
    }
    keep(0, window.count, (ROOFED ? 32 : 4) * GROUP);
    for (int2 box = {0, 0}; box.y < window.count;) {
        box = ROOFED ? next_box(window.state, box.y, window.count, best.objective) : int2{0, window.count};
        for (; box.y - box.x >= GROUP; box.x += GROUP) {
            bool rival = false;
#pragma unroll DEPTH
            for (int k = 0; k < GROUP; k++)
                state.attempt<true>(box.x + k, [&](Candidate tried) { rival |= !(tried.objective < best.objective); });
            if (rival)
                keep(box.x, box.x + GROUP, 1);
        }
        keep(box.x, box.y, 1);
    }
    state.report(reductions);
    return best;
}

// Among each `lanes` neighbouring threads.
__device__ __forceinline__ Candidate warp_best(Candidate best, int lanes = 32) {
#pragma unroll 1
    for (int distance = lanes / 2; distance; distance /= 2) {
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
    return window_of(&own.work, &pass, line, within);
}

__device__ __forceinline__ void scan_by_blocks(const Data &data, const Pass &pass, int64_t first, int64_t end,
                                               Reductions &reductions) {
    __shared__ Candidate found[WARPS];
    for (int64_t task = first + team.block; task < end; task += team.blocks) {
        Window window = window_at(pass, task);
        Candidate best =
            window.count > 0 ? warp_best(scan(data, window, threadIdx.x, THREADS, reductions)) : no_candidate();
        if (threadIdx.x % 32 == 0)
            found[threadIdx.x / 32] = best;
        __syncthreads();
        best = warp_best(found[threadIdx.x % WARPS]);
        if (threadIdx.x == 0)
            window_settle(&own.work, &pass, &window, best, SINGLE, reductions.of);
        __syncthreads();
    }
}

// The first of the tasks that this warp takes, `each` at a time. A short pass reaches every block.
__device__ __forceinline__ int64_t warp_start(int64_t first, int64_t end, int each) {
    int64_t spread = (int64_t)(threadIdx.x / 32) * team.blocks + team.block;
    return first + (end - first < team.size() ? spread : team.rank() / 32) * each;
}

// A warp takes a roof, and adds the most that W can give under it.
__device__ __noinline__ void raise_roofs() {
    const Workspace &work = own.work;
    const Roofs &roofs = work.search.roofs;
    const int32_t points = work.shape.size[NEXT + roofs.axis], inner = work.shape.nn / points;
    const int64_t end = (roof_block(&roofs, work.search.last - 1) + 1) * roofs.boxes;
    for (int64_t item = roof_block(&roofs, work.search.first) * roofs.boxes + team.rank() / 32; item < end;
         item += team.size() / 32) {
        Roof *roof = roofs.roof + item;
        int64_t start = block_start(&roofs, item / roofs.boxes);
        int32_t low = (int32_t)(item % roofs.boxes) * roofs.width, width = min(roofs.width, points - low);
        const real *w = (const real *)work.w + (start - start % work.shape.nx) + low * inner;
        double highest = -INFINITY, rise = width > 1 ? 2 * roof->tilt / (width - 1) : 0, tilt = roof->tilt;
#pragma unroll 2
        for (uint32_t i = threadIdx.x % 32; i < (uint32_t)(width * inner); i += 32)
            highest = larger(w[i] + (rise * (i / (uint32_t)inner) - tilt), highest);
        highest = warp_join(REDUCED_HIGH, highest);
        if (threadIdx.x % 32 == 0)
            roof->ceiling = raised_by(roof->level, highest);
    }
    team.sync();
}

// A thread for each state, of many with many actions. Apart from the other searches, scan_all has more registers.
// It takes as long to compile as all of those, so a model that has a proof does without.
__device__ __forceinline__ bool scan_by_threads(const Data &data, Reductions &reductions) {
    const Search &search = own.work.search;
    bool suits = !LOOKS_AHEAD && !MONOTONE && search.method == SEARCH_ALL &&
                 search.last - search.first >= team.size() / (search.roofs.roof ? 16 : 2) &&
                 action_count(&own.work.shape) > GROUP * WIDE;
    for (int i = 0; i < STATES; i++)
        suits &= own.work.shape.stride[i] == 1;
    if (!suits)
        return false;
    if (search.roofs.roof)
        raise_roofs();
    for (int64_t task = warp_start(search.first, search.last, 32) + threadIdx.x % 32; task < search.last;
         task += team.size()) {
        Pass pass = sole_pass(&own.work);
        Window window = window_at(pass, task);
        Candidate best = window.count <= 0   ? no_candidate()
                         : search.roofs.roof ? scan_all<true>(data, window, reductions)
                                             : scan_all<false>(data, window, reductions);
        window_settle(&own.work, &pass, &window, best, SINGLE, reductions.of);
    }
    return true;
}

// Most windows of a verifying pass hold nothing that the climb has not tried, which takes far less to see than to make
// them.
__device__ __forceinline__ bool is_in_doubt(const Pass &pass, int64_t task) {
    const int32_t *marks = in_global((const int32_t *)own.work.scratch);
    int64_t line;
    int32_t point;
    split(task, pass.n, line, point);
    prefetch(marks, task + 4 * team.size());
    return !point || point == pass.n - 1 || !climb_has_tried(marks[task - 1], marks[task], marks[task + 1]);
}

// Where each task is the state of that number, several are loaded at once.
__device__ __forceinline__ void mark_places(const Pass &pass) {
    constexpr int DEPTH = 4;
    const int64_t tasks = pass.lines * pass.tasks;
    const bool in_order = pass.gap == 1 && pass.n == own.work.shape.nx && !own.work.search.order;
    int32_t within, next[DEPTH];
#pragma unroll 1
    for (int64_t task = team.rank(), line; task < tasks; task += team.size()) {
        if (in_order && task + (DEPTH - 1) * team.size() < tasks) {
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                next[d] = own.work.next[task + d * team.size()];
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                ((int32_t *)own.work.scratch)[task + d * team.size()] = mark_of(&own.work, &pass, next[d]);
            task += (DEPTH - 1) * team.size();
        } else {
            split(task, pass.tasks, line, within);
            mark_place(&own.work, &pass, line, within);
        }
    }
    team.sync();
}

// A window goes to `lanes` threads of a warp. One that is wide for so few then has the whole warp.
__device__ __forceinline__ void scan_by_warps(const Data &data, const Pass &pass, int64_t first, int64_t end, int lanes,
                                              Reductions &reductions) {
    const int lane = threadIdx.x % 32, shift = 31 - __clz(lanes), each = 32 >> shift, within = lane & (lanes - 1);
    const int most = pass.method == SEARCH_ALL || lanes == 32 ? 0x7fffffff : WIDE * lanes;
    for (int64_t task = warp_start(first, end, each); task < end; task += team.size() / 32 * each) {
        bool mine = task + (lane >> shift) < end;
        if (is_sifted(&pass) && !__any_sync(WHOLE_WARP, mine && is_in_doubt(pass, task + (lane >> shift))))
            continue;
        Window window = {0, 0, 0, 0, 0, pass.step, -1};
        if (mine)
            window = window_at(pass, task + (lane >> shift));
        bool wide = window.count > most;
        Candidate best = no_candidate();
        if (window.count > within && !wide)
            best = scan(data, window, within, lanes, reductions);
        best = warp_best(best, lanes);
        for (unsigned left = __ballot_sync(WHOLE_WARP, wide && !within); left; left &= left - 1) {
            int owner = __ffs(left) - 1;
            Window shared = {0,
                             0,
                             __shfl_sync(WHOLE_WARP, window.z, owner),
                             __shfl_sync(WHOLE_WARP, window.x, owner),
                             __shfl_sync(WHOLE_WARP, window.first, owner),
                             pass.step,
                             __shfl_sync(WHOLE_WARP, window.count, owner)};
            Candidate found = warp_best(scan(data, shared, lane, 32, reductions));
            best = lane == owner ? found : best;
        }
        if (mine && !within)
            window_settle(&own.work, &pass, &window, best, SINGLE, reductions.of);
    }
}

// For windows of about this width: as many threads as are to spare, and enough to leave each a short run.
__device__ __forceinline__ int lanes_for(int64_t windows, int64_t width) {
    int spare = windows < team.size() ? (int)team.size() / max((int)windows, 1) : 1;
    int lanes = (int)least(least(greatest(spare, width / SHORT_RUN), width / 2), 32);
    return 1 << (31 - __clz(max(lanes, 1)));
}

extern "C" __global__ void __launch_bounds__(THREADS, 2) search(Teams teams) {
    const Workspace *work = &own.work;
    const Search &search = work->search;
    join_team(teams, [&] {
        int code = script_operation(&own.script).code;
        bool wanted = own.script.state == SCRIPT_RUNNING && runs_model(code);
        if (LOOKS_AHEAD && wanted && code == DO_RECORD)
            return blocks_for(state_count(&work->shape));
        bool sliced = search.method == SEARCH_ALL || search.method == SEARCH_LOST;
        int64_t states = sliced ? search.last - search.first : state_count(&work->shape);
        return wanted ? search_blocks(work, search.method, states) : 0;
    });
    if (team.block >= team.blocks)
        return;
    bool divides = search.method == SEARCH_DIVIDE, verifies = search.method == SEARCH_VERIFY,
         climbs = search.method == SEARCH_CLIMB;
    Reductions reductions;
    const Data data(own.more_words ? own.more_words : own.word);
#if LOOKS_AHEAD
    if (MEANS || script_operation(&own.script).code == DO_RECORD) { // a cohort's program is never searched
        const real *values = (const real *)workspace_array(work, script_operation(&own.script).in);
        each_state([&](int64_t index, int32_t z, int32_t x) {
            State(data, z, x).record(work->next[index] < 0 ? 0 : action_at(work, index), values);
        });
        return;
    }
#endif
    if (climbs)
        climb(data, reductions);
    bool done = climbs || scan_by_threads(data, reductions);
    if (verifies)
        mark_places(sole_pass(work));
    for (int64_t other = search.first; other < (divides ? search.last : search.first + 1) && !done; other++)
        for (int64_t widest = divides ? first_gap(work) : sole_gap(work), gap = widest; gap;
             gap = divides ? next_gap(work, gap) : 0) {
            Pass pass = pass_of(work, (int32_t)other, gap, gap == widest);
            int64_t first = divides || verifies ? 0 : search.first,
                    end = divides || verifies ? pass.lines * pass.tasks : search.last;
            int64_t width = verifies     ? search.margins ? 2 : 2 * gap
                            : !divides   ? action_count(&work->shape)
                            : pass.parts ? least(gap * pass.parts, pass.n)
                                         : pass.n;
            bool few = end - first < team.size() / 2 && width >= 16;
            if (width >= VERY_WIDE && end - first <= least(WARPS, tasks_for(width, THREADS)) * team.blocks)
                scan_by_blocks(data, pass, first, end, reductions);
            else
                scan_by_warps(data, pass, first, end,
                              divides || search.apart ? lanes_for(end - first, width)
                              : few                   ? 32
                                                      : 1,
                              reductions);
            if (divides && (next_gap(work, gap) || other + 1 < search.last))
                team.sync();
        }
    reductions.publish<REDUCED_DIED, REDUCTIONS>(team.launch->meeting.searched);
}
