#include "solver/solve/path/news.h"

#include "solver/base/host.h"

#include <string.h>

/* A nudge is a share of the input, and should move something by a share of its own between the next two. Steps of a
 * grid need a larger one to be taken at all. */
static const double NUDGE = 3e-5, COARSE_NUDGE = 1e-2, FAINTEST = 3e-6, LOUDEST = 3e-3, USUAL = 3e-5;
static const double NEGLIGIBLE = 1e-8; /* an input below it is taken for 0, which says nothing of its units */
/* The tangent is measured if it can save so many rows, and is used if its first is this near the searches'. */
enum { FEWEST_TANGENT_ROWS = 24 };
static const double AGREEMENT = 1e-2;
static const double FIT = 1e-6; /* of the probe of the dates, which stands for all outputs */
enum { ROWS_A_BLOCK = 80 };     /* enough for BLAS; a GPU would have to be sent the other matrix again for each */

Status news_open(News *news, int most_rows) {
    Engine *rest = news->rest;
    int64_t points = date_points(rest);
    for (int side = 0; side < 2; side++) {
        TRY(timeline_open_like(&news->window[side], news->like, news->like->leads + news->like->lags + 1));
        for (int turn = 0; turn < 2; turn++) {
            date_open(&news->date[side][turn], rest->first ? rest->first : rest);
            news->date[side][turn].keeps_peaks = date_is_smooth(rest);
        }
    }
    NEW(&news->arena, news->steady, points, rest->log);
    NEW(&news->arena, news->carried, points, rest->log);
    NEW(&news->arena, news->effect, (int64_t)most_rows * news->outputs, rest->log);
    NEW(&news->arena, news->stirred, most_rows, rest->log);
    news->block = backend_is_host(rest->backend) ? (int)least(ROWS_A_BLOCK, most_rows) : most_rows;
    TRY(host_require(8.0 * news->block * (double)points, "the Jacobian", rest->log));
    NEW_SOON(rest->backend->pool, &news->arena, news->shifted, news->block * points, rest->log);
    NEW(&news->arena, news->row, news->block, rest->log);
    NEW(&news->arena, news->probed, most_rows, rest->log);
    TRY(sampling_open(&news->sampling, most_rows, &news->arena, rest->log));
    news->tangent = (Tangent){rest, news->output, .outputs = news->outputs};
    return date_carry(rest, news->steady);
}

void news_close(News *news) {
    for (int side = 0; side < 2; side++) {
        engine_free(&news->date[side][0]);
        engine_free(&news->date[side][1]);
        arena_free(&news->window[side].arena);
    }
    arena_free(&news->tangent.arena);
    arena_free(&news->arena);
}

static void take_difference(const News *news, int side, const double *own, int64_t count, double *difference) {
    for (int64_t i = 0; i < count; i++)
        difference[i] = side ? (difference[i] - own[i]) / (news->nudge[0] - news->nudge[1]) : own[i];
}

/* Where the next row's go. */
static double *next_shifted(const News *news) { return news->shifted + news->untold * date_points(news->rest); }

static Status tell(News *news) {
    int rows = news->untold;
    news->untold = 0;
    return news->listener && rows ? news->listener(news->context, news->row, rows, news->shifted) : OK;
}

static Status close_row(News *news, int row) {
    const double *shifted = next_shifted(news);
    double sum[2] = {0, 0};
    for (int64_t point = 0, points = date_points(news->rest); point < points; point += 2)
        sum[0] += fabs(shifted[point]), sum[1] += point + 1 < points ? fabs(shifted[point + 1]) : 0;
    news->stirred[row] = sum[0] + sum[1];
    news->row[news->untold++] = row;
    return news->untold < news->block ? OK : tell(news);
}

static Status step_back(News *news, int side, int when, int row) {
    const Timeline *window = &news->window[side];
    Engine *date = &news->date[side][row % 2], *tomorrow = row ? &news->date[side][1 - row % 2] : news->rest;
    int64_t points = date_points(news->rest);
    TRY(date_choose(date, window->override, &window->dating[when < 0 ? window->dates : when], tomorrow));
    TRY(date_populate(date, news->steady));
    for (int o = 0; o < news->outputs; o++)
        take_difference(news, side, &(double){date_output(date, news->output[o].node)}, 1,
                        news->effect + (int64_t)row * news->outputs + o);
    TRY(date_carry(date, news->carried));
    take_difference(news, side, news->carried, points, next_shifted(news));
    return side ? close_row(news, row) : OK;
}

