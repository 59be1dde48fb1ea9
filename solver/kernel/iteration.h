/* Modified policy iteration on one grid, as a rule that a back end asks what to run next. Steps guess cheaply; the one
 * that gives the bound is exact. */
#ifndef BELLMAN_ITERATION_H
#define BELLMAN_ITERATION_H

#include "solver/kernel/bound.h"

/* The routines of a script that follows this rule. */
enum {
    FINISHED = -1,
    OPEN,            /* gives the first W */
    APPLY_BELLMAN,   /* IMPROVE_POLICY, then MEASURE_STEP */
    IMPROVE_POLICY,  /* by the workspace's search */
    MEASURE_STEP,    /* W_NEXT from W, with the reductions of their difference */
    MARK_DOOM,       /* W_NEXT with its -inf becomes W */
    RECENTRE,        /* W += shift */
    EVALUATE_POLICY, /* STEPS_A_CHECK steps from W back to W, the last of them spanned */
    DAMP,            /* half a step */
    CARRY,           /* in place of OPEN, on each later rung of rungs.h */
    CLOSE,           /* after the last: V and its sums */
    ROUTINES
};

enum { MOST_VERIFICATIONS = 8, PATIENCE = 12, DESPAIR = 2000, MOST_RECORDED = 64, MOST_RUNGS = 16 };
/* Of the states that are verified on a flat objective. The first is a gap of divide and conquer at any branching. */
enum { APART = 64, FEWEST_APART = 16 };

/* By how much the residual is cut: on the coarsest grid, on each later coarse one, by the policy evaluation of one
 * step at most and at least, and how many times more where each step pays for an exact search. */
#define FIRST_RUNG_GAIN 500.0
#define RUNG_GAIN 25.0
#define MOST_EVALUATION_GAIN 4.0
#define LEAST_EVALUATION_GAIN 2.5
#define EXACT_STEP_GAIN 10.0
#define CALM_RISE 1.5 /* in the span, by a step whose policy has all but settled */

/* What the routine that is running will have done. */
typedef enum {
    MOVED,
    RECENTRED,
    DAMPED,
    EVALUATED,
    CLIMBED,
    RESCUED,
    SEARCHED,
    RECLIMBED,
    VERIFIED,
    MARGINED,
    PROVED
} Phase;

/* Policy evaluation between two steps. */
typedef struct {
    double span, goal; /* of the last change in W; at which it stops */
    int32_t checks;    /* left */
    bool damped;       /* it is to take half a step, or has before this check */
} PolicyEvaluation;

/* Set the members down to `unattended`, leave the rest zero, and call ladder_start_rung. */
typedef struct {
    double most_tol, most_scale, row_error;
    bool scaled;       /* the tolerance is most_tol times the scale of the values, or most_scale if that is less */
    int64_t max_steps; /* 0 for no cap */
    int32_t exact;     /* the search that is sure to find the best action */
    int32_t rungs;     /* finer grids that are still to come */
    uint8_t axis[MOST_RUNGS]; /* that each of those refines, from the finest down */
    bool textbook;
    bool chained;    /* the proof allows SEARCH_VERIFY, if the reward is exact enough */
    bool unattended; /* a new grid needs nothing from the host, so a back end may go on to it */

    /* From here to `recorded`, each rung starts from zeros. */
    bool guessing, verifiable;
    bool final, first_rung, has_policy;

    bool died;    /* in this step: so the set of doomed states is not yet known, and nothing is bounded */
    bool tracked; /* some step has given a residual */
    int32_t phase;
    int32_t method;  /* the search that gave the present policy */
    int32_t passes;  /* of verification, so far */
    int32_t refuted; /* guesses that proved wrong */
    int64_t steps, stalled;
    Verdict verdict;
    PolicyEvaluation evaluation;
    double tol, scale, magnitude, span;
    double boldness; /* what multiplies the gain of policy evaluation */
    double enough;   /* where a coarse grid may stop */
    double prove_at; /* a guess this good is worth an exact search */
    double first_remaining, best_remaining, last_remaining, hoped;

    int32_t recorded; /* steps whose bounds are kept, with the rungs that were to come; the caller may empty them */
    uint8_t rungs_then[MOST_RECORDED];
    double bound[MOST_RECORDED];
} Iteration;

