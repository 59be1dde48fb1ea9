/* Sweeps of Gauss and Seidel on mass = mass x P, along an itinerary. Mass that is on its way waits at each state for
 * that state's turn, and then moves on. What passes a state in a sweep is in proportion to its mass in the long run,
 * and nothing is subtracted. */
#ifndef BELLMAN_RELAXATION_H
#define BELLMAN_RELAXATION_H

#include "solver/solve/anderson.h"
#include "solver/solve/distribution/classes.h"
#include "solver/solve/distribution/lumping.h"

typedef struct {
    int32_t state, at; /* the latter in `waiting` */
    int32_t legs;
    double stay; /* the periods for which mass is there, once it has come */
} Call;

typedef struct {
    int32_t to, row; /* where the point's nodes start in `waiting`, and their chances in `chain` */
    double chance;
} Leg;

/* Start from {0}, and free the arena whatever the status. */
typedef struct {
    Arena arena;
    const LumpedPolicy *policy;
    int32_t width; /* the shocks' nodes, padded */
    int64_t calls; /* 0 if the chain is not one for sweeps */
    Call *call;
    Leg *leg;
    double *chain;   /* [kind][z], and a row for those who leave */
    double *waiting; /* [x][z], and then those who have left */
    Anderson anderson;
    double *before;
} Relaxation;

/* Whether to try it before a lumping. */
bool relaxation_pays(const Instance *instance, bool on_host);
/* Of the recurrent states. */
Status relaxation_open(Relaxation *relaxation, LumpedPolicy *policy, const Classes *classes);
/* Gives those of them the mass that passes in the last of a few sweeps from `mass`. */
void relaxation_sweep(const Relaxation *relaxation, const double *mass, double *moved);
/* Replaces `mass` by a mix of what the last few have led to, and gives how far that changed it. */
double relaxation_mix(Relaxation *relaxation, const double *moved, double *mass);

/* One sweep. Unless `start` is NULL, that mass moves in place of what is waiting. */
typedef struct {
    void (*sweep)(const Relaxation *relaxation, const double *start, double *passed);
} RelaxationLoops;

#endif
