/* A shock's description, made into nodes and a transition matrix. */
#include "solver/base/host.h"
#include "solver/model/decimal.h"
#include "solver/model/markov.h"
#include "solver/model/ranges.h"

#include <string.h>

static const double ROW_REFUSED = 2e-3, ROUNDED_ROW_REFUSED = 0.05, ROW_WARNED = 1e-10;

static Status allocate(Instance *instance, int s, double n, double **nodes) {
    instance->points[SHOCK + s] = instance->model->shock[s].integrated ? 1 : n;
    TRY(host_require(5 * n * n * sizeof(double), "a shock's transition matrix", instance->log));
    instance->chain[s].nodes = (int64_t)n;
    NEW(&instance->arena, *nodes, n, instance->log);
    NEW(&instance->arena, instance->chain[s].transition, n * n, instance->log);
    instance->chain[s].first = instance->chain[s].transition;
    return OK;
}

static bool columns_sum_to_one(int64_t n, const double *p) {
    for (int64_t j = 0; j < n; j++) {
        double sum = 0;
        for (int64_t i = 0; i < n; i++)
            sum += p[i * n + j];
        if (!(fabs(sum - 1) <= ROW_REFUSED))
            return false;
    }
    return true;
}

/* A matrix whose columns sum to 1 has been transposed, not rounded. */
static bool was_rounded(const List *list, int64_t n, const double *p, int64_t i, double sum) {
    for (int64_t j = 0; j < n && list->node; j++)
        if (list->node[i * n + j] != NO_NODE)
            return false;
    double allowed = fmin(rounding_of_row(p + i * n, n, sum > 1 ? 1 : -1), ROUNDED_ROW_REFUSED);
    return fabs(sum - 1) <= allowed * (1 + 1e-9) && (list->count == n || !columns_sum_to_one(n, p));
}

static bool row_is_probabilities(Instance *instance, const List *list, int64_t n, const double *p, int64_t i) {
    double sum = 0;
    for (int64_t j = 0; j < n; j++) {
        if (p[i * n + j] < 0) {
            instance_error(instance, list->path,
                           "row %lld, entry %lld (counting from 1) is %s: a probability cannot be negative",
                           (long long)i + 1, (long long)j + 1, word_number(p[i * n + j]).s);
            return false;
        }
        sum += p[i * n + j];
    }
    if (fabs(sum - 1) <= ROW_REFUSED * (1 + 1e-9) || was_rounded(list, n, p, i, sum))
        return true;
    const char *hint =
        fabs(sum - 1) <= ROUNDED_ROW_REFUSED ? "; rounding to the digits written does not explain that" : "";
    if (list->count == n) {
        instance_error(instance, list->path, "must sum to 1, but the sum is %.12g%s", sum, hint);
        return false;
    }
    if (columns_sum_to_one(n, p))
        hint = "; the columns sum to 1, so transpose it: each row is today's state";
    instance_error(instance, list->path, "row %lld (counting from 1) sums to %.12g, not 1%s", (long long)i + 1, sum,
                   hint);
    return false;
}

/* Reads as many rows as the list has. It warns of rescaling unless `warned` is set, and then sets it. */
static bool read_rows(Instance *instance, const List *list, int64_t n, double *p, bool *warned) {
    if (!range_read_list(instance, list, p))
        return false;
    int64_t rows = list->count / n, worst = 0, wrong = 0;
    for (int64_t i = 0; i < rows && wrong < 5; i++)
        wrong += !row_is_probabilities(instance, list, n, p, i);
    double worst_sum = 1;
    for (int64_t i = 0; i < rows && !wrong; i++) {
        double sum = markov_normalise(n, p + i * n);
        if (fabs(sum - 1) > fabs(worst_sum - 1))
            worst = i, worst_sum = sum;
    }
    if (fabs(worst_sum - 1) > ROW_WARNED && !*warned)
        log_warning(instance->log, "%s: row %lld (counting from 1) sums to %.12g; rows were rescaled to sum to 1",
                    list->path, (long long)worst + 1, worst_sum);
    *warned |= fabs(worst_sum - 1) > ROW_WARNED;
    return !wrong;
}

