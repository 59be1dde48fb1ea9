// Runs a script as far as its next search. Every block applies the rule to its own copy, from the same reductions, so
// all come to the same decision and none has to be told. Only as a climber does it depend on the model.
#include "gpu/kernels/team.cuh"

#include "gpu/kernels/operations.cuh"
#include "gpu/kernels/room.cuh"
#if CLIMBS
#include "gpu/kernels/climb.cuh"
#else
#include "gpu/kernels/passes.cuh"
#endif

// Slots of keys take turns: one is being filled, one read, and the one before that cleared.
__shared__ int slot;

__device__ __forceinline__ uint64_t *keys_of(Operation operation) {
    bool reduces =
        (!BARE && operation.measured && is_product(operation.code)) || (CLIMBS && operation.code == DO_MAXIMISE);
    return reduces && team.blocks > 1 ? team.launch->meeting.measured[slot] : nullptr;
}

OPERATION climb_in_place(uint64_t *keys) {
#if CLIMBS
    Reductions reductions;
    climb(Data(own.more_words ? own.more_words : own.word), reductions);
    reductions.publish<REDUCED_FLAT, REDUCTIONS>(keys);
#endif
}

__device__ __forceinline__ void run_operation(Operation operation) {
    real *in = (real *)workspace_array(&own.work, operation.in),
         *out = (real *)workspace_array(&own.work, operation.out);
    uint64_t *keys = keys_of(operation);
    if (PRODUCT >= IN_TILES && ON_GRIDS && is_product(operation.code) && operation.feed == DO_VALUE &&
        !operation.measured && !own.work.doomed)
        product<true>(operation, in, out, keys);
    else if (!BARE && is_product(operation.code))
        product<false>(operation, in, out, keys);
    else if (CLIMBS && operation.code == DO_MAXIMISE)
        climb_in_place(keys);
#if !CLIMBS
    else if (ON_GRIDS && operation.code == DO_REFINE)
        refine();
    else if (ON_GRIDS && operation.code == DO_SUMMARISE)
        summarise(in);
    else if (PRICES && operation.code == DO_OPERAND)
        find_operand(operation.in, (double *)out);
    else if (PRICES && operation.code == DO_FORECAST)
        forecast(operation.out, (const double *)in);
    else if (LINKS && operation.code == DO_COMBINE)
        combine(operation, (double *)out);
    else if (CONTROLS && operation.code == DO_MIX)
        mix((double *)out);
    else if (CONTROLS && operation.code == DO_COMPARE)
        compare();
    else if (CONTROLS && operation.code == DO_HARVEST)
        harvest();
    else if (CONTROLS && operation.code == DO_DOOM)
        locate_doom((const double *)in, (double *)out);
    else if (LINKS && LOOKS_AHEAD && operation.code == DO_WEIGH)
        weigh((const double *)in);
    else if (LINKS && LOOKS_AHEAD && operation.code == DO_SCATTER)
        scatter((const double *)in, (double *)out);
#endif
    else if (!CONTROLS && operation.code <= DO_DOOM)
        at_each_state(operation, in, out);
    else
        __trap();
}

OPERATION advance() {
    __builtin_assume(!LINKS || own.script.rule == RULE_COUNT);
    __builtin_assume(!CLIMBS || own.script.rule == RULE_BELLMAN);
    script_advance(&own.script, &own.work);
}

__device__ __forceinline__ void clear_keys(uint64_t *keys, int count) {
    if (team.block == 0)
        for (int i = 0; i < count; i++)
            in_global(keys)[i] = 0;
}

// A product by cuBLAS is in two halves, and the host's part comes between them.
__device__ __forceinline__ void conclude(Operation operation) {
    if (uint64_t *keys = keys_of(operation)) {
        collect<REDUCED_HIGH, REDUCTIONS>(keys);
        clear_keys(team.launch->meeting.measured[(slot + KEY_SLOTS - 1) % KEY_SLOTS], REDUCTIONS);
        slot = (slot + 1) % KEY_SLOTS;
    }
    if (PRICES && operation.code == DO_FORECAST)
        collect<REDUCED_CHANGED, REDUCED_CHANGED + 1>(team.launch->meeting.searched);
    for (int k = 0; CONTROLS && operation.code == DO_COMPARE && k < MIXED; k++)
        own.script.sum[k] = __ldcg(team.launch->arguments.script.sum + k);
    own.gathered = PRODUCT == BY_GEMMS && is_product(operation.code) && !own.gathered;
    if (!own.gathered)
        advance();
}

__device__ __forceinline__ bool wants_search() { return runs_model(script_operation(&own.script).code); }

__device__ __forceinline__ bool goes_on() {
    const bool climbs = CLIMBS && own.work.search.method == SEARCH_CLIMB;
    return own.script.state == SCRIPT_RUNNING && (climbs || !wants_search());
}

// The rule is one thread's work, which all the others wait for. So this runs as many operations as can do without it,
// and gives the place of the last.
__device__ __forceinline__ int run_on() {
    if (evaluates_in_room()) {
        evaluate_in_room();
        return own.script.start[EVALUATE_POLICY + 1] - 1;
    }
    for (int at = own.script.at;; at++) {
        run_operation(own.script.operation[at]);
        if (PRODUCT == BY_GEMMS || !own.script.operation[at].runs_on)
            return at;
        team.sync();
    }
}

// Policy evaluation over more than four nodes gains more from registers than from a second block.
constexpr int BLOCKS_A_PROCESSOR = CLIMBS || (ON_GRIDS && PRODUCT != 4 && PRODUCT >= IN_TILES) ? 1 : 2;

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_A_PROCESSOR) run_script(Teams teams, int resumption) {
    join_team(teams, [&] {
        if (BARE && resumption == RUNG_DONE) {
            if (!own.legs || !ladder_rung_is_done(&own.script))
                return 0;
            ladder_go_on(&own.script, &own.work);
            own.legs--, own.blocks = own.blocks_then[own.script.iteration.rungs];
        }
        bool waits = (wants_search() && resumption != SEARCH_DONE) || (own.gathered && resumption != GEMMS_DONE);
        return own.script.state != SCRIPT_RUNNING || waits ? 0 : BARE ? teams.stride : own.blocks;
    });
    if (team.block >= team.blocks)
        return;
    if (threadIdx.x == 0) {
        fits = fits_room(), resident = false, slot = 0, staged = nullptr;
        if (wants_search())
            collect<REDUCED_DIED, REDUCTIONS>(team.launch->meeting.searched);
        clear_keys(team.launch->meeting.measured[0], KEY_SLOTS * REDUCTIONS);
    }
    team.sync([] { // from here on no block reads the arguments, so they may be written
        clear_keys(team.launch->meeting.searched, REDUCTIONS);
        if (wants_search())
            advance();
    });
    while (goes_on()) {
        if (ON_GRIDS && PRODUCT >= IN_TILES && fits && resident != wants_room())
            move_iterates();
        const int at = run_on();
        team.sync([at] {
            script_catch_up(&own.script, &own.work, at);
            conclude(script_operation(&own.script));
        });
        if (own.gathered)
            break;
    }
    if (ON_GRIDS && PRODUCT >= IN_TILES && resident)
        move_iterates();
    if (team.block == 0)
        copy_words(&team.launch->arguments, &own, sizeof own - sizeof own.script.sum);
}
