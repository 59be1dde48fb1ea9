// A solo's stationary distribution, by the elimination of solver/solve/distribution/elimination.h. A panel is the shock
// nodes of one point, from the top down, and is kept by columns. Every node may follow every other, so the points alone
// tell the classes. Whatever is out of the ordinary is left to the host.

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

// Where a state leads: so much of the way from a point to the next.
struct Lot {
    int32_t below;
    double share;
};

__device__ __forceinline__ Lot lot_of(double arrival) {
    const double *knots = own.work.smooth.knots[0];
    const int32_t below = list_below(knots, arrival);
    return {below, clamped(grid_share(knots, arrival, below), 0, 1)};
}

// The class is the only one if all above its lowest point can fall, but not past it, and all below can rise.
__device__ __noinline__ Band find_band(Reach *reach, int64_t free_columns) {
    const int nz = own.work.shape.nz, nx = own.work.smooth.size[0];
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
        band.fits &= (own.high - low + 2) * nz + 1 <= free_columns;
    }
    band.fits &= band.kept + (int64_t)band.slots * band.widest <= own.work.solo.tiles;
    return band;
}

// A panel's columns are: the sum of the onward ones; the visits; and those of the points from its lowest to its
// highest.
struct Elimination {
    const Lot *lot;
    const Reach *reach;
    const Band &band;
    double *panel, *factors;
    int nz;

    __device__ __forceinline__ double *column_of(int x, int point) const {
        return panel + (1 + (1 + point - reach[x].low) * nz) * nz;
    }

    __device__ __forceinline__ double *kept(int x) const { return factors + (int64_t)reach[x].start * nz * nz; }

    __device__ __forceinline__ double *onward(int x) const {
        return factors + (band.kept + (int64_t)(x % band.slots) * band.widest) * nz * nz;
    }

    __device__ __forceinline__ void load(int x) const {
        const int nx = own.work.smooth.size[0], low = reach[x].low;
        for (int i = threadIdx.x; i < (reach[x].high - low + 2) * nz * nz; i += THREADS) {
            const int column = i / nz, z = i - column * nz, tile = column / nz, z_next = column - tile * nz;
            const Lot to = lot[z * nx + x];
            const int side = low + tile - 1 - to.below;
            const double chance = side == 0 ? 1 - to.share : side == 1 ? to.share : 0;
            panel[nz + i] = tile ? chance * own.work.solo.chain[z * nz + z_next] : z == z_next;
        }
        __syncthreads();
    }

    // Sends on whatever goes to a higher point, as that point would.
    __device__ __forceinline__ void bypass(int x, int k) const {
        const double *flow = column_of(x, k), *next = onward(k);
        double *out = column_of(x, reach[k].low);
        for (int i = threadIdx.x; i < (k - reach[k].low) * nz * nz; i += THREADS) {
            const int column = i / nz, z = i - column * nz;
            double sum = out[i];
#pragma unroll 4
            for (int j = 0; j < nz; j++)
                sum = fma(flow[j * nz + z], next[column * nz + j], sum);
            out[i] = sum;
        }
        __syncthreads();
    }

    // By Gauss and Jordan, with each pivot a sum of the ways out. From the lowest point, that is to its last node.
    __device__ __forceinline__ bool eliminate(int x) const {
        __shared__ double stay[MOST_SOLO_NODES];
        double *within = column_of(x, x), *later = column_of(x, reach[x].low), *last = within + (nz - 1) * nz;
        const int before = (int)(within - panel) / nz;
        if (const int z = threadIdx.x; z < nz) {
            double out = x == band.first ? last[z] : 0;
            for (const double *column = later; column < within; column += nz)
                out += column[z];
            panel[z] = out, last[z] = x == band.first ? 0 : last[z];
        }
        __syncthreads();
        for (int p = 0; p < nz; p++) {
            double leave = panel[p];
            for (int j = p + 1; j < nz; j++)
                leave += within[j * nz + p];
            if (!(leave > LEAST_PIVOT))
                return false;
            const double periods = 1 / leave;
            for (int c = threadIdx.x; c < before + nz; c += THREADS) {
                const double share = panel[c * nz + p] * periods;
                for (int z = 0; z < nz && (c < before || c > before + p); z++)
                    if (z != p)
                        panel[c * nz + z] = fma(within[p * nz + z], share, panel[c * nz + z]);
            }
            if (threadIdx.x == 0)
                stay[p] = periods;
            __syncthreads();
        }
        for (int i = threadIdx.x; i < within - later; i += THREADS)
            onward(x)[i] = later[i] * stay[i % nz];
        for (int i = threadIdx.x; i < (reach[x].high - x + 1) * nz * nz; i += THREADS)
            kept(x)[i] = i < nz * nz ? panel[nz + i] * stay[i % nz] : within[i];
        __syncthreads();
        return true;
    }