/* The most by which a row's nudges move an output, or the mass, as a share. */
static double loudness(const News *news, int row) {
    double most = 0;
    for (int o = 0; o < news->outputs; o++)
        most = fmax(most, fabs(news->effect[(int64_t)row * news->outputs + o]) / news->output[o].unit);
    /* A lottery's weights move by a share of a cell, not of the range. */
    return (news->nudge[0] - news->nudge[1]) * fmax(most, news->stirred[row] / (double)date_points(news->rest));
}

static bool is_quiet(News *news, int row) {
    double own = loudness(news, row);
    news->loudest = fmax(news->loudest, own);
    const Solution *up = &news->date[0][row % 2].solution, *down = &news->date[1][row % 2].solution;
    return own < news->faded * news->loudest || (own == 0 && !memcmp((const void *)up->value, down->value,
                                                                     (size_t)date_points(news->rest) * sizeof(double)));
}

static bool keeps_points(const News *news, int row) {
    const Engine *up = &news->date[0][row % 2], *down = &news->date[1][row % 2];
    int64_t points = date_points(news->rest);
    return handover_of(up, 0).states == points && handover_of(down, 0).states == points && !up->solution.doomed &&
           !down->solution.doomed;
}

static void take_values(const News *news, int row, double *change) {
    tangent_difference(&news->date[0][row % 2], &news->date[1][row % 2], news->nudge[0] - news->nudge[1], change);
}

/* Takes the step of a row once more by the tangent, from the row before, and leaves it in the row after. */
static Status try_tangent(News *news, int row, bool *agrees) {
    Tangent *tangent = &news->tangent;
    double apart = news->nudge[0] - news->nudge[1], *effect = news->effect + (int64_t)row * news->outputs;
    if (!tangent_suits(tangent) || !keeps_points(news, row - 1) || !keeps_points(news, row))
        return OK;
    if (!tangent->axes)
        TRY(tangent_open(tangent, news->like->override, &news->window->dating[news->window->dates]));
    take_values(news, row - 1, tangent->change);
    TRY(tangent_link(tangent));
    TRY(tangent_step(tangent, effect + news->outputs, news->probed));
    double gap = tangent_gap(tangent, &news->date[0][row % 2], &news->date[1][row % 2], apart), most = 0;
    for (int o = 0; o < news->outputs; o++)
        most = fmax(most, fabs(effect[o]) / news->output[o].unit);
    *agrees = gap <= AGREEMENT;
    for (int o = 0; o < news->outputs; o++)
        *agrees &= fabs(effect[news->outputs + o] - effect[o]) <= AGREEMENT * most * news->output[o].unit;
    return OK;
}

static Status follow_samples(News *news, int rows) {
    Monitor *monitor = &news->date[0][0].first->monitor;
    Sampling *sampling = &news->sampling;
    sampling_space(sampling, rows - news->searched, news->swings);
    for (int row = news->searched, sample = 0; sample < sampling->count; row++, monitor->progress.step++) {
        bool sampled = row - news->searched == sampling->period[sample];
        TRY(tangent_step(&news->tangent, sampled ? news->effect + (int64_t)row * news->outputs : NULL,
                         news->probed + row));
        TRY(monitor_poll(monitor));
        if (!sampled)
            continue;
        sample++;
        TRY(tangent_shift(&news->tangent, next_shifted(news)));
        TRY(close_row(news, row));
        if (news->faded > 0 && loudness(news, row) < news->faded * news->loudest)
            sampling_cut(sampling, sample);
    }
    sampling_fill(sampling, news->effect + (int64_t)news->searched * news->outputs, news->outputs);
    news->heard = news->searched + sampling->periods;
    return OK;
}

/* If the samples prove too few, it starts again from the last row that was searched. */
static Status follow_tangent(News *news, int rows) {
    TRY(follow_samples(news, rows));
    if (sampling_fits(&news->sampling, news->probed + news->searched, FIT))
        return OK;
    news->swings = true;
    take_values(news, news->searched - 2, news->tangent.change);
    TRY(tangent_back(&news->tangent));
    return follow_samples(news, rows);
}

void news_fill(const News *news, double *series) {
    if (news->followed)
        sampling_fill(&news->sampling, series + news->searched, 1);
}

static Status begin(News *news, int at, int latest) {
    for (int k = 0; k < 2; k++) {
        timeline_rest_like(&news->window[k], news->like);
        news->window[k].dating[at].nudged = news->input, news->window[k].dating[at].nudge = news->nudge[k];
        TRY(timeline_shift(&news->window[k]));
    }
    news->at = at, news->latest = latest, news->loudest = 0;
    news->searched = news->heard = news->untold = 0, news->followed = news->remeshed = false;
    return OK;
}

