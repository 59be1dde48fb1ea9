/* Estimates patience by the method of moments: finds the discount factor at which households hold three years of
 * income. Each solve starts from the one before.
 *
 *     cc estimate.c $(pkg-config --cflags --libs bellman) -o estimate */
#include <bellman.h>
#include <stdio.h>

static const char MODEL[] = "{\"parameters\": {\"beta\": 0.95, \"r\": 0.03},"
                            " \"shocks\": {\"y\": {\"process\": \"rouwenhorst\", \"n\": 5, \"rho\": 0.9,"
                            "                      \"sigma\": 0.2, \"exp\": true}},"
                            " \"states\": {\"a\": {\"min\": 0, \"max\": 80, \"n\": 1000, \"curvature\": 2}},"
                            " \"define\": {\"c\": \"(1 + r) * a + y - a'\"},"
                            " \"feasible\": \"c > 0\", \"reward\": \"crra(c, 2)\", \"discount\": \"beta\","
                            " \"aggregates\": {\"Wealth\": \"a\", \"Income\": \"y\"}}";
static const double TARGET = 3;

/* Wealth rises with patience, so bisection will do. */
static bellman_status estimate(bellman_solver *solver, double *beta) {
    for (double low = 0.90, high = 0.96; high - low > 1e-6;) {
        *beta = (low + high) / 2;
        bellman_status status = bellman_set(solver, "beta", *beta);
        if (status == BELLMAN_OK)
            status = bellman_solve(solver);
        if (status != BELLMAN_OK)
            return status;
        double ratio = bellman_number(solver, "Wealth") / bellman_number(solver, "Income");
        printf("beta %.6f gives wealth / income %.4f\n", *beta, ratio);
        if (ratio < TARGET)
            low = *beta;
        else
            high = *beta;
    }
    return BELLMAN_OK;
}

int main(void) {
    bellman_solver *solver = bellman_create();
    if (!solver)
        return BELLMAN_MACHINE_FAULT;
    double beta = 0;
    bellman_status status = bellman_load_string(solver, MODEL);
    if (status == BELLMAN_OK)
        status = estimate(solver, &beta);
    if (status == BELLMAN_OK)
        printf("estimate: beta = %.4f\n", beta);
    else
        fputs(bellman_message(solver), stderr);
    bellman_destroy(solver);
    return status;
}
