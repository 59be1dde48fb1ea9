// DO_SOLO: one block takes a small model from its start to its distribution, with the host told only at the end. It
// climbs a ladder of meshes by Newton's method, as solver/solve/continuous/ does, but gives up at the first setback.
#include "gpu/kernels/tries.cuh"

#include "gpu/kernels/block.cuh"

#include "gpu/kernels/balance.cuh"
#include "gpu/kernels/correction.cuh"
#include "solver/kernel/harvest.h"

constexpr int LEVELS = Section<0>::LEVELS, MOST_TURNS = 40, LAST_TRIES = 3;

// The spare memory, in pitches. The last holds links, lots, or a thinner mesh's places.
enum { SPARE_ARRIVAL, SPARE_OPTION, SPARE_IMAGE, SPARE_PLACE = 4, SPARE_LINKS = 7 };
static_assert(SPARE_LINKS + sizeof(Link) / sizeof(double) <= SOLO_SPARE, "the host has left room for so much");

__shared__ struct {
    const double *knots; // of the full mesh
    Measure measure;
    double residual;
    bool broken; // a state is doomed or at fault
    int steps, open;
} job;

__device__ __forceinline__ double *spare(int which) { return own.work.solo.spare + which * own.work.smooth.pitch; }
__device__ __forceinline__ double2 *values() { return (double2 *)own.work.w_next; }

// Of the mesh that is searched.
__device__ __forceinline__ void set_points(int32_t n, int32_t stride) {
    own.work.smooth.size[0] = n, own.work.shape.stride[0] = stride;
    own.work.smooth.states = NODES * n;
}

// W then lies on that mesh too.
__device__ __noinline__ void take_knots() {
    const int n = own.work.smooth.size[0];
    double *list = knot_list();
    for (int i = threadIdx.x; i < n; i += THREADS)
        list[LIST_ENTRIES + i] = job.knots[LIST_ENTRIES + half_index(i) / 2];
    alone([&] {
        list[LIST_ROWS] = 1, list[LIST_COLUMNS] = n;
        own.work.smooth.knots[0] = list;
        own.work.shape.size[STATE] = n, own.work.shape.nx = 2 * n;
    });
}

__device__ __noinline__ void expect() {
    const int nx = own.work.smooth.size[0];
    const double *chain = in_global(own.work.solo.chain), discount = own.work.discount;
    const double2 *value = in_global(values());
    each_point([&](int state, int z, int x) {
        double2 mean = {0, 0};
#pragma unroll 8
        for (int k = 0; k < NODES; k++) {
            const double2 next = value[k * nx + x];
            mean = {fma(chain[z * NODES + k], next.x, mean.x), fma(chain[z * NODES + k], next.y, mean.y)};
        }
        room[state] = {discount * mean.x, discount * mean.y};
    });
}

// Each of these gives the thread's residual, or INFINITY at a fault. A state that a glance leaves open is listed, so
// that the few that need a Chooser share their warps.
__device__ __noinline__ double take_glances(int32_t *open) {
    const Data data(own.more_words ? own.more_words : own.word);
    Reductions reductions;
    for (int state = threadIdx.x; state < own.work.smooth.states; state += THREADS)
        if (!glance_state<0>(data, state, reductions.of))
            open[atomicAdd(&job.open, 1)] = state;
    return reductions.of[REDUCED_RESIDUAL];
}

__device__ __noinline__ double take_choosers(const int32_t *open) {
    const Data data(own.more_words ? own.more_words : own.word);
    Reductions reductions;
    for (int i = threadIdx.x; i < job.open; i += THREADS)
        choose_state<0>(data, open[i], reductions.of);
    return reductions.of[REDUCED_MINUS_FAULT] > -INFINITY ? INFINITY : reductions.of[REDUCED_RESIDUAL];
}

