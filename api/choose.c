/* Which back end finishes the whole process sooner, and what the machine offers. */
#include "api/solver.h"

#include "solver/base/host.h"
#include "solver/base/isa.h"
#include "solver/plan/shape.h"
#include "solver/solve/footprint.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Starting the driver and loading kernels; compiling the longest, for grids and for controls; and the others. */
static const double GPU_START_SECONDS = 0.34, COMPILE_SECONDS[] = {1.3, 8}, COMPILE_CORE_SECONDS = 2.5;
/* The last is the share of its cores that the CPU turns into speed. */
static const double GPU_IN_CORES = 150, CORE_EFFICIENCY = 0.8;

static bool gpu_is_sooner(bellman_solver *solver, double core_seconds) {
    double cores = 1 + CORE_EFFICIENCY * (pool_size(solver_pool(solver)) - 1);
    double saved = core_seconds / cores - core_seconds / GPU_IN_CORES - GPU_START_SECONDS;
    return saved > COMPILE_SECONDS[solver->model.controls > 0] + COMPILE_CORE_SECONDS / cores ||
           (saved > 0 && gpu_has_seen(solver->structure));
}

/* What the kernels are printed from, in which one number is as good as another. */
static Status find_structure(bellman_solver *solver) {
    const Model *model = &solver->model;
    Arena scratch = {0};
    Hash *of;
    NEW(&scratch, of, model->graph.count, &solver->log);
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        if (node->uses & USES_POINT)
            of[i] = hash_bytes(of[i], (int[]){node->op, node->index}, 2 * sizeof(int));
        for (int k = 0; k < 3 && node->uses & USES_POINT && node->operand[k] != NO_NODE; k++)
            of[i] = hash_bytes(of[i], &of[node->operand[k]], sizeof *of);
    }
    int counts[] = {solver->options.single, model->shocks, model->states, model->choices, model->controls};
    Field fields[] = {model->reward, model->feasible, model->discount};
    Hash structure = hash_bytes((Hash){0}, counts, sizeof counts);
    for (size_t f = 0; f < sizeof fields / sizeof *fields; f++)
        if (field_given(fields[f]))
            structure = hash_bytes(structure, &of[fields[f].node], sizeof *of);
    for (int x = 0; x < model->states; x++)
        if (law_given(&model->state[x].law))
            structure = hash_bytes(structure, &of[solver->plan.motion.next[x]], sizeof *of);
    solver->structure = structure;
    arena_free(&scratch);
    return OK;
}

/* The cheap half of the proof settles nearly every model. */
static Status lacks_proof(bellman_solver *solver, Instance *instance, Environment *environment, bool *lacks) {
    TRY(plan_environment(&solver->plan, instance, solver_pool(solver), environment));
    *lacks = true;
    for (int x = 0; x < solver->model.states; x++) {
        Curvature curvature = {.obstacle = ""};
        if (solver->plan.form[x].possible &&
            instance->nx <= (int64_t)instance->size[STATE + x] * instance->size[STATE + x])
            TRY(shape_reward(environment, &solver->plan.form[x], &curvature));
        *lacks &= curvature.obstacle != NULL;
    }
    return OK;
}

/* The proof is tried only where the answer matters, and where it needs no forecast. */
static Status wants_gpu(bellman_solver *solver, Instance *instance, double runs, bool *wanted) {
    Footprint bytes = footprint(instance, &solver->options);
    double total = bytes.backend + bytes.host;
    *wanted = gpu_is_sooner(solver, runs * core_seconds(instance, &solver->options, true)) ||
              (total > 256e6 && total > host_available_bytes());
    if (*wanted || solver->model.forecasts ||
        !gpu_is_sooner(solver, runs * core_seconds(instance, &solver->options, false)))
        return OK;
    TRY(host_require(bytes.host, "the model", &solver->log));
    TRY(instance_build(instance));
    Environment environment;
    Status status = lacks_proof(solver, instance, &environment, wanted);
    arena_free(&environment.arena);
    return status;
}

Status solver_choose_backend(bellman_solver *solver, Instance *instance, double runs) {
    bool *on_gpu = &solver->account.on_gpu;
    /* The host takes part in every step of these, but for a sprint's, so a GPU gains little. */
    bool recurses =
        runs > 1 ? model_recurses(&solver->model) || model_has_taste(&solver->model) : instance_recurses(instance);
    *on_gpu = solver->choice == BACKEND_GPU;
    if (solver->choice != BACKEND_CPU)
        TRY(find_structure(solver));
    if (*on_gpu)
        return share_open_gpu(solver, &solver->log);
    if (solver->choice == BACKEND_AUTO &&
        (!recurses || (solver->plan.forecasts.simple && runs == 1 && !solver->options.textbook)))
        TRY(wants_gpu(solver, instance, runs, on_gpu));
    if (!*on_gpu)
        return OK;
    Log ignored = {0};
    double free_bytes = 0, held = solver->backend_is_gpu ? solver->engine.admitted : 0;
    Status opened = share_open_gpu(solver, &ignored);
    *on_gpu = opened == OK && gpu_free_bytes(solver->gpu, &free_bytes, &ignored) == OK;
    log_free(&ignored);
    if (opened == BAD_INPUT) /* --gpu names no card, which the user must hear */
        return share_open_gpu(solver, &solver->log);
    Footprint bytes = footprint(instance, &solver->options);
    if (*on_gpu && bytes.backend > free_bytes + held) {
        log_warning(&solver->log, "the model needs %s of GPU memory and %s is free, so the CPU takes it",
                    word_bytes(bytes.backend).s, word_bytes(free_bytes).s);
        *on_gpu = false;
    }
    return OK;
}

const char *name_cpu(bellman_solver *solver) {
    if (*solver->cpu_name)
        return solver->cpu_name;
    char start[1024] = "";
    int file = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    const char *name = file >= 0 && read(file, start, sizeof start - 1) > 0 ? strstr(start, "\nmodel name") : NULL;
    name = name ? strstr(name, ": ") : NULL;
    if (file >= 0)
        close(file);
    snprintf(solver->cpu_name, sizeof solver->cpu_name, "%.*s", name ? (int)strcspn(name + 2, "\n") : 3,
             name ? name + 2 : "CPU");
    return solver->cpu_name;
}

static Status devices(bellman_solver *solver) {
    text_printf(&solver->text, "cpu    %s: %d threads, %s, %s of memory available\n", name_cpu(solver), host_cores(),
                isa_name(isa_best()), word_bytes(host_available_bytes()).s);
    gpu_describe(&solver->text);
    return OK;
}

bellman_status bellman_devices(bellman_solver *solver) { API_CALL(solver, devices(solver)); }
