#include "solver/solve/continuous/newton.h"

#include "solver/solve/continuous/linearised.h"

#include <string.h>

enum { STEPS_A_TURN = 3, SWEEPS = 8, FRUITLESS_TURNS = 3, MOST_SETBACKS = 3, MOST_SHORTENED = 30 };
/* The shares of itself by which a correction may take a slope toward 0, and away. Beyond them it makes dents. */
static const double MOST_FALL = 0.5, MOST_RISE = 3;
/* The policy is taken anew while the residual is this large beside the values' spread, and then after each such gain.
 */
static const double POLICY_MOVES = 1e-3, POLICY_GAIN = 1e-2;

typedef struct {
    Settling *job;
    int planes;
    int64_t numbers;
    Linearised map;
    double *residual, *change;
    double set_at; /* the size of the residual when the map took its policy */
} Newton;

bool newton_suits(const Settling *job) {
    return backend_is_host(job->engine->backend) && !job->plain && !job->engine->options.max_iterations &&
           linearised_suits(&job->stepper, job->now.mesh);
}

/* Leaves the last step's residual, in the slopes too. */
static Status take_steps(Newton *newton, int steps, double goal) {
    Settling *job = newton->job;
    do {
        memcpy(newton->residual, job->now.value, (size_t)newton->numbers * sizeof(double));
        TRY(settling_step(job, STEP_ROUGH));
    } while (--steps && job->residual > goal && !job->died);
    for (int64_t i = 0; i < newton->numbers; i++)
        newton->residual[i] = job->now.value[i] - newton->residual[i];
    return OK;
}

/* What the sweeps leave undone is mostly a constant, whose series is summed from one state's last two moves. */
static void find_change(Newton *newton) {
    const Linearised *map = &newton->map;
    const double *middle = newton->change + ((int64_t)(map->nz / 2) * map->nx + map->nx / 2) * newton->planes;
    double move = 0, rate = 0;
    memcpy(newton->change, newton->residual, (size_t)newton->numbers * sizeof(double));
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        double before = *middle;
        linearised_sweep(map, newton->residual, newton->change);
        rate = (*middle - before) / move;
        move = *middle - before;
    }
    for (int64_t i = 0; i < newton->numbers; i++)
        newton->change[i] -= newton->residual[i]; /* which the step has added */
    for (int64_t i = 0; i < newton->numbers && rate > 0 && rate < newton->job->rate; i += newton->planes)
        newton->change[i] += move * rate / (1 - rate);
}

/* How much of the change can be risked. */
static double safe_share(const Newton *newton) {
    double excess = 1;
    for (int64_t i = 0; i < newton->numbers; i += newton->planes)
        for (int p = 0; p < newton->planes; p++) {
            if (!isfinite(newton->change[i + p]))
                return 0;
            double share = p ? newton->change[i + p] / newton->job->now.value[i + p] : 0;
            excess = larger(share < 0 ? -share / MOST_FALL : share / MOST_RISE, excess);
        }
    return 1 / excess;
}

static Status correct(Newton *newton, bool *shortened) {
    Settling *job = newton->job;
    if (job->residual < POLICY_GAIN * newton->set_at || job->residual > POLICY_MOVES * job->spread) {
        TRY(linearised_set(&newton->map, &job->now));
        newton->set_at = job->residual;
    }
    find_change(newton);
    double share = safe_share(newton);
    for (int64_t i = 0; i < newton->numbers && share > 0; i++)
        job->now.value[i] += share * newton->change[i];
    *shortened = share < 1;
    return OK;
}

/* To the V of the least residual, which is the spare one. Twice as many steps then follow each correction. */
static void go_back(Newton *newton, double residual) {
    Settling *job = newton->job;
    settling_swap(job);
    job->residual = job->stepper.residual = residual;
    job->died = job->diverged = false;
    job->setbacks++;
    settling_measure(job);
    newton->set_at = INFINITY;
}

/* While corrections are shortened V is still far off, and the residual may well grow with it. */
static Status take_turns(Newton *newton, double goal) {
    Settling *job = newton->job;
    double least = INFINITY;
    bool far = false;
    for (int steps = 1, fruitless = 0; job->setbacks < MOST_SETBACKS; steps = STEPS_A_TURN << job->setbacks) {
        TRY(take_steps(newton, steps, goal));
        bool broken = job->died || job->diverged, shortened;
        if (broken ? least == INFINITY : job->residual <= goal)
            return OK;
        bool wild = broken || job->residual > (far ? 1e3 : 10) * least;
        fruitless = !wild && (far || job->residual < 0.7 * least) ? 0 : fruitless + 1;
        if (wild || fruitless == FRUITLESS_TURNS) {
            go_back(newton, least);
            least = INFINITY, fruitless = 0, far = false;
            continue;
        }
        if (!fruitless) {
            least = job->residual;
            TRY(snapshot_copy(&job->spare, job->now.mesh, job->stepper.rank, &job->now));
        }
        TRY(correct(newton, &shortened));
        far = shortened && job->shortened++ < MOST_SHORTENED;
    }
    return OK;
}

static Status run(Newton *newton, double goal) {
    Settling *job = newton->job;
    TRY(linearised_open(&newton->map, &job->stepper, job->now.mesh));
    NEW(&newton->map.arena, newton->residual, newton->numbers, job->engine->log);
    NEW(&newton->map.arena, newton->change, newton->numbers, job->engine->log);
    return take_turns(newton, goal);
}

Status newton_iterate(Settling *job, double goal) {
    if (!newton_suits(job) || job->setbacks == MOST_SETBACKS || snapshot_has_doom(&job->now))
        return OK;
    int planes = 1 + job->stepper.rank.axes;
    Newton newton = {job, planes, job->now.states * planes, .set_at = INFINITY};
    Status status = run(&newton, goal);
    arena_free(&newton.map.arena);
    return status;
}
