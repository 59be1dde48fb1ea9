/* Colours that readers with any common colour blindness can tell apart. */
#ifndef BELLMAN_PALETTE_H
#define BELLMAN_PALETTE_H

#include "output/view/figure.h"

/* Each gives 0xRRGGBB. `place` runs from 0 to 1. */
unsigned palette_heat(double place, bool centred);
unsigned palette_series(const Figure *figure, int series);

#endif
