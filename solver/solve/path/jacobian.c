#include "solver/solve/path/jacobian.h"

#include "solver/base/dense.h"
#include "solver/base/host.h"

#include <string.h>

enum { ROWS_A_POLL = 1280 };
static const double WORTH_A_GPU = 2e9; /* what a core multiplies while cuBLAS starts */

Status jacobian_open(Jacobian *jacobian, Engine *rest, const Timeline *like, Output *output, int outputs) {
    int dates = jacobian->dates = like->dates,
        rows = jacobian->rows = (int)fmax(dates + like->lags, news_fewest_rows(like));
    int ahead = jacobian->ahead = rest->instance.horizon ? (int)least(dates, rest->instance.horizon) : dates;
    TRY(dense_open(rest->log));
    TRY(host_require(16.0 * rows * outputs * ahead, "the Jacobian", rest->log));
    Sampling sampling = {.periods = ahead};
    TRY(sampling_open(&sampling, ahead, &jacobian->arena, rest->log));
    TRY(expected_find(&jacobian->expected, rest, output, outputs, sampling));
    NEW(&jacobian->arena, jacobian->sampled,
        least((int64_t)outputs * jacobian->expected.sampling.count, ROWS_A_POLL) * rows, rest->log);
    NEW_SOON(rest->backend->pool, &jacobian->arena, jacobian->product, (int64_t)outputs * ahead * rows, rest->log);
    NEW(&jacobian->arena, jacobian->line, rows, rest->log);
    jacobian->news = (News){rest, like, output, .outputs = outputs, .swings = jacobian->expected.swings};
    return news_open(&jacobian->news, rows);
}

void jacobian_close(Jacobian *jacobian) {
    news_close(&jacobian->news);
    arena_free(&jacobian->expected.arena);
    arena_free(&jacobian->arena);
}

/* Of one of the expectation vectors that are kept. */
static double *products_of(const Jacobian *jacobian, int64_t vector) {
    const Sampling *sampling = &jacobian->expected.sampling;
    return jacobian->product +
           (vector / sampling->count * jacobian->ahead + sampling->period[vector % sampling->count]) * jacobian->rows;
}

static Status multiply(void *context, const int *row, int rows, const double *shifted) {
    Jacobian *jacobian = context;
    News *news = &jacobian->news;
    int64_t points = date_points(news->rest), all = (int64_t)news->outputs * jacobian->expected.sampling.count;
    Backend *backend = news->rest->backend;
    if (!news->rest->options.blas && (double)all * rows * (double)points < WORTH_A_GPU * pool_size(backend->pool))
        backend = backend->host;
    for (int64_t done = 0; done < all; done += ROWS_A_POLL) {
        int count = (int)least(ROWS_A_POLL, all - done);
        TRY(backend->operations->multiply(backend, (Products){count, rows, (int)points,
                                                              jacobian->expected.vector + done * points, shifted,
                                                              jacobian->sampled}));
        for (int64_t i = 0; i < count; i++) {
            double *products = products_of(jacobian, done + i);
            for (int k = 0; k < rows; k++)
                products[row[k]] = jacobian->sampled[i * rows + k];
        }
        TRY(monitor_poll(&news->date[0][0].monitor));
    }
    return OK;
}

static Status hear(Jacobian *jacobian, int at, int rows) {
    const Sampling *sampling = &jacobian->expected.sampling;
    TRY(news_gather(&jacobian->news, at, at + jacobian->news.like->lags, rows, multiply, jacobian));
    for (int64_t vector = 0; vector < (int64_t)jacobian->news.outputs * sampling->count; vector++)
        news_fill(&jacobian->news, products_of(jacobian, vector));
    for (int64_t o = 0; o < jacobian->news.outputs; o++)
        sampling_fill(sampling, products_of(jacobian, o * sampling->count), jacobian->rows);
    return OK;
}

static const double *later_news(const Jacobian *jacobian, int o, int later) {
    return jacobian->product + ((int64_t)o * jacobian->ahead + later - 1) * jacobian->rows;
}

/* What a row of the news does to an output so many periods later. */
static double fake_news(const Jacobian *jacobian, int o, int later, int row) {
    const News *news = &jacobian->news;
    return row >= news->heard || later > jacobian->ahead ? 0
           : later                                       ? later_news(jacobian, o, later)[row]
                                                         : news->effect[(int64_t)row * news->outputs + o];
}

/* The first rows are of dates that have passed, which lags still reach. */
static void add_along_diagonals(const Jacobian *jacobian, int o, double *out) {
    int dates = jacobian->dates, lags = jacobian->news.like->lags;
    int heard = (int)least(jacobian->news.heard, dates + lags);
    double *line = memset(jacobian->line, 0, (size_t)jacobian->rows * sizeof *line);
    for (int t = 0; t < dates; t++, out += dates) {
        memmove(line + 1, line, (size_t)(dates + lags - 1) * sizeof *line);
        line[0] = 0;
        for (int row = 0; row < heard && t <= jacobian->ahead; row++)
            line[row] += t ? later_news(jacobian, o, t)[row] : fake_news(jacobian, o, t, row);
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
