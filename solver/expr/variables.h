/* Numbers a model's variables. Compiled as C and as CUDA. */
#ifndef BELLMAN_VARIABLES_H
#define BELLMAN_VARIABLES_H

#include "solver/base/portable.h"

/* Variable SHOCK + i is the i-th shock, and so on. NEXT + i is the next value of state i, where that is chosen.
 * TOMORROW + i is the next value of shock i, and DRAW + i counts the values among which state i is drawn. */
enum {
    MAX_AXES = 8,
    SHOCK = 0,
    STATE = MAX_AXES,
    NEXT = 2 * MAX_AXES,
    CHOICE = 3 * MAX_AXES,
    TOMORROW = 4 * MAX_AXES,
    DRAW = 5 * MAX_AXES,
    VARIABLES = 6 * MAX_AXES
};

/* A control is a continuous choice, or the next value of a continuous state. Its search takes it by its place, from 0
 * to 1, in one piece of its range. INPUT_CUT is what a substage has for its state. The inputs from INPUT_FUTURE on tell
 * of W where a choice leads: its value, its slopes and its curvatures along the smooth states, and the reciprocals of
 * their grids' steps there. */
enum {
    MAX_CONTROLS = 3,
    MAX_SMOOTH = 3,
    INPUT_CONTROL = 0,
    INPUT_PLACE = MAX_CONTROLS,
    INPUT_PIECE = 2 * MAX_CONTROLS,
    INPUT_CUT = 3 * MAX_CONTROLS,
    INPUT_FUTURE = INPUT_CUT + 1,
    INPUT_SLOPE = INPUT_FUTURE + 1,
    INPUT_CURVATURE = INPUT_SLOPE + MAX_SMOOTH,
    INPUT_FINENESS = INPUT_CURVATURE + MAX_SMOOTH * (MAX_SMOOTH + 1) / 2,
    INPUTS = INPUT_FINENESS + MAX_SMOOTH
};

/* A forecast is an E(...) that the choice depends on. With controls, the jet of each follows the other inputs. */
enum { MOST_FORECASTS = 8, LONGEST_JET = 22, ALL_INPUTS = INPUTS + MOST_FORECASTS * LONGEST_JET };

SHARED int forecast_input(int forecast, int term) { return INPUTS + forecast * LONGEST_JET + term; }

/* Where entry (i, j) of a symmetric matrix lies in its triangle. */
SHARED int triangle(int i, int j) { return i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j; }

#endif
