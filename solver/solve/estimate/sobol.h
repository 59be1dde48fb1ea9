/* Sobol's sequence, which fills a cube evenly. */
#ifndef BELLMAN_SOBOL_H
#define BELLMAN_SOBOL_H

#include <stdint.h>

enum { SOBOL_AXES = 32 };

/* One coordinate of a point, with its 32 bits flipped where those of `shift` are set. That keeps the evenness. */
double sobol(int axis, uint32_t index, uint32_t shift);

#endif
