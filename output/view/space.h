/* The axes of a solve's arrays, checked against one another: the period if there is a horizon, shocks, then states. */
#ifndef BELLMAN_SPACE_H
#define BELLMAN_SPACE_H

#include "output/reader.h"

typedef struct {
    const Column *value;
    int rank, first_shock, first_state; /* first_shock is 1 with a horizon, and 0 without */
    const Column *scale[MAX_RANK];
    int64_t size[MAX_RANK], stride[MAX_RANK];
    int64_t from[MAX_RANK], span[MAX_RANK]; /* the points that are to be drawn */
    int64_t held[MAX_RANK];                 /* the point at which an axis stays, in a figure of others */
    const char *dated;      /* of a path: the axis that an array may have before those. Its start is then meant. */
    int64_t periods, count; /* 1 without a horizon; the points in one period */
} Space;

Status space_read(Reader *reader, const char *value, Space *space);
Space space_whole(const Space *space); /* with all points to be drawn */
/* Refuses a column that does not hold a number for each point. */
Status space_check(Reader *reader, const Space *space, const Column *column);
/* The dataset named after an axis, such as k_next for the suffix "_next". */
Status space_companion(Reader *reader, const Space *space, int axis, const char *suffix, const Column **column);

static inline bool space_has_horizon(const Space *space) { return space->first_shock; }
static inline int64_t space_index(const Space *space, int axis, int64_t position) {
    return position / space->stride[axis] % space->size[axis];
}

#endif