/* Simple rewards that a whole search evaluates, roughly. */
SHARED double search_work(const Workspace *work, int method) {
    int32_t n = work->shape.size[STATE + work->search.axis];
    double actions = action_count(&work->shape);
    double each = method == SEARCH_DIVIDE                             ? actions / n * (halvings(n) + 3) * 4
                  : method == SEARCH_CLIMB || method == SEARCH_VERIFY ? 16
                                                                      : actions;
    return (double)state_count(&work->shape) * each * work->search.cost;
}

SHARED void iteration_judge(Iteration *it, Workspace *work, const double *reduced) {
    it->magnitude = fmax(reduced[REDUCED_MAGNITUDE], 0.0);
    it->span = span_above_rounding(reduced);
    it->died = reduced[REDUCED_DIED] > 0;
    double drift = (reduced[REDUCED_HIGH] - reduced[REDUCED_MINUS_LOW]) / 2 * work->modulus / (1 - work->modulus);
    double top = reduced[REDUCED_TOP], bottom = -reduced[REDUCED_MINUS_BOTTOM];
    bool valued = top >= bottom, agreed = it->span <= fabs(reduced[REDUCED_HIGH]); /* on where W is heading */
    it->scale = valued ? value_scale(bottom + (agreed ? drift : 0), top + (agreed ? drift : 0)) : INFINITY;
    it->tol = it->most_tol * (it->scaled ? fmin(it->scale, it->most_scale) : 1);
    if (valued)
        work->search.huge = huge_objective(bottom, top, it->most_tol);
    Problem problem = {work->modulus, it->tol, step_rounding(work, it->method, it->magnitude), work->noise,
                       it->row_error};
    it->verdict = it->died ? verdict_of(INFINITY, false) : judge_step(&problem, reduced);
}

/* The residual may rise for as long as good news takes to travel across the states, so only one that is mere noise
 * is given up on soon. Floats always end in noise; doubles rarely do, and can be given longer. */
SHARED bool is_stuck(const Iteration *it, const Workspace *work) {
    double periods = 1 / (1 - work->modulus), patience = work->single ? PATIENCE : 10 * PATIENCE;
    return (double)it->stalled >
           (it->verdict.in_noise ? patience + (it->textbook ? 2 * periods : 0) : DESPAIR + 20 * periods);
}

SHARED bool is_finished(const Iteration *it, const Workspace *work) {
    return it->verdict.done || is_stuck(it, work) || (!it->final && it->verdict.remaining <= it->enough);
}

SHARED bool is_last_step(const Iteration *it) { return it->final && it->steps + 1 == it->max_steps; }

/* The first residual on a grid is mostly the last grid's discretisation error, which tells the size of its own. */
SHARED void track(Iteration *it, const Workspace *work) {
    double remaining = it->verdict.remaining;
    if (!it->tracked) {
        it->tracked = true;
        it->first_remaining = remaining;
        it->best_remaining = it->last_remaining = INFINITY;
        it->enough = it->final ? 0 : fmax(remaining / (it->first_rung ? FIRST_RUNG_GAIN : RUNG_GAIN), it->tol / 2);
    }
    if (!it->final && work->single) /* floats resolve nothing finer */
        it->enough = fmax(it->enough, it->verdict.floor);
    it->stalled = remaining < it->best_remaining ? 0 : it->stalled + 1;
    it->best_remaining = fmin(it->best_remaining, remaining);
}

SHARED int go_on(Iteration *it, int routine, Phase phase) {
    it->phase = phase;
    return routine;
}

SHARED int apply_bellman(Iteration *it, Workspace *work, int method, Phase phase) {
    work->search.method = it->method = method;
    work->search.apart = work->search.margins = 0;
    return go_on(it, APPLY_BELLMAN, phase);
}

SHARED int begin_step(Iteration *it, Workspace *work) {
    bool guess = it->guessing && it->has_policy;
    it->has_policy = true;
    return guess ? apply_bellman(it, work, SEARCH_CLIMB, CLIMBED) : apply_bellman(it, work, it->exact, SEARCHED);
}

