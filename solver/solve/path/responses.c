#include "solver/solve/path/responses.h"

#include "solver/base/host.h"
#include "solver/base/quad.h"
#include "solver/solve/footprint.h"

#include <string.h>

static const double FADED = 1e-5;  /* for derivatives that only steer the iteration */
static const double UNFELT = 1e-6; /* of an input's largest deviation, both discounted */

/* The graph has only the aggregates that some expression reads. */
static Status list_outputs(Responses *responses, const Engine *rest, bool all) {
    const Model *model = rest->model;
    bool *read, *listed;
    Node *unread;
    NEW(&responses->arena, read, model->graph.count, rest->log);
    NEW(&responses->arena, listed, model->aggregates, rest->log);
    NEW(&responses->arena, unread, model->aggregates, rest->log);
    NEW(&responses->arena, responses->output, model->graph.count + model->aggregates, rest->log);
    for (const Unknown *unknown = model->unknown; unknown < model->unknown + model->unknowns; unknown++)
        read[unknown->zero.node] |= !unknown->calibrated;
    graph_mark_operands(&model->graph, read);
    responses->outputs = 0;
    for (int wanted = true; wanted >= !all; wanted--) {
        for (const Node *node = model->graph.node; node < model->graph.node + model->graph.count; node++)
            if (read[node - model->graph.node] == wanted && (node->op == OP_AGGREGATE || node->op == OP_STATISTIC))
                responses->output[responses->outputs++].node = node;
        responses->read = wanted ? responses->outputs : responses->read;
    }
    for (const Output *output = responses->output; output < responses->output + responses->outputs; output++)
        if (output->node->op == OP_AGGREGATE)
            listed[output->node->index] = true;
    for (int a = 0; a < model->aggregates && all; a++)
        if (!listed[a]) {
            unread[a] = (Node){.op = OP_AGGREGATE, .index = a};
            responses->output[responses->outputs++].node = &unread[a];
        }
    return OK;
}

static int64_t matrices_of(const Responses *responses) {
    return (int64_t)responses->outputs * responses->jacobian.dates * responses->jacobian.dates;
}

/* Period 0's E(...) would need period 1's policy, which a sum does not give. */
static bool can_keep(const Responses *responses, Engine *rest, const Timeline *like) {
    const Model *model = rest->model;
    if ((responses->purpose >= TO_FINISH && model->expectations) ||
        (responses->purpose == TO_FINISH && responses->outputs > responses->read + MOST_FINISHED_OUTPUTS))
        return false;
    double bytes = 8.0 * (model->unknowns + model->changes) * responses->outputs * like->dates * like->dates;
    return responses->read && !like->turns && bytes <= MOST_LINEARISED_BYTES &&
           model->changes <= (responses->purpose == TO_REPORT ? MOST_REPORTED_CHANGES : MOST_PREDICTED_CHANGES) &&
           tangent_suits(&(Tangent){rest, responses->output, .outputs = responses->outputs});
}

Status responses_open(Responses *responses, Engine *rest, const Timeline *like, Purpose purpose) {
    Log *log = rest->log;
    News *news = &responses->jacobian.news;
    responses_close(responses);
    responses->purpose = purpose;
    TRY(list_outputs(responses, rest, purpose >= TO_FINISH));
    while (responses->purpose != TO_STEER && !can_keep(responses, rest, like))
        responses->purpose = responses->purpose == TO_FINISH ? TO_PREDICT : TO_STEER,
        responses->outputs = responses->read;
    if (!responses->outputs)
        return OK;
    int inputs = responses->purpose == TO_STEER ? 1 : rest->model->unknowns + rest->model->changes;
    TRY(jacobian_open(&responses->jacobian, rest, like, responses->output, responses->outputs));
    TRY(host_require(8.0 * inputs * (double)matrices_of(responses), "the path's Jacobian", log));
    NEW_SOON(rest->backend->pool, &responses->arena, responses->by, inputs * matrices_of(responses), log);
    NEW(&responses->arena, responses->deviation, inputs * like->dates, log);
    NEW(&responses->arena, responses->mean, rest->model->aggregates * like->dates, log);
    NEW(&responses->arena, responses->missed, rest->model->aggregates * like->dates, log);
    if (responses->purpose == TO_REPORT)
        NEW(&responses->arena, responses->values, inputs * news_valued_rows(like) * news_numbers(news), log);
    else
        news->faded = date_is_smooth(rest) && !rest->instance.horizon ? FADED : 0;
    return OK;
}

void responses_close(Responses *responses) {
    jacobian_close(&responses->jacobian);
    arena_free(&responses->arena);
    *responses = (Responses){0};
}

static double *values_of(const Responses *responses, int input, int row) {
    const News *news = &responses->jacobian.news;
    return responses->values + ((int64_t)input * news_valued_rows(news->like) + row) * news_numbers(news);
}

Status responses_add(Responses *responses, const Parameter *input, const double **by) {
    News *news = &responses->jacobian.news;
    int k = responses->purpose == TO_STEER ? 0 : responses->inputs++;
    double *own = responses->by + k * matrices_of(responses);
    responses->node[k] = input->field.node;
    news->values = responses->purpose == TO_REPORT ? values_of(responses, k, 0) : NULL;
    *by = own;
    TRY(jacobian_by(&responses->jacobian, input, own, matrices_of(responses) / responses->outputs));
    news->values = NULL;
    if (news->remeshed || (!news->followed && news->heard >= news_valued_rows(news->like)))
        responses->purpose = TO_STEER;
    return OK;
}