/* The matrix of the instance's period. */
static Status read_matrix(Instance *instance, int s, double *p) {
    const Shock *shock = &instance->model->shock[s];
    Chain *chain = &instance->chain[s];
    List list = shock->transition.count ? shock->transition : shock->weights;
    int64_t n = chain->nodes;
    if (chain->ages && !(list.path = arena_printf(&instance->arena, "%s at t = %d", list.path, instance->period)))
        return OUT_OF_MEMORY(instance->log);
    if (!n || (list.count != n && list.count != n * n) || !read_rows(instance, &list, n, p, &chain->warned))
        return BAD_INPUT;
    for (int64_t i = list.count / n; i < n; i++)
        memcpy(p + i * n, p, (size_t)n * sizeof *p);
    return OK;
}

static Status build_explicit(Instance *instance, int s, double **nodes) {
    const Shock *shock = &instance->model->shock[s];
    int64_t n = shock->values.count;
    TRY(allocate(instance, s, (double)n, nodes));
    bool sound = range_read_list(instance, &shock->values, *nodes);
    instance->chain[s].ages = shock_ages(instance->model, s);
    TRY(read_matrix(instance, s, instance->chain[s].transition));
    return sound ? OK : BAD_INPUT;
}

static void warn_if_absorbing(Instance *instance, int s, int64_t n) {
    const double *p = instance->chain[s].transition;
    double least = 1;
    for (int64_t i = 0; i < n; i++) {
        double leave = 0;
        for (int64_t j = 0; j < n; j++)
            leave += j == i ? 0 : p[i * n + j];
        least = fmin(least, leave);
    }
    if (n > 1 && least < 1e-4)
        log_warning(instance->log,
                    "shock %s: a node of Tauchen's chain all but absorbs (it is left with probability %.2g); "
                    "use \"rouwenhorst\" or more nodes for so persistent a process",
                    instance->model->shock[s].name, least);
}

static Status build_autoregression(Instance *instance, int s, double **nodes) {
    const Shock *shock = &instance->model->shock[s];
    bool has_sd = field_given(shock->sd), has_mean = field_given(shock->mean);
    double n, rho, spread, centre, width;
    bool sound = range_read(instance, shock->n, A_COUNT, &n);
    sound &= range_read(instance, shock->rho, (Range){-1, 1, true, true, false}, &rho);
    sound &= range_read(instance, has_sd ? shock->sd : shock->sigma, NOT_NEGATIVE, &spread);
    sound &= range_read_or(instance, has_mean ? shock->mean : shock->mu, ANY_NUMBER, 0, &centre);
    sound &= range_read_or(instance, shock->width, POSITIVE, 3, &width);
    if (!sound)
        return BAD_INPUT;
    TRY(allocate(instance, s, n, nodes));
    if (shock->process == PROCESS_TAUCHEN) {
        markov_tauchen((int64_t)n, rho, width, *nodes, instance->chain[s].transition);
        warn_if_absorbing(instance, s, (int64_t)n);
    } else {
        TRY(markov_rouwenhorst((int64_t)n, rho, *nodes, instance->chain[s].transition, instance->log));
    }
    double sd = has_sd ? spread : spread / sqrt(1 - rho * rho), mean = has_mean ? centre : centre / (1 - rho);
    for (int64_t i = 0; i < (int64_t)n; i++)
        (*nodes)[i] = mean + sd * (*nodes)[i];
    return OK;
}