/* Goes on from the rows that were searched. Each E(...) may carry the news one date further back unseen. */
static Status gather(News *news, int rows, int *side) {
    const int latest = news->latest, unseen = news->like->leads + news->rest->model->expectations + 1;
    Monitor *monitor = &news->date[0][0].first->monitor;
    for (int row = news->searched, tried = false;
         row < rows && (latest - row >= news->at - unseen || row <= news->heard + unseen); row = ++news->searched) {
        if (row > latest + 1 && !tried++ && news->heard == row && rows - row >= FEWEST_TANGENT_ROWS)
            TRY(try_tangent(news, row - 1, &news->followed));
        if (news->followed)
            return follow_tangent(news, rows);
        for (*side = 0; *side < 2; ++*side)
            TRY(step_back(news, *side, latest - row, row));
        news->heard = is_quiet(news, row) ? news->heard : row + 1;
        monitor->progress.step++;
        news->remeshed |= !keeps_points(news, row);
        if (news->values && row < news_valued_rows(news->like) && !news->remeshed)
            take_values(news, row, news->values + row * news_numbers(news));
    }
    return OK;
}

/* An input at an end of its range, as a probability of 1 is, can be nudged only one way. */
Status news_gather(News *news, int at, int latest, int rows, Listener *listener, void *context) {
    Log *log = news->rest->log;
    size_t warnings = log->warnings.length;
    int side = 0;
    bool resumes = news->listened && at == news->at && latest == news->latest && rows >= news->searched &&
                   news->untold == news->searched;
    news->listener = listener, news->context = context, news->listened = false;
    if (!resumes)
        TRY(begin(news, at, latest));
    Status status = gather(news, rows, &side);
    if ((status == BAD_INPUT || status == UNCONVERGED) && side < 2 && news->nudge[0] != 0 && news->nudge[1] != 0) {
        log_forget_errors(log);
        news->nudge[side] = 0;
        TRY(begin(news, at, latest));
        status = gather(news, rows, &side);
    }
    text_truncate(&log->warnings, warnings);
    return status == OK && listener ? tell(news) : status;
}

static Status listen(News *news, double nudge, double *loudest) {
    const Timeline *like = news->like;
    news->nudge[0] = nudge, news->nudge[1] = -nudge, news->listened = false;
    TRY(news_gather(news, like->leads, like->leads + like->lags, news_fewest_rows(like), NULL, NULL));
    *loudest = 0, news->listened = true;
    for (int row = 0; row < news->heard; row++)
        *loudest = fmax(*loudest, loudness(news, row));
    return OK;
}

static double size_of(Instance *instance, int node) {
    double size = 0;
    for (int age = instance->horizon ? instance->horizon - 1 : 0; age >= 0; age--) {
        instance_set_period(instance, age);
        size = isfinite(instance->scalar[node]) ? fmax(size, fabs(instance->scalar[node])) : size;
    }
    return size;
}

Status news_choose(News *news, int input) {
    double size = size_of(&news->rest->instance, input), loudest;
    double most = size > NEGLIGIBLE ? fmax(COARSE_NUDGE * size, 1e-4) : INFINITY;
    double nudge = (date_is_smooth(news->rest) ? NUDGE : COARSE_NUDGE) * (size > NEGLIGIBLE ? size : 1);
    news->input = input;
    TRY(listen(news, nudge, &loudest));
    for (int again = 0; again < 3 && date_is_smooth(news->rest) && !(loudest >= FAINTEST && loudest <= LOUDEST);
         again++) {
        double next = fmin(nudge * fmin(fmax(USUAL / loudest, 1e-4), 1e4), most);
        if (next == nudge)
            break;
        Status status = listen(news, next, &loudest);
        if (status == BAD_INPUT || status == UNCONVERGED) {
            log_forget_errors(news->rest->log);
            return listen(news, nudge, &loudest);
        }
        TRY(status);
        nudge = next;
    }
    return OK;
}

Status news_delay(News *news, int most, int *delay) {
    const Timeline *like = news->like;
    for (*delay = 0; *delay < most; ++*delay) {
        TRY(news_gather(news, like->leads, like->leads + (int)least(*delay, like->lags), news_fewest_rows(like), NULL,
                        NULL));
        if (news->heard)
            break;
    }
    return OK;
}