SHARED bool takes_more_steps(PolicyEvaluation *evaluation) {
    return evaluation->checks-- > 0 && evaluation->span > evaluation->goal;
}

SHARED int evaluate_policy(Iteration *it, Workspace *work) {
    return takes_more_steps(&it->evaluation) ? go_on(it, EVALUATE_POLICY, EVALUATED) : begin_step(it, work);
}

/* Under a policy that goes round a cycle, W swings, and the swing dies only by discounting. Rounding then keeps it up
 * for ever. Half a step stills it. If even that gains nothing, what is left is rounding. */
SHARED bool wants_damping(PolicyEvaluation *evaluation, double modulus, double span) {
    double square = modulus * modulus, ratio = span / evaluation->span;
    evaluation->checks = evaluation->damped && ratio >= 1 ? 0 : evaluation->checks;
    evaluation->span = span;
    return evaluation->damped = ratio > fmax(0.98, square * square * square * square);
}

/* If the last step gained little, the policy is still moving, and its value is not worth knowing well. One that hardly
 * unsettles the last evaluation is worth knowing ever better. */
SHARED void plan_evaluation(Iteration *it, const Workspace *work) {
    double gap = 1 - work->modulus, ratio = it->verdict.remaining / it->last_remaining;
    double forcing = fmin(fmax(ratio * ratio, 1 / MOST_EVALUATION_GAIN), 1 / LEAST_EVALUATION_GAIN);
    it->boldness = it->span < CALM_RISE * it->evaluation.span ? 2 * it->boldness : 1;
    forcing /= it->boldness * (it->guessing ? 1 : EXACT_STEP_GAIN);
    it->last_remaining = it->verdict.remaining;
    it->evaluation.goal = fmax(it->span * forcing, fmax(it->verdict.span_goal, 2 * gap * it->enough) / 1.5);
    it->evaluation.span = it->span, it->evaluation.damped = false;
    it->evaluation.checks = it->textbook ? 0 : (int32_t)(fmin(4 / gap + 16, 4096.0) / STEPS_A_CHECK);
}

SHARED int end_step(Iteration *it, Workspace *work) {
    bool last = is_last_step(it);
    it->steps++;
    it->rungs_then[it->recorded] = (uint8_t)it->rungs;
    it->bound[it->recorded++] = it->verdict.bound;
    if (last || (is_finished(it, work) && !(it->final && it->method == SEARCH_CLIMB)))
        return FINISHED;
    if (it->died) {
        work->doomed = true;
        return go_on(it, MARK_DOOM, MOVED);
    }
    plan_evaluation(it, work);
    workspace_swap(work);
    work->shift = it->verdict.recentre * work->modulus;
    if (work->shift != 0)
        return go_on(it, RECENTRE, RECENTRED);
    return it->textbook && it->stalled > PATIENCE ? go_on(it, DAMP, DAMPED) : evaluate_policy(it, work);
}

/* Margins are read from the stored rewards, which must be whole. */
SHARED bool may_verify_apart(const Workspace *work) {
    return work->shape.size[STATE + work->search.axis] > FEWEST_APART * APART && !work->single && !looks_ahead(work);
}

/* Makes a guessed step exact. Verifying chains comparisons from state to state, so it is trusted only where the
 * objective's curvature stands clear of rounding. Where it is flat, it may yet do so between states further apart. */
SHARED int prove(Iteration *it, Workspace *work, bool flat) {
    if (flat && may_verify_apart(work))
        work->search.apart = APART;
    if (!it->verifiable || (flat && !work->search.apart) || it->passes == MOST_VERIFICATIONS)
        return apply_bellman(it, work, it->exact, PROVED);
    work->search.method = SEARCH_VERIFY;
    it->passes++;
    return go_on(it, IMPROVE_POLICY, VERIFIED);
}

/* The verified states bound those between. Each margin that is not clear may lose as much to rounding as a level of
 * divide and conquer, so there may be as many as the levels that are spared. */
