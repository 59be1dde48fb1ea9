// A solo's stationary distribution, by the elimination of solver/solve/distribution/elimination.h. A panel is the shock
// nodes of one point, from the top down, and is kept by columns. Every node may follow every other, so the points alone
// tell the classes. Whatever is out of the ordinary is left to the host.

constexpr int AREA = NODES * NODES, TILES = THREADS / AREA; // of a tile; that a block takes at once

// Beyond these a number that underflows may have mattered.
constexpr double LEAST_PIVOT = 1e-100, LEAST_SHARE = 1e-200;

// Of a point: the lowest and the highest that it leads to, and where its kept tiles start.
struct Reach {
    int32_t low, high, start;
};

// The points of the only closed class, and the ring of onward tiles.
struct Band {
    int32_t first, last, slots, widest, kept;
    bool fits;
};

// Where a state leads: so much of the way from a point to the next. They lie by points.
struct __align__(16) Lot {
    int32_t below;
    double share;
};

__device__ __forceinline__ Lot lot_of(double arrival) {
    const double *knots = knot_list();
    const int32_t below = list_below(knots, arrival);
    return {below, clamped(grid_share(knots, arrival, below), 0, 1)};
}

// The class is the only one if all above its lowest point can fall, but not past it, and all below can rise.
__device__ __noinline__ Band find_band(Reach *reach, int64_t free_tiles) {
    const int nx = own.work.smooth.size[0];
    Band band = {nx - 1, 0, 1, 0, 0, true};
    while (reach[band.first].low < band.first)
        band.first--;
    for (int x = 0; x < nx; x++)
        band.fits &= x < band.first ? reach[x].high > x : reach[x].low >= band.first;
    for (int x = band.last = band.first; x <= band.last; x++)
        band.last = max(band.last, reach[x].high);
    for (int x = band.last, low = x; x >= band.first; x--) {
        low = min(low, reach[x].low);
        const Reach own = reach[x] = {low, max(reach[x].high, x), band.kept};
        band.kept += own.high - x + 1;
        band.slots = max(band.slots, own.high - x + 1), band.widest = max(band.widest, x - low);
        band.fits &= own.high - low + 3 <= free_tiles;
    }
    band.fits &= band.kept + (int64_t)band.slots * band.widest <= own.work.solo.tiles;
    return band;
}

// A panel's tiles are: the ways out from each node on; the visits; and one for each point from its lowest to its
// highest. A thread takes an entry, which is in the same row and column of each tile that it works on.
struct Pivoting {
    const Lot *lot;
    const Reach *reach;
    const Band &band;
    double *panel, *factors;
    int tile, z, j; // the thread's first entry

    __device__ __forceinline__ double *tile_of(int x, int point) const {
        return panel + (2 + point - reach[x].low) * AREA;
    }
    __device__ __forceinline__ double *kept(int x) const { return factors + reach[x].start * AREA; }
    __device__ __forceinline__ double *onward(int x) const {
        return factors + (band.kept + x % band.slots * band.widest) * AREA;
    }

    // body(a tile, the thread's entry in the run of them); then a barrier.
    template <typename Body> __device__ __forceinline__ void each_tile(int count, Body body) const {
#pragma unroll 1
        for (int t = tile < TILES ? tile : count; t < count; t += TILES)
            body(t, t * AREA + j * NODES + z);
        __syncthreads();
    }

    __device__ __forceinline__ void load(int x) const {
        const Lot to = lot[x * NODES + z];
        const double chance = own.work.solo.chain[z * NODES + j];
        each_tile(reach[x].high - reach[x].low + 2, [&](int t, int i) {
            const int side = reach[x].low + t - 1 - to.below;
            panel[AREA + i] = !t ? z == j : side == 0 ? (1 - to.share) * chance : side == 1 ? to.share * chance : 0;
        });
    }

    // Sends on whatever goes to a higher point, as that point would.
    __device__ __forceinline__ void bypass(int x, int k) const {
        each_tile(k - reach[k].low,
                  [&](int, int i) { tile_of(x, reach[k].low)[i] += dot(tile_of(x, k) + z, NODES, onward(k) + i - z); });
    }

    // Column j gets the chance to go to a later node than j: from the lowest point, that includes its last node again.
    __device__ __forceinline__ void sum_ways_out(int x) const {
        const double *later = tile_of(x, reach[x].low) + z, *within = tile_of(x, x) + z;
        each_tile(1, [&](int, int i) {
            double out = 0;
            for (const double *next = later; next <= within; next += AREA) {
                double part = 0;
#pragma unroll
                for (int c = 0; c < NODES; c++)
                    part += next < within || c > j || (c == NODES - 1 && x == band.first) ? next[c * NODES] : 0;
                out += part;
            }
            panel[i] = out;
        });
    }