Status responses_complete(Responses *responses) {
    const Engine *rest = responses->jacobian.news.rest;
    const double *ignored;
    for (int c = 0; responses->purpose != TO_STEER && c < rest->model->changes; c++)
        TRY(responses_add(responses, &rest->model->parameter[rest->model->change[c].parameter], &ignored));
    if (responses->purpose == TO_STEER || !responses->jacobian.news.tangent.axes)
        responses_close(responses);
    return OK;
}

static void find_deviations(Responses *responses, const Timeline *timeline) {
    const double *steady = responses->jacobian.news.rest->instance.scalar;
    for (int64_t k = 0; k < responses->inputs; k++)
        for (int s = 0; s < timeline->dates; s++)
            responses->deviation[k * timeline->dates + s] =
                *timeline_at(timeline, s, responses->node[k]) - steady[responses->node[k]];
}

static int64_t row_of(const Responses *responses, int output) {
    return (int64_t)responses->output[output].node->index * responses->jacobian.dates;
}

/* The response of an output in period t to the inputs of the dates from `first` to before `end`. */
static double response(const Responses *responses, int64_t output, int t, int first, int end) {
    const int64_t dates = responses->jacobian.dates;
    double sum = 0;
    for (int k = 0; k < responses->inputs; k++)
        sum += dot(responses->by + k * matrices_of(responses) + (output * dates + t) * dates + first,
                   responses->deviation + k * dates + first, end - first);
    return sum;
}

void responses_sum(Responses *responses, Timeline *timeline, int outputs) {
    const int64_t dates = timeline->dates;
    find_deviations(responses, timeline);
    for (int o = 0; o < outputs; o++)
        for (int t = 0; t < dates; t++)
            responses->mean[row_of(responses, o) + t] =
                date_output(responses->jacobian.news.rest, responses->output[o].node) +
                (responses->missed[row_of(responses, o) + t] + response(responses, o, t, 0, timeline->dates));
    for (const int *i = timeline->node; i < timeline->node + timeline->slots; i++)
        for (int t = 0; t < dates && timeline->model->graph.node[*i].op == OP_AGGREGATE; t++)
            timeline_set(timeline, t, *i, responses->mean[timeline->model->graph.node[*i].index * dates + t]);
}

void responses_correct(Responses *responses, const Timeline *timeline, const Engine *date, int late, double *carried) {
    const News *news = &responses->jacobian.news;
    const int64_t points = date_points(news->rest), passed = late + timeline->lags;
    double *later = responses->jacobian.line;
    find_deviations(responses, timeline);
    for (int64_t point = 0; point < points; point++)
        carried[point] -= news->steady[point];
    for (int o = 0; o < responses->outputs; o++) {
        const Node *node = responses->output[o].node;
        expected_series(&responses->jacobian.expected, o, carried, points, later);
        for (int t = 0; t < timeline->dates; t++)
            responses->missed[row_of(responses, o) + t] =
                (t < passed ? date_output(&date[t], node) - date_output(news->rest, node) : later[t - passed]) -
                response(responses, o, t, 0, late);
    }
}

int responses_faded(Responses *responses, const Timeline *timeline, int from, double share, double patience) {
    const double *deviation = responses->deviation;
    int faded = from;
    find_deviations(responses, timeline);
    for (int k = 0; k < responses->inputs; k++, deviation += timeline->dates) {
        double most = 0, weight = 1;
        for (int s = from; s < timeline->dates; s++, weight *= patience) {
            most = larger(weight * fabs(deviation[s]), most);
            faded = weight * fabs(deviation[s]) > share * most && s >= faded ? s + 1 : faded;
        }
    }
    return faded;
}

int responses_unfelt(Responses *responses, const Timeline *timeline) {
    const Engine *rest = responses->jacobian.news.rest;
    return responses_faded(responses, timeline, 0, UNFELT, instance_value(&rest->instance, rest->model->discount, 0));
}

/* Row r of the news is date 1 for an input at date r - lags + 1. Each row past those that are kept is one more step of
 * the tangent from the last of them, so their sum goes by Horner's rule. */
Status responses_add_values(Responses *responses, const Timeline *timeline, double *iterate) {
    News *news = &responses->jacobian.news;
    Tangent *tangent = &news->tangent;
    const int dates = news->like->dates, lags = news->like->lags, last = news_valued_rows(news->like) - 1;
    const int64_t count = news->rest->instance.count, numbers = news_numbers(news);
    memset(tangent->change, 0, (size_t)numbers * sizeof(double));
    TRY(tangent_link(tangent));
    for (int s = responses_unfelt(responses, timeline) - 1, row = s + lags - 1; s >= 0 && row >= 0; s--, row--) {
        if (row >= last)
            TRY(tangent_back(tangent));
        for (int k = 0; k < responses->inputs; k++) {
            const double *values = values_of(responses, k, (int)least(row, last)),
                         weight = responses->deviation[k * dates + s];
            for (int64_t i = 0; i < numbers; i++)
                tangent->change[i] += weight * values[i];
        }
    }
    for (int64_t i = 0; i < numbers; i++)
        iterate[i % count * (1 + tangent->axes) + i / count] += tangent->change[i];
    return OK;
}
