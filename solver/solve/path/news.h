/* What agents in a steady state do when they learn that one number will be nudged at one date: how each date's outputs
 * move, and the mass that it carries on, if it starts from the steady state's. Both are central differences, so the
 * steady state's own error cancels. Dates before the nudge follow by the tangent, where that agrees with them. */
#ifndef BELLMAN_NEWS_H
#define BELLMAN_NEWS_H

#include "solver/solve/path/sampling.h"
#include "solver/solve/path/tangent.h"
#include "solver/solve/path/timeline.h"

/* Takes the mass that the listed rows shift: [row][point]. */
typedef Status Listener(void *context, const int *row, int rows, const double *shifted);

/* Set the first five members and perhaps `swings`, leave the rest zero, and call news_close whatever the status. */
typedef struct {
    Engine *rest;
    const Timeline *like; /* whose second steady state that is */
    const Output *output;
    int outputs;
    double faded;   /* news is followed no further back once it is this share of its loudest; may be 0 */
    double *values; /* unless it is NULL, where the dV of the first rows go, as in Tangent */
    bool swings;    /* so that no sample of the dates will do */
    Arena arena;
    int input;
    double nudge[2];
    Timeline window[2];
    Engine date[2][2]; /* by nudge, and then by turns */
    Tangent tangent;   /* it has no axes until it is first needed */
    double *steady, *carried;
    /* What was gathered, for each unit of the input. A row is a date, from the latest back. */
    int at, latest; /* as for news_gather */
    bool listened;  /* it was by news_choose, and can go on from there */
    double loudest;
    bool followed, remeshed; /* the tangent took over; some V lay on other points, or had doom */
    int heard;               /* the rows after so many are 0, and are not stored */
    double *effect;          /* [row][output] */
    double *stirred;         /* by row: the sum of the sizes of its shifts in mass */
    int searched;            /* the rows before the tangent took over */
    Sampling sampling;       /* of those after them, the ones that shift mass */
    double *probed;          /* by row: as in Tangent */
    double *shifted;         /* [row][point], of one block of rows */
    int *row;                /* those in the block */
    int block, untold;       /* the room in it; the rows that the listener has yet to be given */
    Listener *listener;      /* NULL unless it is gathering for one */
    void *context;
} News;

Status news_open(News *news, int most_rows);
void news_close(News *news);

/* Takes a parameter's node for the input, and finds nudges for it that are neither lost in rounding nor large. */
Status news_choose(News *news, int input);
/* With the nudge at date `at`, which is at most the timeline's leads, gathers so many rows from date `latest` back.
 * Dates before 0 have the steady state's numbers. The listener, which may be NULL, is given some of the rows that are
 * heard, and may be given one again. */
Status news_gather(News *news, int at, int latest, int rows, Listener *listener, void *context);
/* Of a series by row that is linear in the mass shifted, fills in the rows that the listener was not given. */
void news_fill(const News *news, double *series);
/* How many dates pass before the input first touches the agents, if that is at most `most`. */
Status news_delay(News *news, int most, int *delay);

/* The rows that news_choose and news_delay need. */
static inline int news_fewest_rows(const Timeline *like) {
    return like->lags + like->leads + like->model->expectations + 2;
}

/* Those for `values`: as far as the first date before the nudge is felt; and the length of each. */
static inline int news_valued_rows(const Timeline *like) { return like->lags + like->leads + 2; }
static inline int64_t news_numbers(const News *news) {
    return news->rest->instance.count * (1 + news->rest->plan->controls.rank.axes);
}

#endif
