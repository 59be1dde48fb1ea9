/* Elimination a row at a time. Include this with NUMBER for a type, its FROM_DOUBLE, TO_WIDE, PLUS, TIMES and OVER,
 * IS_POSITIVE, and IS_TINY for numbers whose products might underflow. */
#include "solver/solve/monitor.h"

#include <string.h>

typedef struct {
    const BandedChain *chain;
    NUMBER *row;             /* the one in hand, by node */
    NUMBER **lower, **upper; /* for each node: its flows to earlier ones; where it goes next, the hubs last */
    NUMBER *leave;           /* the chance that it goes on to a later node before it returns */
    bool dropped;
} Factors;

static NUMBER take(Factors *factors, NUMBER x) {
    factors->dropped |= IS_POSITIVE(x) && IS_TINY(x);
    return IS_TINY(x) ? FROM_DOUBLE(0) : x;
}

static void add_multiple(NUMBER *restrict row, NUMBER factor, const NUMBER *restrict other, int32_t units) {
    for (; units--; row += ROW_UNIT, other += ROW_UNIT)
        for (int j = 0; j < ROW_UNIT; j++)
            row[j] = PLUS(row[j], TIMES(factor, other[j]));
}

/* Sends on whatever goes to an earlier node, as that node would. */
static void bypass_earlier(Factors *factors, int32_t i) {
    const Envelope *envelope = factors->chain->envelope;
    NUMBER *row = factors->row;
    for (int32_t k = envelope->first[i]; k < i; k++) {
        NUMBER flow = factors->lower[i][k - envelope->first[i]] = take(factors, row[k]);
        int32_t length = upper_length(envelope, k);
        if (!IS_POSITIVE(flow))
            continue;
        add_multiple(row + upper_from(k), flow, factors->upper[k], length / ROW_UNIT);
        for (int32_t hub = envelope->body; hub < envelope->nodes; hub++)
            row[hub] = PLUS(row[hub], TIMES(flow, factors->upper[k][length + hub - envelope->body]));
    }
}

/* Stores where the node goes, given that it leaves, and clears the row. */
static void store_later(Factors *factors, int32_t i) {
    const Envelope *envelope = factors->chain->envelope;
    const int32_t from[2] = {i + 1, i < envelope->body ? envelope->body : i + 1},
                  end[2] = {envelope->end[i], envelope->nodes},
                  origin[2] = {upper_from(i), envelope->body - upper_length(envelope, i)};
    NUMBER *row = factors->row, leave = FROM_DOUBLE(0);
    for (int part = 0; part < 2; part++)
        for (int32_t j = from[part]; j < end[part]; j++)
            leave = PLUS(leave, row[j]);
    factors->leave[i] = leave;
    for (int part = 0; part < 2; part++)
        for (int32_t j = from[part]; j < end[part]; j++) {
            if (IS_POSITIVE(row[j]))
                factors->upper[i][j - origin[part]] = take(factors, OVER(row[j], leave));
            row[j] = FROM_DOUBLE(0);
        }
    memset(row + envelope->first[i], 0, (size_t)(i + 1 - envelope->first[i]) * sizeof *row);
}

static void load_row(Factors *factors, int32_t i, double *given) {
    const BandedChain *chain = factors->chain;
    const Envelope *envelope = chain->envelope;
    const int32_t from[2] = {envelope->first[i], envelope->body}, end[2] = {envelope->end[i], envelope->nodes};
    chain->fill(chain->context, i, given);
    for (int part = 0; part < 2; part++)
        for (int32_t j = from[part]; j < end[part]; j++) {
            factors->row[j] = FROM_DOUBLE(given[j]);
            given[j] = 0;
        }
}

static Status factorise(Factors *factors, Arena *scratch) {
    const BandedChain *chain = factors->chain;
    const Envelope *envelope = chain->envelope;
    NUMBER *store;
    double *given;
    NEW(scratch, store, envelope->entries, chain->log);
    NEW(scratch, given, envelope->nodes, chain->log);
    NEW(scratch, factors->row, envelope->nodes + 2 * ROW_UNIT, chain->log);
    NEW(scratch, factors->leave, envelope->nodes, chain->log);
    NEW(scratch, factors->lower, envelope->nodes, chain->log); /* NOLINT(bugprone-sizeof-expression) */
    NEW(scratch, factors->upper, envelope->nodes, chain->log); /* NOLINT(bugprone-sizeof-expression) */
    int32_t rows_a_poll = (int32_t)fmin(1 + 2e7 * envelope->nodes / envelope->cost, INT32_MAX);
    for (int32_t i = 0; i < envelope->nodes; i++) {
        factors->lower[i] = store;
        factors->upper[i] = store += i - envelope->first[i];
        store += upper_length(envelope, i) + envelope->nodes - envelope->body;
        load_row(factors, i, given);
        bypass_earlier(factors, i);
        store_later(factors, i);
        if (i % rows_a_poll == rows_a_poll - 1)
            TRY(monitor_poll(chain->monitor));
    }
    return OK;
}

/* From the last node back, what flows into each from later ones balances what leaves it. A dropped number is a flow
 * below 1e-150 of the largest mass, so it is harmless if every node's own flow is far above that. */
static bool substitute(const Factors *factors, Wide *weight) {
    const Envelope *envelope = factors->chain->envelope;
    int64_t least_flow = 0, most_mass = 0; /* as scales */
    memset(weight, 0, (size_t)envelope->nodes * sizeof *weight);
    weight[envelope->nodes - 1] = wide_of(1);
    for (int32_t i = envelope->nodes - 1; i >= 0; i--) {
        if (i < envelope->nodes - 1 && !(IS_POSITIVE(factors->leave[i]) && weight[i].digits > 0))
            return false;
        least_flow = least(least_flow, weight[i].scale);
        if (i < envelope->nodes - 1)
            weight[i] = wide_over(weight[i], TO_WIDE(factors->leave[i]));
        most_mass = weight[i].scale > most_mass ? weight[i].scale : most_mass;
        const NUMBER *flow = factors->lower[i];
        for (int32_t k = envelope->first[i]; k < i; k++, flow++)
            if (IS_POSITIVE(*flow))
                weight[k] = wide_plus(weight[k], wide_times(weight[i], TO_WIDE(*flow)));
    }
    return !factors->dropped || least_flow == most_mass;
}

static Status eliminate_in_type(const BandedChain *chain, Arena *scratch, Wide *weight, bool *doubtful) {
    Factors factors = {.chain = chain};
    TRY(factorise(&factors, scratch));
    *doubtful = !substitute(&factors, weight);
    return OK;
}