    // By Gauss and Jordan. No step changes the pivot's row or column, so the rows are scaled only at the end.
    __device__ __forceinline__ bool eliminate(int x) const {
        double *within = tile_of(x, x), *visits = panel + AREA, stay = 0;
        sum_ways_out(x);
#pragma unroll
        for (int p = 0; p < NODES; p++) {
            const double leave = panel[p * NODES + p], periods = 1 / leave;
            const double flow = p == NODES - 1 && x == band.first ? 0 : within[p * NODES + z] * periods;
            if (!(leave > LEAST_PIVOT))
                return false;
            stay = z == p ? periods : stay;
            each_tile(3, [&](int t, int) {
                double *column = (t < 2 ? panel + t * AREA : within) + j * NODES;
                if (z != p && (t == 1 || j > p))
                    column[z] = fma(flow, column[p], column[z]);
            });
        }
        const int lower = x - reach[x].low;
        each_tile(reach[x].high - reach[x].low + 1, [&](int t, int i) {
            if (t < lower)
                onward(x)[i] = stay * dot(visits + z, NODES, visits + AREA + i - z);
            else
                kept(x)[i - lower * AREA] = t == lower ? stay * visits[j * NODES + z] : visits[AREA + i];
        });
        return true;
    }

    // From the lowest point up, what flows into each gives its masses. They take the panel's place, by points.
    __device__ __forceinline__ void substitute() const {
        __shared__ double mass[NODES];
        each_point([&](int i, int, int) { panel[i] = i == band.first * NODES + NODES - 1; });
        for (int x = band.first; x <= band.last; x++) {
            if (threadIdx.x < NODES)
                mass[threadIdx.x] = dot(panel + x * NODES, 1, kept(x) + threadIdx.x * NODES);
            __syncthreads();
            for (int c = threadIdx.x; c < (reach[x].high - x + 1) * NODES; c += THREADS)
                panel[x * NODES + c] = c < NODES ? mass[c] : panel[x * NODES + c] + dot(mass, 1, kept(x) + c * NODES);
            __syncthreads();
        }
    }
};

// The total change in one more period. A thread takes a row, so that its sums have one order.
__device__ __forceinline__ double measure_balance(const Lot *lot, const double *mass) {
    const int nx = own.work.smooth.size[0];
    double *moved = (double *)room, change = 0;
    each_point([&](int state, int, int) { moved[state] = 0; });
#pragma unroll 8
    for (int x = threadIdx.x < NODES ? 0 : nx, row = threadIdx.x * nx; x < nx; x++) {
        const Lot to = in_global(lot)[x * NODES + threadIdx.x];
        const double own = in_global(mass)[row + x];
        moved[row + to.below] += (1 - to.share) * own, moved[row + to.below + 1] += to.share * own;
    }
    __syncthreads();
    each_point([&](int state, int z, int x) {
        double fresh = 0;
        for (int k = 0; k < NODES; k++)
            fresh = fma(own.work.solo.chain[k * NODES + z], moved[k * nx + x], fresh);
        change += fabs(fresh - mass[state]);
    });
    return block_sum(change);
}

// Gives that change, or INFINITY if it has found no distribution.
__device__ __noinline__ double balance(const double *arrival, Lot *lot) {
    __shared__ Band band;
    const Solo &solo = own.work.solo;
    const int nx = own.work.smooth.size[0];
    const int entry = threadIdx.x % AREA;
    Reach *reach = (Reach *)room;
    double *panel = (double *)room + tasks_for(nx * sizeof(Reach), sizeof(double));
    each_point([&](int state, int z, int x) { lot[x * NODES + z] = lot_of(arrival[state]); });
    for (int x = threadIdx.x; x < nx; x += THREADS) {
        Reach own = {nx, 0, 0};
        for (const Lot *to = lot + x * NODES; to < lot + (x + 1) * NODES; to++)
            own = {min(own.low, to->below + (to->share == 1)), max(own.high, to->below + (to->share > 0)), 0};
        reach[x] = own;
    }
    alone([&] { band = find_band(reach, (knot_list() - panel) / AREA); });
    if (!band.fits)
        return INFINITY;
    const Pivoting job = {in_global(lot),          reach,         band,         panel, in_global(solo.factors),
                          (int)threadIdx.x / AREA, entry % NODES, entry / NODES};
    for (int x = band.last; x >= band.first; x--) {
        job.load(x);
        for (int k = reach[x].high; k > x; k--)
            job.bypass(x, k);
        if (!job.eliminate(x))
            return INFINITY;
    }
    job.substitute();
    double total = 0;
    each_point([&](int state, int, int) { total += panel[state]; });
    total = block_sum(total);
    bool faint = !(total < 1 / LEAST_SHARE);
    each_point([&](int state, int z, int x) {
        solo.mass[state] = panel[x * NODES + z] / total;
        faint |= panel[x * NODES + z] > 0 && solo.mass[state] < LEAST_SHARE;
    });
    return __syncthreads_or(faint) ? INFINITY : measure_balance(lot, solo.mass);
}
