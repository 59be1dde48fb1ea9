// Runs a script as far as its next search. Every block applies the rule to its own copy, from the same reductions, so
// all come to the same decision and none has to be told. It compiles once for each precision, whatever the model.
#include "gpu/kernels/team.cuh"

#include "gpu/kernels/operations.cuh"

// A small model that has a block to itself evaluates its policy in shared memory, if the launch left room.
extern __shared__ real room[];
__shared__ bool fits, resident;

// Slots of keys take turns: one is being filled, one read, and the one before that cleared.
__shared__ int slot;

__device__ __forceinline__ bool fits_room() {
    unsigned bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    return PRODUCT != BY_GEMMS && ON_GRIDS && team.blocks == 1 && own.script.rule == RULE_BELLMAN &&
           2 * state_count(&own.work.shape) * sizeof(real) <= bytes;
}

// The workspace then names the copies, and `home` the arrays that they came from. Between routines only W is of use.
OPERATION move_iterates() {
    __shared__ real *home[2];
    const int count = (int)state_count(&own.work.shape),
              last = own.script.at == own.script.start[own.script.routine] ? ARRAY_W : ARRAY_W_NEXT;
#pragma unroll 1
    for (int name = ARRAY_W; name <= last; name++) {
        const real *from = (const real *)workspace_array(&own.work, name);
        real *to = resident ? home[name] : room + name * count;
#pragma unroll 1
        for (int first = threadIdx.x; first < count; first += 4 * blockDim.x) {
            real x[4];
#pragma unroll
            for (int d = 0; d < 4; d++)
                x[d] = from[min(first + d * blockDim.x, count - 1)];
#pragma unroll
            for (int d = 0; d < 4; d++)
                if (first + d * blockDim.x < count)
                    to[first + d * blockDim.x] = x[d];
        }
    }
    team.sync([count] {
        if ((resident = !resident))
            home[ARRAY_W] = (real *)own.work.w, home[ARRAY_W_NEXT] = (real *)own.work.w_next;
        own.work.w = resident ? room : home[ARRAY_W], own.work.w_next = resident ? room + count : home[ARRAY_W_NEXT];
    });
}

__device__ __forceinline__ uint64_t *keys_of(Operation operation) {
    bool shares = operation.measured && is_product(operation.code) && team.blocks > 1;
    return shares ? team.launch->meeting.measured[slot] : nullptr;
}

__device__ __forceinline__ void run_operation(Operation operation) {
    real *in = (real *)workspace_array(&own.work, operation.in),
         *out = (real *)workspace_array(&own.work, operation.out);
    uint64_t *keys = keys_of(operation);
    if (PRODUCT != BY_GEMMS && ON_GRIDS && is_product(operation.code) && operation.feed == DO_VALUE &&
        !operation.measured && !own.work.doomed)
        product<true>(operation, in, out, keys);
    else if (is_product(operation.code))
        product<false>(operation, in, out, keys);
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
    else if (!CONTROLS && operation.code <= DO_DOOM)
        at_each_state(operation, in, out);
    else
        __trap();
}

OPERATION advance() {
    __builtin_assume(!LINKS || own.script.rule == RULE_COUNT);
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
        collect<REDUCED_HIGH, REDUCED_DIED>(keys);
        clear_keys(team.launch->meeting.measured[(slot + KEY_SLOTS - 1) % KEY_SLOTS], REDUCED_DIED);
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

// Policy evaluation over more than four nodes gains more from registers than from a second block.
constexpr int BLOCKS_A_PROCESSOR = ON_GRIDS && PRODUCT != 4 && PRODUCT != BY_GEMMS ? 1 : 2;

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_A_PROCESSOR)
    run_script(Launch *launches, int stride, int resumption) {
    join_team(launches, stride, [&] {
        bool waits = (wants_search() && resumption != SEARCH_DONE) || (own.gathered && resumption != GEMMS_DONE);
        return own.script.state != SCRIPT_RUNNING || waits ? 0 : own.blocks;
    });
    if (team.block >= team.blocks)
        return;
    if (threadIdx.x == 0) {
        fits = fits_room(), resident = false, slot = 0, staged = nullptr;
        if (wants_search())
            collect<REDUCED_DIED, REDUCTIONS>(team.launch->meeting.searched);
        clear_keys(team.launch->meeting.measured[0], KEY_SLOTS * REDUCED_DIED);
    }
    team.sync([] { // from here on no block reads the arguments, so they may be written
        clear_keys(team.launch->meeting.searched, REDUCTIONS);
        if (wants_search())
            advance();
    });
    while (own.script.state == SCRIPT_RUNNING && !wants_search()) {
        if (ON_GRIDS && fits && resident != (own.script.routine == EVALUATE_POLICY || own.script.routine == DAMP))
            move_iterates();
        int at = own.script.at;
        for (;; at++) { // the rule is one thread's work, which all the others wait for
            run_operation(own.script.operation[at]);
            if (PRODUCT == BY_GEMMS || !own.script.operation[at].runs_on)
                break;
            team.sync();
        }
        team.sync([at] {
            script_catch_up(&own.script, &own.work, at);
            conclude(script_operation(&own.script));
        });
        if (own.gathered)
            break;
    }
    if (ON_GRIDS && resident)
        move_iterates();
    if (team.block == 0)
        copy_words(&team.launch->arguments, &own, sizeof own - sizeof own.script.sum);
}
