// DO_MAXIMISE of a model that has controls.
#include "gpu/kernels/tries.cuh"

template <int SECTION> __device__ __forceinline__ void search_section(int section, const Data &data, double *reduced) {
    const Workspace *work = &own.work;
    if constexpr (SECTION + 1 < SECTIONS)
        if (section != SECTION)
            return search_section<SECTION + 1>(section, data, reduced);
    const int lanes = lanes_a_state(&work->shape);
    const bool glances = takes_glance(work, RANK) && !scans_kinks(work);
    for (int64_t state = work->search.first + team.rank() / lanes; state < work->search.last;
         state += team.size() / lanes)
        if (!glances || !glance_state<SECTION>(data, state, reduced))
            choose_state<SECTION>(data, state, reduced);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) search(Teams teams) {
    Workspace *work = &own.work;
    join_team(teams, [&] {
        Operation operation = script_operation(&own.script);
        if (own.script.state != SCRIPT_RUNNING || !runs_model(operation.code))
            return 0;
        enter_substage(work, operation.out);
        return blocks_for((work->search.last - work->search.first) * lanes_a_state(&work->shape));
    });
    if (team.block >= team.blocks)
        return;
    Reductions reductions;
    const Data data(own.more_words ? own.more_words : own.word);
    search_section<0>(work->smooth.entered ? work->smooth.entered->section : 0, data, reductions.of);
    reductions.publish<REDUCED_DIED, REDUCTIONS>(team.launch->meeting.searched);
}
