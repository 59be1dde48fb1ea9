/* The bracket of one unknown, by trials that are no more exact than they need be: on a thinner grid while the root is
 * far off, and with a distribution that only just gives the condition its sign. */
#ifndef BELLMAN_LAX_H
#define BELLMAN_LAX_H

#include "solver/solve/equilibrium/market.h"

/* Sets the market's `rung`, if the instance is large enough to gain by one. */
void lax_choose_rung(Market *market, const Instance *instance);
/* The ends of a bracket that is found have been tried in full. */
Status lax_bracket(Market *market, Bracket *bracket);

#endif
