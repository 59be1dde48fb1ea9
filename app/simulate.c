#include "app/app.h"

#include <stdio.h>

int run_simulate(App *app) {
    const char *panel = flag_value(app, "output"), *csv = flag_value(app, "csv");
    uint64_t agents = 0, periods = 0, burn = 0, seed = 0;
    CHECKED(flag_whole(app, "agents", 1, &agents));
    CHECKED(flag_whole(app, "periods", 1, &periods));
    CHECKED(flag_whole(app, "burn", 0, &burn));
    CHECKED(flag_whole(app, "seed", 0, &seed));
    if (!agents || !periods)
        return usage_error(app, "simulate needs --agents N and --periods T");
    CHECKED(check_output(app, panel, NULL));
    CHECKED(check_output(app, csv, panel));
    CHECKED(tell(app, bellman_simulate(app->solver, app->files[0], (int64_t)agents, (int64_t)periods, (int64_t)burn,
                                       seed, panel, csv)));
    if (!app->quiet)
        fputs(bellman_text(app->solver), stdout);
    return 0;
}