static Status build_normal(Instance *instance, int s, double **nodes) {
    const Shock *shock = &instance->model->shock[s];
    double n, sd, mean;
    bool sound = range_read(instance, shock->n, (Range){1, MOST_NORMAL_NODES, false, false, true}, &n);
    sound &= range_read(instance, shock->sd, NOT_NEGATIVE, &sd);
    if (!range_read_or(instance, shock->mean, ANY_NUMBER, 0, &mean) || !sound)
        return BAD_INPUT;
    TRY(allocate(instance, s, n, nodes));
    markov_normal((int64_t)n, *nodes, instance->chain[s].transition);
    for (int64_t i = 0; i < (int64_t)n; i++)
        (*nodes)[i] = mean + sd * (*nodes)[i];
    return OK;
}

static Status read_initial(Instance *instance, int s) {
    const List *list = &instance->model->shock[s].initial;
    Chain *chain = &instance->chain[s];
    bool warned = false;
    if (!list->count)
        return OK;
    if (list->count != chain->nodes) {
        instance_error(instance, list->path, "has %lld weights, but needs %lld: one for each of the shock's nodes",
                       (long long)list->count, (long long)chain->nodes);
        return BAD_INPUT;
    }
    NEW(&instance->arena, chain->initial, chain->nodes, instance->log);
    return read_rows(instance, list, chain->nodes, chain->initial, &warned) ? OK : BAD_INPUT;
}

Status chain_build(Instance *instance, int s) {
    const Shock *shock = &instance->model->shock[s];
    if (instance->chain[s].tried || shock->process == PROCESS_BROKEN)
        return instance->grid[SHOCK + s] ? OK : BAD_INPUT;
    instance->chain[s].tried = true;
    double *nodes = NULL;
    TRY((shock->process == PROCESS_EXPLICIT ? build_explicit
         : shock->process == PROCESS_NORMAL ? build_normal
                                            : build_autoregression)(instance, s, &nodes));
    for (int64_t i = 0; i < instance->chain[s].nodes; i++) {
        nodes[i] = shock->exponentiate ? exp(nodes[i]) : nodes[i];
        if (!isfinite(nodes[i])) {
            instance_error(instance, shock->name, "the shock's nodes overflow; lower its mean or its spread");
            return BAD_INPUT;
        }
    }
    TRY(read_initial(instance, s));
    instance->grid[SHOCK + s] = instance->grid[TOMORROW + s] = nodes;
    instance->points[TOMORROW + s] = shock->foreseen ? (double)instance->chain[s].nodes : 1;
    return OK;
}

Status chain_age(Instance *instance, int s) {
    Chain *chain = &instance->chain[s];
    int64_t entries = chain->nodes * chain->nodes;
    double *all;
    if (!chain->ages)
        return OK;
    TRY(host_require((double)entries * instance->horizon * sizeof *all, "a shock's transition matrices",
                     instance->log));
    NEW(&instance->arena, all, entries * instance->horizon, instance->log);
    for (int t = 0; t < instance->horizon; t++) {
        instance_set_period(instance, t);
        TRY(read_matrix(instance, s, all + t * entries));
    }
    chain->first = all;
    chain->periods = instance->horizon;
    instance_set_period(instance, 0);
    return OK;
}

/* A shock that a law foresees has been drawn by the time the others are, so it then stays where it is. */
Status chain_settle(Instance *instance, int s) {
    Chain *chain = &instance->chain[s];
    int64_t n = instance->size[SHOCK + s];
    if (!instance->model->shock[s].foreseen)
        return OK;
    NEW(&instance->arena, chain->identity, n * n, instance->log);
    for (int64_t i = 0; i < n; i++)
        chain->identity[i * n + i] = 1;
    return OK;
}

Status instance_stationary(Instance *instance, int shock, const double **stationary) {
    Chain *chain = &instance->chain[shock];
    int64_t n = chain->nodes;
    if (!chain->stationary) {
        double *mass;
        NEW(&instance->arena, mass, n, instance->log);
        for (int64_t i = 0; i < n; i++)
            mass[i] = chain->initial ? chain->initial[i] : 1 / (double)n;
        TRY(markov_long_run(n, chain->first, mass, instance->log));
        chain->stationary = mass;
    }
    *stationary = chain->stationary;
    return OK;
}