    // From the lowest point up, what flows into each gives its masses. They take the panel's place, by points.
    __device__ __forceinline__ void substitute() const {
        __shared__ double mass[MOST_SOLO_NODES];
        for (int i = threadIdx.x; i < own.work.smooth.states; i += THREADS)
            panel[i] = i == band.first * nz + nz - 1;
        __syncthreads();
        auto times_column = [&](const double *row, int x, int c) {
            double sum = 0;
#pragma unroll 4
            for (int z = 0; z < nz; z++)
                sum = fma(row[z], kept(x)[c * nz + z], sum);
            return sum;
        };
        for (int x = band.first; x <= band.last; x++) {
            if (threadIdx.x < nz)
                mass[threadIdx.x] = times_column(panel + x * nz, x, threadIdx.x);
            __syncthreads();
            for (int c = threadIdx.x; c < (reach[x].high - x + 1) * nz; c += THREADS)
                panel[x * nz + c] = c < nz ? mass[c] : panel[x * nz + c] + times_column(mass, x, c);
            __syncthreads();
        }
    }
};

// The total change in one more period. A thread takes a row, so that its sums have one order.
__device__ __forceinline__ double measure_balance(const Lot *lot, const double *mass) {
    const int nz = own.work.shape.nz, nx = own.work.smooth.size[0];
    double *moved = (double *)room, change = 0;
    each_point([&](int state, int, int) { moved[state] = 0; });
    for (int x = 0, row = threadIdx.x * nx; x < nx && threadIdx.x < nz; x++) {
        const Lot to = lot[row + x];
        moved[row + to.below] += (1 - to.share) * mass[row + x], moved[row + to.below + 1] += to.share * mass[row + x];
    }
    __syncthreads();
    each_point([&](int state, int z, int x) {
        double fresh = 0;
        for (int k = 0; k < nz; k++)
            fresh = fma(own.work.solo.chain[k * nz + z], moved[k * nx + x], fresh);
        change += fabs(fresh - mass[state]);
    });
    return block_sum(change);
}

// Gives that change, or INFINITY if it has found no distribution.
__device__ __noinline__ double balance(const double *arrival, Lot *lot) {
    __shared__ Band band;
    const Solo &solo = own.work.solo;
    const int nz = own.work.shape.nz, nx = own.work.smooth.size[0];
    Reach *reach = (Reach *)room;
    double *panel = (double *)room + tasks_for(nx * sizeof(Reach), sizeof(double));
    each_point([&](int state, int, int) { lot[state] = lot_of(arrival[state]); });
    for (int x = threadIdx.x; x < nx; x += THREADS) {
        Reach own = {nx, 0, 0};
        for (const Lot *to = lot + x; to < lot + nz * nx; to += nx)
            own = {min(own.low, to->below + (to->share == 1)), max(own.high, to->below + (to->share > 0)), 0};
        reach[x] = own;
    }
    alone([&] { band = find_band(reach, ((double *)room + solo.room / sizeof(double) - panel) / nz); });
    if (!band.fits)
        return INFINITY;
    const Elimination job = {in_global(lot), reach, band, panel, in_global(solo.factors), nz};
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
        solo.mass[state] = panel[x * nz + z] / total;
        faint |= panel[x * nz + z] > 0 && solo.mass[state] < LEAST_SHARE;
    });
    return __syncthreads_or(faint) ? INFINITY : measure_balance(lot, solo.mass);
}
