/* Each input is tried as a table and as the argument of --vary. */
#include "config/points.h"
#include "tests/fuzz/fuzz.h"

enum { PARAMETERS = 6 };

static void require_sound(Points *points, const Model *model, Status status, Log *log) {
    require_explained(status, log);
    REQUIRE(status != OK || (points->runs >= 1 && points->runs <= MOST_RUNS && points->columns >= 1));
    for (int64_t run = 0; run < points->runs; run += 1 + points->runs / 64) {
        double override[PARAMETERS + 1];
        points_override(points, model, run, override);
        for (int c = 0; c < points->columns; c++)
            REQUIRE(isfinite(override[points->parameter[c]]));
    }
    if (points->runs < 1000)
        points_hash(points, (Hash){0});
    points_free(points);
    log_free(log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[PARAMETERS] = {"r", "beta", "eta", "rk", "RK", "β"};
    Parameter parameters[PARAMETERS];
    for (int p = 0; p < PARAMETERS; p++)
        parameters[p] = (Parameter){.name = names[p], .field.path = "eta"};
    Model model = {.source = "model", .parameters = PARAMETERS, .parameter = parameters, .unknowns = 1};
    Points points = {0};
    Log log = {0};
    require_sound(&points, &model, points_read_text(&points, &model, (const char *)data, size, "fuzz", &log), &log);
    Text text = {0};
    text_append(&text, (const char *)data, size);
    require_sound(&points, &model, points_vary(&points, &model, text_string(&text), &log), &log);
    text_free(&text);
    return 0;
}