SHARED int prove_between(Iteration *it, Workspace *work, const double *reduced) {
    if (it->phase == VERIFIED) {
        work->search.margins = true;
        return go_on(it, IMPROVE_POLICY, MARGINED);
    }
    const int spared = halvings(work->shape.size[STATE + work->search.axis] / APART) - 1;
    const int32_t apart = reduced[REDUCED_FLAT] > 0 || reduced[REDUCED_LOST] >= spared ? 0 : APART;
    const int routine = apply_bellman(it, work, SEARCH_DIVIDE, PROVED);
    work->search.apart = apart;
    return routine;
}

/* A coarse grid needs no proof, but a state stuck on a lesser peak would leave a dent in every finer one. */
SHARED bool wants_proof(const Iteration *it, const Workspace *work) {
    bool near = is_finished(it, work) || it->verdict.remaining <= it->prove_at;
    return it->method == SEARCH_CLIMB && !it->died && (is_last_step(it) || (near && (it->final || it->steps)));
}

/* Guesses that the proof has shown up are trusted less. */
SHARED void review_guesses(Iteration *it, const Workspace *work) {
    bool stuck = is_stuck(it, work);
    if (it->verdict.remaining > 2 * it->hoped &&
        (!is_finished(it, work) || (stuck && it->final && !it->verdict.done))) {
        it->prove_at = it->verdict.remaining / 1000;
        it->best_remaining = INFINITY; /* it was the guesses that stalled, not the iteration */
        it->stalled = 0;
        it->refuted += it->verifiable || it->verdict.at_floor || stuck;
        it->guessing = it->refuted < (it->verifiable ? 2 : PATIENCE);
    }
}

/* Searches again where climbs found nothing feasible, or everywhere if that is quicker. */
SHARED int rescue(Iteration *it, Workspace *work, double lost) {
    double share = lost / (double)state_count(&work->shape);
    if (share * search_work(work, SEARCH_ALL) > search_work(work, it->exact) / 2)
        return apply_bellman(it, work, it->exact, SEARCHED);
    work->search.method = SEARCH_LOST;
    work->search.lost = lost;
    return go_on(it, APPLY_BELLMAN, RESCUED);
}

/* A GPU has a kernel that follows this rule only as far as its first search. */
#ifndef BARE
enum { BARE = false };
#endif

/* The routine to run after the one that gave these reductions. */
SHARED int iteration_next(Iteration *it, Workspace *work, const double *reduced) {
    if (BARE || it->phase == MOVED)
        return begin_step(it, work);
    if (it->phase == EVALUATED && wants_damping(&it->evaluation, work->modulus, span_above_rounding(reduced)))
        return go_on(it, DAMP, DAMPED);
    if (it->phase == EVALUATED || it->phase == DAMPED || it->phase == RECENTRED)
        return evaluate_policy(it, work);
    if (it->phase == CLIMBED && reduced[REDUCED_LOST] > 0)
        return rescue(it, work, reduced[REDUCED_LOST]);
    if (it->phase == VERIFIED && reduced[REDUCED_CHANGED] > 0 && !work->search.apart) {
        work->search.method = SEARCH_CLIMB;
        return go_on(it, IMPROVE_POLICY, RECLIMBED);
    }
    if (it->phase == RECLIMBED || (it->phase == VERIFIED && reduced[REDUCED_CHANGED] > 0))
        return prove(it, work, reduced[REDUCED_FLAT] > 0);
    if (it->phase == MARGINED || (it->phase == VERIFIED && work->search.apart))
        return prove_between(it, work, reduced);
    if (it->phase == VERIFIED) {
        it->method = SEARCH_VERIFY;
        if (it->passes > 1)
            return go_on(it, MEASURE_STEP, PROVED);
    } else {
        iteration_judge(it, work, reduced);
    }
    if (it->phase == PROVED)
        review_guesses(it, work);
    else if (it->phase != VERIFIED && !it->died)
        track(it, work);
    if (!wants_proof(it, work))
        return end_step(it, work);
    it->hoped = it->verdict.remaining;
    it->passes = 0;
    return prove(it, work, it->phase == RESCUED || reduced[REDUCED_FLAT] > 0);
}

#endif
