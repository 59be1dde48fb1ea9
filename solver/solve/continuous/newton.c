#include "solver/solve/continuous/newton.h"

#include "solver/solve/continuous/linearised.h"

#include <string.h>

enum { MOST_SWEEPS = 40, MOST_SETBACKS = 3, MOST_SHORTENED = 30 };
static const double POLICY_STANDS = 1e-5; /* of the values' spread: a residual at which it is not taken anew */
/* Sweeps end once they move V by a share of the residual: while the policy moves, and after that. Or by a multiple of
 * the goal. */
static const double ROUGHLY_SWEPT = 0.1, SWEPT = 2e-2, NEAR_GOAL = 3;

typedef struct {
    Settling *job;
    int planes;
    int64_t numbers;
    Linearised map;
    double *residual, *change, *earlier; /* the last: the change a sweep before */
    double set_at;                       /* the size of the residual when the map took its policy */
} Newton;

bool newton_suits(const Settling *job) {
    return backend_is_host(job->engine->backend) && !job->plain && !job->engine->options.max_iterations &&
           linearised_suits(&job->stepper, job->now.mesh);
}

/* Leaves the last step's residual, in the slopes too. The back end still holds the V that it was taken from. */
static Status take_steps(Newton *newton, int steps) {
    Settling *job = newton->job;
    for (int step = 0; step < steps && (!step || (job->residual > settling_goal(job) && !job->died)); step++)
        TRY(settling_step(job, STEP_ROUGH));
    const double *before = workspace_array(&job->stepper.work, ARRAY_VALUE);
    for (int64_t i = 0; i < newton->numbers; i++)
        newton->residual[i] = job->now.value[i] - before[i];
    return OK;
}

/* Moves soon shrink at one rate, so what the sweeps leave undone is summed from the last. */
static void find_change(Newton *newton, double enough) {
    double move = INFINITY, before = INFINITY;
    linearised_start(&newton->map, newton->change);
    for (int sweep = 1, last = false; !last; sweep++) {
        if ((last = !(move > enough) || sweep == MOST_SWEEPS))
            memcpy(newton->earlier, newton->change, (size_t)newton->numbers * sizeof(double));
        before = move, move = linearised_sweep(&newton->map, newton->residual, newton->change);
    }
    double rate = move / before, tail = rate < newton->job->rate ? rate / (1 - rate) : 0;
    for (int64_t i = 0; i < newton->numbers; i++) /* the step has added the residual */
        newton->change[i] += tail * (newton->change[i] - newton->earlier[i]) - newton->residual[i];
}

/* How much of the change can be risked. */
static double safe_share(const Newton *newton) {
    double excess = 1;
    for (int64_t i = 0; i < newton->numbers; i += newton->planes)
        for (int p = 0; p < newton->planes; p++) {
            if (!isfinite(newton->change[i + p]))
                return 0;
            excess = larger(p ? excess_of(newton->change[i + p], newton->job->now.value[i + p]) : 0, excess);
        }
    return 1 / excess;
}

static Status correct(Newton *newton, bool *shortened) {
    Settling *job = newton->job;
    bool moves = job->residual > POLICY_MOVES * job->spread;
    if (newton->set_at > POLICY_STANDS * job->spread) {
        TRY(linearised_set(&newton->map, &job->now));
        newton->set_at = job->residual;
    }
    find_change(newton, fmax((moves ? ROUGHLY_SWEPT : SWEPT) * job->residual, NEAR_GOAL * settling_goal(job)));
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
static Status take_turns(Newton *newton) {
    Settling *job = newton->job;
    double least = INFINITY;
    bool far = false;
    int steps = !job->stepped || job->residual > POLICY_MOVES * job->spread;
    for (int fruitless = 0; job->setbacks < MOST_SETBACKS; steps = STEPS_A_TURN << job->setbacks) {
        TRY(take_steps(newton, steps));
        bool broken = job->died || job->diverged, shortened;
        if (broken ? least == INFINITY : job->residual <= settling_goal(job))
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

static Status run(Newton *newton) {
    Settling *job = newton->job;
    TRY(linearised_open(&newton->map, &job->stepper, job->now.mesh));
    NEW(&newton->map.arena, newton->residual, newton->numbers, job->engine->log);
    NEW(&newton->map.arena, newton->change, newton->numbers, job->engine->log);
    NEW(&newton->map.arena, newton->earlier, newton->numbers, job->engine->log);
    return take_turns(newton);
}

Status newton_iterate(Settling *job) {
    if (!newton_suits(job) || job->setbacks == MOST_SETBACKS ||
        (snapshot_has_doom(&job->now) && !settling_bears_doom(job)))
        return OK;
    int planes = 1 + job->stepper.rank.axes;
    Newton newton = {job, planes, job->now.states * planes, .set_at = INFINITY};
    Status status = run(&newton);
    arena_free(&newton.map.arena);
    return status;
}