// Gives the residual. It is exact if the leeway is 0.
__device__ __noinline__ double search(int method, double leeway, bool compares) {
    int32_t *open = (int32_t *)(room + NODES * own.work.shape.size[STATE]);
    alone([&] {
        own.work.search.method = method, own.work.smooth.leeway = leeway, own.work.smooth.compares = compares;
        job.open = 0;
    });
    double residual = take_glances(open);
    __syncthreads();
    if (threadIdx.x < job.open)
        residual = larger(take_choosers(open), residual);
    __syncthreads();
    for (int state = threadIdx.x; state < own.work.smooth.states; state += THREADS)
        if (own.work.smooth.option[state] != 0 || !(fabs(own.work.smooth.image[2 * state]) < 1e90))
            residual = INFINITY;
    residual = block_most(residual);
    if (residual == INFINITY)
        alone([] { job.broken = true; });
    return compares ? larger(residual, 0) : INFINITY;
}

// The search's image becomes V. No typical value is looked for, which can only make the residual stricter.
__device__ __noinline__ void take_image(double residual) {
    double top = -INFINITY, minus_bottom = -INFINITY;
    for (int state = threadIdx.x; state < own.work.smooth.states; state += THREADS)
        if (const double value = own.work.smooth.image[2 * state]; shows_scale(value))
            top = larger(value, top), minus_bottom = larger(-value, minus_bottom);
    top = block_most(top), minus_bottom = block_most(minus_bottom);
    alone([&] {
        double *before = (double *)own.work.w_next;
        own.work.w_next = own.work.smooth.image, own.work.smooth.image = before;
        job.measure = measure_of(top, -minus_bottom, INFINITY, own.work.solo.tol, own.work.solo.tol_given);
        job.residual = rescaled(residual, job.measure.reach, own.work.smooth.scale);
        own.work.smooth.scale = fmin(job.measure.scale, 1e300);
        job.steps++, job.broken |= top == -INFINITY;
    });
}

__device__ __forceinline__ void step(bool exact = false) {
    expect();
    take_image(search(exact ? SEARCH_GLOBAL : SEARCH_NEAR, exact ? 0 : job.residual, true));
}

// Gives each state of a finer mesh, or of the one midway, a place between those of its neighbours.
__device__ __noinline__ void carry_policy(const double *from, int32_t n, int32_t stride) {
    const int32_t old_n = own.work.smooth.size[0], old_stride = own.work.shape.stride[0];
    const int64_t pitch = own.work.smooth.pitch;
    double *old = spare(SPARE_LINKS);
    each_point([&](int state, int, int) {
        for (int k = 0; k < LEVELS; k++)
            old[k * pitch + state] = from[k * pitch + state];
    });
    alone([&] { set_points(n, stride); });
    each_point([&](int state, int z, int x) {
        const int32_t half = half_index(x), i = min(half / (2 * old_stride), old_n - 2), low = i * old_stride;
        const double share = (0.5 * half - low) / (full_index(i + 1, old_n, old_stride, own.work.shape.full[0]) - low);
        for (int k = 0; k < LEVELS; k++) {
            const double *beside = old + k * pitch + z * old_n + i;
            own.work.smooth.place[k * pitch + state] = beside[0] + share * (beside[1] - beside[0]);
        }
        own.work.smooth.option[state] = 0;
    });
}

__device__ __noinline__ const double *find_arrivals() {
    const Data data(own.more_words ? own.more_words : own.word);
    each_point([&](int state, int, int) {
        double place[MAX_CONTROLS];
        for (int k = 0; k < LEVELS; k++)
            place[k] = own.work.smooth.place[k * own.work.smooth.pitch + state];
        spare(SPARE_ARRIVAL)[state] = Tries<0>(data, state).arrival(state, place);
    });
    return spare(SPARE_ARRIVAL);
}

__device__ __forceinline__ double target() {
    return residual_for(job.measure.tol * own.work.solo.sharpening, own.work.discount, job.measure.noise);
}

// After a step, until the residual has fallen by the gain or to the target. Gives false if it has stopped gaining.
__device__ __noinline__ bool take_turns(double gain) {
    const double enough = gain * job.residual;
    auto goes_on = [&] { return !job.broken && job.residual > fmax(target() / 2, enough); };
    double least = INFINITY;
    for (int turn = 0, fruitless = 0; goes_on(); turn++) {
        fruitless = job.residual < 0.7 * least ? 0 : fruitless + 1;
        if (turn == MOST_TURNS || fruitless == FRUITLESS_TURNS)
            return false;
        least = fmin(least, job.residual);
        if (correct(values(), (double2 *)own.work.smooth.image, find_arrivals(), (Link *)spare(SPARE_LINKS),
                    job.residual > POLICY_MOVES * job.measure.spread) < 1)
            least = INFINITY; // V is still far off, and the residual may well grow with it
        for (int k = 0; k < STEPS_A_TURN && (!k || goes_on()); k++)
            step();
    }
    return !job.broken;
}

