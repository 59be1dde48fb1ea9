/* An order of the states for a sweep of Gauss and Seidel. Those that head the same way along the grids come together,
 * whatever their shocks, and each comes before the points that it heads for. So one sweep follows an agent for as long
 * as it keeps its way, and then back again: tens of periods, for the work of a few. */
#ifndef BELLMAN_ITINERARY_H
#define BELLMAN_ITINERARY_H

#include "solver/base/arena.h"
#include "solver/expr/variables.h"

enum { MOST_HEADINGS = 3, CROSSES = 1 << MOST_HEADINGS, NO_HEADING = 0xff };

typedef struct {
    int32_t z, x;
} Stop;

/* Set the members down to `middle`, and leave the rest zero. */
typedef struct {
    int32_t nz, nx;
    int axes; /* those along which headings count */
    int32_t size[MOST_HEADINGS], step[MOST_HEADINGS];
    int32_t middle; /* the first point of the second half, which another thread can sweep; 0 if there is only one */
    /* By state: a bit for each of those axes along which it falls, and CROSSES; or NO_HEADING, to leave it out. */
    uint8_t *heading;
    int32_t *point;
    Stop *stop;
    int64_t stops;
    int64_t end[2]; /* of the stops of each half. Those that lead from one half into the other follow */
} Itinerary;

Status itinerary_open(Itinerary *itinerary, Arena *arena, Log *log);
/* Lists the stops, once the headings are filled in. */
void itinerary_plan(Itinerary *itinerary);

#endif
