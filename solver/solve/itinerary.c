#include "solver/solve/itinerary.h"

Status itinerary_open(Itinerary *itinerary, Arena *arena, Log *log) {
    int64_t states = (int64_t)itinerary->nz * itinerary->nx;
    NEW(arena, itinerary->heading, states, log);
    NEW(arena, itinerary->point, itinerary->nx, log);
    NEW(arena, itinerary->stop, states + 1, log);
    return OK;
}

static void reverse_along(const Itinerary *itinerary, int d) {
    const int64_t step = itinerary->step[d], length = itinerary->size[d] * step;
    for (int32_t *block = itinerary->point; block < itinerary->point + itinerary->nx; block += length)
        for (int32_t *low = block, *high = block + length - step; low < high; low += step, high -= step)
            for (int64_t i = 0; i < step; i++) {
                int32_t moved = low[i];
                low[i] = high[i], high[i] = moved;
            }
}

/* The ways follow Gray's code, so each turns one axis round. */
static Stop *list_stops(const Itinerary *itinerary, int32_t first, int32_t end, int crosses, Stop *stop) {
    const int32_t nz = itinerary->nz, nx = itinerary->nx, *point = itinerary->point;
    const uint8_t *heading = itinerary->heading;
    for (int32_t x = 0; x < nx; x++)
        itinerary->point[x] = x;
    for (int turn = 0; turn < 1 << itinerary->axes; turn++) {
        if (turn)
            reverse_along(itinerary, __builtin_ctz((unsigned)turn));
        for (int32_t i = 0, way = crosses | (turn ^ turn >> 1); i < nx; i++)
            for (int32_t z = 0, x = point[i]; z < nz && x >= first && x < end; z++) {
                *stop = (Stop){z, x};
                stop += heading[(int64_t)z * nx + x] == way;
            }
    }
    return stop;
}

void itinerary_plan(Itinerary *itinerary) {
    Stop *stop = list_stops(itinerary, 0, itinerary->middle, 0, itinerary->stop);
    itinerary->end[0] = stop - itinerary->stop;
    stop = list_stops(itinerary, itinerary->middle, itinerary->nx, 0, stop);
    itinerary->end[1] = stop - itinerary->stop;
    itinerary->stops =
        (itinerary->middle ? list_stops(itinerary, 0, itinerary->nx, CROSSES, stop) : stop) - itinerary->stop;
}