__device__ __forceinline__ void climb_ladder() {
    const int32_t full = own.work.shape.full[0];
    int32_t stride = 1;
    while (full / stride >= LADDER_FACTOR * SHORTEST_RUNG)
        stride *= LADDER_FACTOR;
    alone([&] { set_points(strided_size(full, stride), stride); });
    take_knots();
    each_point([](int state, int, int) { values()[state] = {0, 0}, own.work.smooth.option[state] = UNSEARCHED; });
    for (int steps = 0; steps < MOST_FIRST_STEPS && !job.broken; steps++) {
        const double before = own.work.smooth.scale;
        step();
        if (steps && is_steady(own.work.smooth.scale, before))
            break;
    }
    for (double gain = FIRST_GAIN; stride > 1 && !job.broken; gain = LATER_GAIN) {
        take_turns(gain);
        expect();
        stride /= LADDER_FACTOR;
        carry_policy(own.work.smooth.place, strided_size(full, stride), stride);
        take_image(search(SEARCH_NEAR, INFINITY, false));
        take_knots();
        alone([] { job.steps = 0; });
        step();
    }
}

__device__ __forceinline__ bool is_concave() {
    const double *value = (double *)values(), *knot = job.knots + LIST_ENTRIES;
    bool bent = false;
    each_point([&](int state, int, int x) {
        bent |= x && chord_excess(value + 2 * state - 2, value + 2 * state, knot[x] - knot[x - 1]) > 0;
        bent |= own.work.solo.rising && value[2 * state + 1] < 0;
    });
    return !__syncthreads_or(bent);
}

__device__ __forceinline__ bool settle() {
    if (own.work.solo.warm)
        step();
    else
        climb_ladder();
    for (int tries = 0; tries < LAST_TRIES && take_turns(0) && is_concave(); tries++) {
        step(true);
        if (job.residual <= 1.5 * target())
            return !job.broken;
    }
    return false;
}

// To the W of the last step.
__device__ __forceinline__ bool respond() {
    Smooth &smooth = own.work.smooth;
    const double *place = smooth.place;
    alone([&] {
        smooth.image = spare(SPARE_IMAGE), smooth.place = spare(SPARE_PLACE), smooth.control = own.work.solo.response;
        smooth.option = (int32_t *)spare(SPARE_OPTION);
    });
    carry_policy(place, smooth.size[0] - 1, 1);
    search(SEARCH_NEAR, 0, false);
    alone([&] { set_points(smooth.size[0] + 1, 1); });
    return !job.broken;
}

extern "C" __global__ void __launch_bounds__(THREADS, TEAM_THREADS / THREADS) solo(Teams teams) {
    join_team(teams, [] { return 1; });
    Solo solo = own.work.solo;
    alone([] {
        job = {own.work.smooth.knots[0], {}, INFINITY, false, 0, 0};
        own.work.w = room;
        set_points(own.work.shape.full[0], 1);
    });
    take_knots();
    const bool settled = settle();
    const double *arrival = !settled || !solo.balances ? nullptr
                            : solo.arrival < 0         ? find_arrivals()
                                                       : own.work.smooth.control + solo.arrival * own.work.smooth.pitch;
    solo.steps = settled ? job.steps : 0, solo.residual = job.residual;
    solo.responds = solo.responds && settled && respond();
    solo.mass_residual = arrival && TILES ? balance(arrival, (Lot *)spare(SPARE_LINKS)) : INFINITY;
    solo.balances = solo.mass_residual < 1e-12;
    if (threadIdx.x == 0) {
        LaunchArguments &back = team.launch->arguments;
        back.work.solo = solo, back.work.w_next = values(), back.script.state = SCRIPT_DONE;
    }
}
