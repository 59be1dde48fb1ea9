/* SEARCH_CLIMB after another, along a lone state's grid. By then few states move, and the drops in reward that the last
 * climb left show which will not, with no reward evaluated. The policy comes out the same. Part of search.c. */

enum { CROWDED_ONE_IN = 3 }; /* so many states in doubt are climbed sooner with their whole block */

/* Lists the lanes that are not clear of both neighbours by more than rounding or a tie, of n states in one row. */
static int list_unsettled(const Workspace *work, const Drop *restrict drop, int64_t first, int n, int32_t *lane) {
    const int32_t *restrict next = work->next + first, last = work->shape.nx - 1;
    const double *restrict w = (const double *)work->w + (first - first % work->shape.nx),
                           *restrict reward = (const double *)work->reward + first, huge = work->search.huge;
    int64_t doubts[LANES];
    for (int i = 0; i < n; i++) {
        const int32_t at = next[i] < 0 ? 0 : next[i];
        const double here = w[at], size = fabs(reward[i] + here), bar = CLEAR_MARGIN * size;
        const bool stays = (drop[first + i].down - (w[at - (at > 0)] - here) > bar) &
                           (drop[first + i].up - (w[at + (at < last)] - here) > bar) & (size < huge);
        doubts[i] = (next[i] != DOOMED) & (!stays | (next[i] < 0));
    }
    return list_lanes(lane, doubts, n);
}

static void climb_listed(const Workspace *work, Interpreter *interpreter, const int32_t *state, int n, Drop *drop,
                         double *reduced) {
    Lanes lanes;
    Summits top;
    int32_t next[LANES];
    for (int i = 0; i < n; i++)
        next[i] = work->next[state[i]], lanes.action[i] = next[i] < 0 ? 0 : next[i];
    start_lanes(&lanes, work, interpreter, reduced);
    load_list(&lanes, state, n);
    evaluate(&lanes, NULL, n);
    ascend(&lanes, next, n, &top);
    for (int i = 0; i < n; i++) {
        climb_settle(work, state[i], summit(&top, i), top.ties[i] >= 2, false, reduced);
        drop[state[i]] = drop_at(&top, i);
    }
}

static void reclimb_states(const Workspace *work, Interpreter *interpreter, int64_t first, int count, Drop *drop,
                           double *reduced) {
    int32_t lane[LANES], state[LANES];
    int listed = 0;
    for (int64_t end = first + count, n; first < end; first += n) {
        n = least(least(end - first, LANES), work->shape.nx - first % work->shape.nx);
        const int unsettled = list_unsettled(work, drop, first, (int)n, lane);
        if (unsettled * CROWDED_ONE_IN > LANES) {
            climb_states(work, interpreter, first, (int)n, true, drop, reduced);
            continue;
        }
        if (listed + unsettled > LANES)
            climb_listed(work, interpreter, state, listed, drop, reduced), listed = 0;
        for (int k = 0; k < unsettled; k++)
            state[listed++] = (int32_t)first + lane[k];
    }
    if (listed)
        climb_listed(work, interpreter, state, listed, drop, reduced);
}
