#include "solver/solve/path/jacobian.h"

#include "solver/base/dense.h"
#include "solver/base/host.h"
#include "solver/solve/following.h"

#include <string.h>

enum { ROWS_A_POLL = 1280 };
static const double WORTH_A_GPU = 2e9; /* what a core multiplies while cuBLAS starts */

static double *expected_of(const Jacobian *jacobian, int output, int k) {
    return jacobian->expected + ((int64_t)output * jacobian->ahead + k) * date_points(jacobian->news.rest);
}

/* Whoever is carried takes the place of an entrant. */
static void allow_for_entrants(const Engine *rest, double *expected) {
    int64_t count = rest->instance.horizon || !field_given(rest->model->survival) ? 0 : rest->instance.count;
    double mean = 0;
    for (int64_t state = 0; state < count; state++)
        mean += rest->solution.entrants[state] * expected[state];
    for (int64_t state = 0; state < count; state++)
        expected[state] -= mean;
}

static Status begin_output(Jacobian *jacobian, int o) {
    Engine *rest = jacobian->news.rest;
    double *influence = expected_of(jacobian, o, 0);
    TRY(date_weigh(rest, jacobian->output[o].node, influence, &jacobian->output[o].unit));
    allow_for_entrants(rest, influence);
    return OK;
}

/* With a horizon, each age's link takes the next age's E(k - 1) back to its own E(k). */
static Status expect(Jacobian *jacobian, Lottery *lottery, Arena *scratch) {
    Engine *rest = jacobian->news.rest;
    int64_t count = rest->instance.count;
    int ages = rest->instance.horizon > 0;
    Links links;
    TRY(links_open_near(&links, &rest->period, false, scratch));
    for (int t = rest->solution.periods - 1 - ages; t >= 0; t--) {
        if (rest->solution.alive && !(rest->solution.alive[t] > 0))
            continue;
        TRY(following_find(rest, t, true, 0, lottery));
        lottery_drop_leavers(lottery);
        TRY(following_load(rest, &links, t, lottery));
        for (int o = 0; o < jacobian->news.outputs; o++)
            for (int k = 1; k < jacobian->ahead && (!ages || t + k < rest->solution.periods); k++) {
                TRY(links_follow(&links, expected_of(jacobian, o, k - 1) + (t + ages) * count,
                                 expected_of(jacobian, o, k) + t * count));
                allow_for_entrants(rest, expected_of(jacobian, o, k));
            }
    }
    instance_set_period(&rest->instance, 0);
    return OK;
}

Status jacobian_open(Jacobian *jacobian, Engine *rest, const Timeline *like, Output *output, int outputs) {
    int dates = jacobian->dates = like->dates, rows = (int)fmax(dates + like->lags, news_fewest_rows(like));
    int ahead = jacobian->ahead = rest->instance.horizon ? (int)least(dates, rest->instance.horizon) : dates;
    TRY(dense_open(rest->log));
    TRY(host_require(
        8 * ((double)date_points(rest) * ((double)outputs * ahead + rows) + (double)outputs * ahead * rows),
        "the Jacobian", rest->log));
    jacobian->output = output;
    NEW(&jacobian->arena, jacobian->expected, date_points(rest) * outputs * ahead, rest->log);
    NEW(&jacobian->arena, jacobian->product, (int64_t)outputs * ahead * rows, rest->log);
    NEW(&jacobian->arena, jacobian->line, rows, rest->log);
    jacobian->news = (News){rest, like, jacobian->output, .outputs = outputs};
    for (int o = 0; o < outputs; o++)
        TRY(begin_output(jacobian, o));
    Arena scratch = {0};
    Lottery lottery = {0};
    Status status = expect(jacobian, &lottery, &scratch);
    lottery_free(&lottery);
    arena_free(&scratch);
    return status == OK ? news_open(&jacobian->news, rows) : status;
}

void jacobian_close(Jacobian *jacobian) {
    news_close(&jacobian->news);
    arena_free(&jacobian->arena);
}

static Status hear(Jacobian *jacobian, int at, int rows) {
    News *news = &jacobian->news;
    TRY(news_gather(news, at, at + news->like->lags, rows));
    int64_t points = date_points(news->rest), all = (int64_t)news->outputs * jacobian->ahead;
    Backend *backend = news->rest->backend;
    if (!news->rest->options.blas &&
        (double)all * news->heard * (double)points < WORTH_A_GPU * pool_size(backend->pool))
        backend = backend->host;
    for (int64_t first = 0; first < all && news->heard; first += ROWS_A_POLL) {
        TRY(backend->operations->multiply(backend, (Products){(int)least(ROWS_A_POLL, all - first), news->heard,
                                                              (int)points, jacobian->expected + first * points,
                                                              news->shifted, jacobian->product + first * news->heard}));
        TRY(monitor_poll(&news->date[0][0].monitor));
    }
    return OK;
}

/* What a row of the news does to an output so many periods later. */
static double fake_news(const Jacobian *jacobian, int o, int later, int row) {
    const News *news = &jacobian->news;
    return row >= news->heard || later > jacobian->ahead ? 0
           : later ? jacobian->product[((int64_t)o * jacobian->ahead + later - 1) * news->heard + row]
                   : news->effect[(int64_t)row * news->outputs + o];
}

/* The first rows are of dates that have passed, which lags still reach. */
static void add_along_diagonals(const Jacobian *jacobian, int o, double *out) {
    int dates = jacobian->dates, lags = jacobian->news.like->lags;
    double *line = jacobian->line;
    for (int t = 0; t < dates; t++, out += dates) {
        for (int row = dates + lags - 1; row >= 0; row--)
            line[row] = (t && row ? line[row - 1] : 0) + fake_news(jacobian, o, t, row);
        memcpy(out, line + lags, (size_t)dates * sizeof *out);
    }
}

static void add_column(const Jacobian *jacobian, int o, int s, double *out) {
    int latest = s + jacobian->news.like->lags;
    for (int t = 0; t < jacobian->dates; t++, out += jacobian->dates) {
        out[s] = 0;
        for (int date = 0; date <= least(t, latest); date++)
            out[s] += fake_news(jacobian, o, t - date, latest - date);
    }
}

/* At date 0, lag(lead(x)) is the steady state's x. So where the model has such a turn, the first dates are unlike the
 * rest. */
static Status differentiate(Jacobian *jacobian, int input, double *out, int64_t stride) {
    const Timeline *like = jacobian->news.like;
    TRY(news_choose(&jacobian->news, input));
    TRY(hear(jacobian, like->leads, jacobian->dates + like->lags));
    for (int o = 0; o < jacobian->news.outputs; o++)
        add_along_diagonals(jacobian, o, out + o * stride);
    for (int s = 0; like->turns && s < least(like->leads, jacobian->dates); s++) {
        TRY(hear(jacobian, s, s + like->lags + 1));
        for (int o = 0; o < jacobian->news.outputs; o++)
            add_column(jacobian, o, s, out + o * stride);
    }
    return OK;
}

Status jacobian_by(Jacobian *jacobian, const Parameter *input, double *out, int64_t stride) {
    Status status = differentiate(jacobian, input->field.node, out, stride);
    if (status == BAD_INPUT || status == UNCONVERGED)
        log_error(jacobian->news.rest->log, "that was in finding derivatives by %s", input->name);
    return status;
}
