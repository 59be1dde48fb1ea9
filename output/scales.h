/* HDF5's dimension scales, from which netCDF takes the names of the axes. */
#ifndef BELLMAN_SCALES_H
#define BELLMAN_SCALES_H

#include "output/h5.h"

/* Ties each column's dataset to those of its axes, which are among the columns. */
bool scales_attach(const Column *columns, const hid_t *datasets, int count);

#endif
