#ifndef BELLMAN_SLICES_H
#define BELLMAN_SLICES_H

#include "solver/backend.h"

/* Gives a workspace the slices of its lottery or, if it has none, of the inverse of its policy. A GPU needs none. */
Status slices_lay(Backend *backend, Workspace *work);

#endif
