#include "solver/rule.h"

/* The error if every d is taken to be `centre`. The factor is at least 2 so that the bound covers the policy too. */
static double bound_about(const Problem *problem, double low, double high, double centre, double magnitude) {
    double gain = 1 / (1 - problem->discount), shift = fabs(centre) * gain;
    double bound = fmax(high - centre, centre - low) * fmax(gain, 2) + problem->rounding * gain;
    double leak = problem->row_error * gain; /* rows that do not quite sum to 1 do not quite pass a constant on */
    bound += (shift + bound) * (leak < 0.5 ? 2 * leak : INFINITY);
    return bound + problem->noise * (magnitude + 2 * shift);
}

Verdict rule_judge(const Problem *problem, const double *tally) {
    double high = tally[TALLY_HIGH], low = -tally[TALLY_MINUS_LOW], magnitude = tally[TALLY_MAGNITUDE];
    double gap = 1 - problem->discount, centre = (low + high) / 2;
    if (high == -INFINITY) /* every state is doomed */
        return (Verdict){.done = true};
    double floor = bound_about(problem, centre, centre, centre, magnitude) + problem->noise * magnitude / gap;
    double span = fmax(quiet_span(tally), 0);
    Verdict verdict = {
        .shift = centre / gap, .bound = bound_about(problem, low, high, centre, magnitude), .quiet = span / (2 * gap)};
    verdict.floor = floor;
    verdict.done = verdict.bound <= problem->tol;
    verdict.span_goal = 2 * fmin(gap, 0.5) * (problem->tol - floor);
    if (verdict.done || floor < 0.9 * problem->tol)
        return verdict;
    /* The midpoint of noise in huge values would ruin the small ones. So W itself must arrive, each state to its own
     * rounding, and it is moved only by a shift on which all states agree. */
    double quiet_high = tally[TALLY_QUIET_HIGH], quiet_low = -tally[TALLY_MINUS_QUIET_LOW];
    double offset = (quiet_high + quiet_low) / 2, slack = gap * problem->tol / 20;
    double unsettled = fmax(quiet_high, -quiet_low);
    verdict.at_floor = true;
    verdict.in_noise = unsettled <= 30 * (problem->rounding + problem->noise * magnitude);
    verdict.done = unsettled <= slack;
    verdict.span_goal = slack;
    verdict.quiet = fmax(unsettled, 0) / gap;
    bool agreed = !verdict.done && fabs(offset) > 4 * span;
    verdict.recentre = verdict.shift = agreed ? offset / gap : 0;
    verdict.bound = bound_about(problem, low, high, agreed ? offset : 0, magnitude);
    return verdict;
}
