/* A growth file is shorthand for the model written out here. Messages name the growth file's own keys. */
#include "config/loader.h"

#define STEADY_CAPITAL(z) "((1/beta - 1 + delta) / (alpha * " z "))^(1 / (alpha - 1))"
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* In the order of GROWTH_KEYS. */
enum { ETA, BETA, ALPHA, DELTA, MU, RHO, SIGMA, NK, NZ, KMIN, KMAX, WIDTH };

static const struct {
    const char *description, *otherwise;
} PARAMETERS[GROWTH_PARAMETERS] = {
    [ETA] = {"coefficient of relative risk aversion", NULL},
    [BETA] = {"discount factor", NULL},
    [ALPHA] = {"capital's share of output", NULL},
    [DELTA] = {"depreciation rate", NULL},
    [MU] = {"intercept of log productivity", "0"},
    [RHO] = {"persistence of log productivity", NULL},
    [SIGMA] = {"standard deviation of the innovation to log productivity", NULL},
    [NK] = {"points on the capital grid", NULL},
    [NZ] = {"points on the productivity grid", NULL},
    [KMIN] = {"lowest point of the capital grid", "0.95 * " STEADY_CAPITAL("z.min")},
    [KMAX] = {"highest point of the capital grid", "1.05 * " STEADY_CAPITAL("z.max")},
    [WIDTH] = {"half the range of log productivity, in standard deviations", "3"},
};

typedef struct {
    const char *name, *text, *description;
} Written;

static const Written DEFINITIONS[] = {{"c", "z * k^alpha + (1 - delta) * k - k'", "consumption"}};
static const Written AGGREGATES[] = {
    {"K", "k", "mean capital"},
    {"C", "c", "mean consumption"},
    {"Y", "z * k^alpha", "mean output"},
    {"euler_error", "abs(1 - (beta * E(c^-eta * (alpha * z * k^(alpha - 1) + 1 - delta)))^(-1 / eta) / c)",
     "mean absolute Euler-equation error, as a share of consumption"},
};

static void write_field(Loader *loader, const char *text, const char *path, Place place, Field *field) {
    field->path = path;
    defer_expression(loader, text, (Location){.path = path}, place, &field->node);
}

static void write_parameter(Loader *loader, int p, Field *field) {
    write_field(loader, GROWTH_KEYS[p], GROWTH_KEYS[p], PLACE_FIXED, field);
}

static void read_parameter(Loader *loader, const cJSON *root, int p) {
    Parameter *parameter = &loader->model->parameter[p];
    const char *key = GROWTH_KEYS[p];
    const cJSON *item = json_keyword(root, key);
    int first = loader_pendings(loader);
    *parameter = (Parameter){.name = key, .description = PARAMETERS[p].description, .field.path = key};
    if (!item && PARAMETERS[p].otherwise) {
        write_field(loader, PARAMETERS[p].otherwise, key, PLACE_FIXED, &parameter->field);
    } else {
        if (!item)
            loader_mistake(loader, key, "required, but missing (%s)", parameter->description);
        read_scalar(loader, unwrap(loader, item, key, &parameter->description), (Location){.path = key}, PLACE_FIXED,
                    &parameter->field.node);
    }
    declare(loader, key, key, KIND_PARAMETER, p, first);
}

static void write_axes(Loader *loader, Process process) {
    Model *model = loader->model;
    Shock *z = &model->shock[model->shocks++];
    Grid *k = &model->state[model->states++];
    *z = (Shock){.name = "z", .description = "productivity", .process = process, .exponentiate = true};
    *k = (Grid){.name = "k", .description = "capital"};
    int first = loader_pendings(loader);
    write_parameter(loader, NZ, &z->n);
    write_parameter(loader, RHO, &z->rho);
    write_parameter(loader, SIGMA, &z->sigma);
    write_parameter(loader, MU, &z->mu);
    if (process == PROCESS_TAUCHEN)
        write_parameter(loader, WIDTH, &z->width);
    declare(loader, "z", "z", KIND_SHOCK, 0, first);
    first = loader_pendings(loader);
    write_parameter(loader, KMIN, &k->min);
    write_parameter(loader, KMAX, &k->max);
    write_parameter(loader, NK, &k->n);
    declare(loader, "k", "k", KIND_STATE, 0, first);
}

static Status write_formulas(Loader *loader, const Written *written, int count, Kind kind, Formula **formulas) {
    NEW(&loader->model->arena, *formulas, count, loader->log);
    for (int i = 0; i < count; i++) {
        int first = loader_pendings(loader);
        Formula *formula = &(*formulas)[i];
        *formula = (Formula){.name = written[i].name, .description = written[i].description};
        write_field(loader, written[i].text, formula->name, PLACE_OUTCOME, &formula->field);
        declare(loader, formula->name, formula->name, kind, i, first);
    }
    return OK;
}

static Status write_requirements(Model *model, Log *log) {
    const Parameter *parameter = model->parameter;
    const Requirement needs[] = {
        {parameter[BETA].field, 0, 1, true, true},       {parameter[ALPHA].field, 0, 1, true, true},
        {parameter[DELTA].field, 0, 1, false, false},    {parameter[ETA].field, 0, INFINITY, false, true},
        {parameter[NK].field, 2, INFINITY, false, true}, {parameter[KMIN].field, 0, INFINITY, false, true},
    };
    NEW(&model->arena, model->requirement, COUNT(needs), log);
    for (int r = 0; r < COUNT(needs); r++)
        model->requirement[model->requirements++] = needs[r];
    return OK;
}

Status read_growth_file(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    check_object(loader, root, "", GROWTH_KEYS);
    NEW(&model->arena, model->parameter, GROWTH_PARAMETERS, loader->log);
    Process process = json_keyword(root, "process") ? read_process(loader, root, "") : PROCESS_ROUWENHORST;
    if (process == PROCESS_NORMAL)
        loader_mistake(loader, "process", "must be \"rouwenhorst\" or \"tauchen\" in a growth file");
    else if (process != PROCESS_TAUCHEN && json_keyword(root, "width") && !loader->mistaken)
        loader_mistake(loader, "width", "has no effect on Rouwenhorst's method; add \"process\": \"tauchen\"");
    while (model->parameters < (process == PROCESS_TAUCHEN ? GROWTH_PARAMETERS : WIDTH))
        read_parameter(loader, root, model->parameters++);
    write_axes(loader, process == PROCESS_TAUCHEN ? process : PROCESS_ROUWENHORST);
    model->definitions = COUNT(DEFINITIONS);
    model->aggregates = model->distribution ? COUNT(AGGREGATES) : 0;
    TRY(write_formulas(loader, DEFINITIONS, model->definitions, KIND_DEFINITION, &model->definition));
    TRY(write_formulas(loader, AGGREGATES, model->aggregates, KIND_AGGREGATE, &model->aggregate));
    write_field(loader, "c > 0", "feasible", PLACE_REWARD, &model->feasible);
    write_field(loader, "crra(c, eta)", "reward", PLACE_REWARD, &model->reward);
    write_parameter(loader, BETA, &model->discount);
    read_field_key(loader, root, "", "tol", PLACE_FIXED, &model->tol);
    TRY(loader_link(loader));
    TRY(read_expectations(loader, NULL));
    return write_requirements(model, loader->log);
}
