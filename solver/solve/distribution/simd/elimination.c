/* Elimination in doubles. */
#include "solver/base/gather.h"
#include "solver/solve/distribution/halves.h"

#define NUMBER double
#define VECTOR Doubles
#define FROM_DOUBLE(x) ((double)(x))
#define TO_WIDE wide_of
#define FROM_WIDE(x) ((x).scale == 0 ? (x).digits : (x).scale == -1 ? (x).digits * 0x1p-256 : 0)
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define INVERSE(x) (1 / (x))
#define IS_POSITIVE(x) ((x) > 0)
#define IS_SKIPPED(x) false
#define IS_TINY(x) ((x) < 1e-150)
#define IS_HUGE(x) (!((x) < 1e150))

static inline bool drop_tiny(Doubles *x, int count, bool *dropped) {
    Masks kept = {0}, lost = {0};
    for (int i = 0; i < count; i++) {
        Masks keeps = ~IS_TINY(x[i]) & (Masks)x[i];
        kept |= keeps, lost |= keeps ^ (Masks)x[i];
        x[i] = (Doubles)keeps;
    }
    *dropped |= any_lane(lost != 0);
    return any_lane(kept != 0);
}

#include "solver/solve/distribution/elimination.inc"

typedef struct {
    Factors factors[2];
    const Halves *halves;
    Wide *weight[2];
    int64_t round, rounds;
    bool sound[2];
} Junction;

static void factorise_half(void *context, int64_t h, int worker) {
    Junction *job = context;
    (void)worker;
    job->sound[h] = factorise(&job->factors[h], job->round, job->rounds);
}

static void substitute_half(void *context, int64_t h, int worker) {
    Junction *job = context;
    (void)worker;
    job->sound[h] = substitute(&job->factors[h], job->weight[h]);
}

static void fill_middle(const void *context, int32_t node, double *row, int64_t step) {
    const Junction *job = context;
    for (int h = 0; h < 2; h++) {
        const Half *half = &job->halves->half[h];
        const int32_t cut = job->halves->half[0].outer, from = mirrored(half, cut + node) + half->envelope.padding;
        for (int32_t j = 0; j < job->halves->middle.nodes; j++) {
            const int32_t to = mirrored(half, cut + j) + half->envelope.padding;
            row[step * j] += tile_at(&job->factors[h], from / TILE, to / TILE)->row[from % TILE].at[to % TILE];
        }
    }
}

static Status meet(const Halves *halves, Arena *scratch, Wide *weight, bool *sound) {
    const BandedChain *whole = halves->half[0].whole;
    const Half *upper = &halves->half[1];
    Junction job = {.halves = halves, .weight = {weight}, .rounds = rounds_of(whole->envelope)};
    NEW_ROOM(scratch, job.weight[1], upper->envelope.nodes, whole->log);
    for (int h = 0; h < 2; h++) {
        const Half *half = &halves->half[h];
        job.factors[h] = (Factors){&half->chain, .stop = (half->envelope.padding + half->outer) / TILE};
        TRY(open_factors(&job.factors[h], scratch));
    }
    for (*sound = true; job.round < job.rounds && *sound; job.round++) {
        pool_for(whole->pool, 2, factorise_half, &job);
        *sound = job.sound[0] && job.sound[1];
        TRY(monitor_poll(whole->monitor));
    }
    Factors middle = {.chain = &(BandedChain){&halves->middle, fill_middle, &job, whole->monitor, .log = whole->log}};
    if (*sound)
        TRY(solve_whole(&middle, scratch, weight + halves->half[0].outer, sound));
    if (!*sound)
        return OK;
    for (int32_t node = upper->outer; node < upper->envelope.nodes; node++)
        job.weight[1][node] = weight[mirrored(upper, node)];
    pool_for(whole->pool, 2, substitute_half, &job);
    for (const Factors *own = job.factors; own < job.factors + 2; own++) {
        middle.dropped |= own->dropped;
        middle.least_flow = least(middle.least_flow, own->least_flow);
        middle.most_mass = greatest(middle.most_mass, own->most_mass);
    }
    *sound = job.sound[0] && job.sound[1] && drops_are_harmless(&middle);
    for (int32_t node = 0; node < upper->outer && *sound; node++)
        weight[mirrored(upper, node)] = job.weight[1][node];
    return OK;
}

const EliminationLoops SIMD(ELIMINATION_LOOPS) = {eliminate_in_type, meet};
