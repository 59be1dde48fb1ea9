/* The search of kernel/optimise.h, with the points that a block of states want to try gathered for the interpreter.
 * Part of search.c. */

typedef struct {
    Lanes lanes;
    const Workspace *work;
    const double *output[MOST_OUTPUTS];
    double input[INPUTS][LANES];
    double later[LONGEST_JET][LANES], discount[LANES], density[MAX_CONTROLS][LANES];
    int32_t origin[LANES];
} Tries;

/* Neighbouring lanes mostly lead to the same cell or to the next. */
SHARED int32_t cell_near(const double *list, int32_t hint, double x) {
    const double *knot = list + LIST_ENTRIES;
    if (hint + 3 >= (int32_t)list[LIST_COLUMNS] || !(x >= knot[hint] && x < knot[hint + 3]))
        return list_below(list, x);
    return hint + (x >= knot[hint + 1]) + (x >= knot[hint + 2]);
}

SHARED void interpolate(Tries *tries, Rank rank, int32_t offset, int n) {
    const Workspace *work = tries->work;
    const JetOutputs out = jet_outputs(rank);
    uint32_t laws = lottery_laws(work);
    int32_t below[MAX_SMOOTH] = {0}, step[MAX_SMOOTH], terms = 2 * __builtin_popcount(laws);
    for (int d = 0; d < rank.axes; d++)
        step[d] = plane_step(work, rank, work->smooth.axis[d]);
    for (int i = 0; i < n; i++) {
        Cell cell[MAX_SMOOTH];
        double lottery[2 * MAX_AXES], local[LOCAL_TERMS];
        for (int d = 0; d < rank.axes; d++) {
            double x = tries->output[out.arrival + d][i];
            below[d] = cell_near(work->smooth.knots[d], below[d], x);
            cell[d] = cell_of(work->smooth.knots[d], below[d], step[d], x);
        }
        for (int k = 0; k < terms; k++)
            lottery[k] = tries->output[out.laws + k][i];
        future_at(work, rank, (const double *)work->w + (int64_t)(tries->origin[i] + offset) * (1 + rank.axes), cell,
                  laws, lottery, local);
        tries->input[INPUT_FUTURE][i] = local[0];
        for (int d = 0; d < rank.axes; d++) {
            tries->input[INPUT_SLOPE + d][i] = local[LOCAL_SLOPE + d];
            tries->input[INPUT_FINENESS + d][i] = local[LOCAL_FINENESS + d];
        }
        for (int k = 0; k < triangle(rank.axes, 0); k++)
            tries->input[INPUT_CURVATURE + k][i] = local[LOCAL_CURVATURE + k];
    }
}

static void add_weighted(double *restrict sum, const double *restrict chance, const double *restrict x, bool first,
                         int n) {
    for (int i = 0; i < n; i++)
        sum[i] = (first ? 0 : sum[i]) + outcome_weight(chance[i], x[i]);
}

SHARED void sum_draws(Tries *tries, Rank rank, int n) {
    Interpreter *interpreter = tries->lanes.interpreter;
    const GridShape *shape = &tries->lanes.work->shape;
    const JetOutputs out = jet_outputs(rank);
    const double *chance = tries->output[out.chance];
    for (int32_t draw = 0; draw < shape->draws; draw++) {
        int32_t offset = load_draw(interpreter, shape, draw, n);
        interpreter_draw(interpreter, n);
        interpolate(tries, rank, offset, n);
        interpreter_future(interpreter, n);
        for (int k = 0; k < jet_length(rank); k++)
            add_weighted(tries->later[k], chance, tries->output[out.later + k], !draw, n);
        add_weighted(tries->discount, chance, tries->output[out.discount], !draw, n);
        for (int k = 0; k < rank.controls; k++)
            for (int i = 0; i < n; i++)
                tries->density[k][i] = larger(tries->output[out.density + k][i], draw ? tries->density[k][i] : 0);
    }
}

SHARED void try_points(Tries *tries, Rank rank, const Chooser *choosers, int n) {
    Lanes *lanes = &tries->lanes;
    const Smooth *smooth = &tries->work->smooth;
    int32_t buffer[LANES], pieces = piece_count(smooth);
    for (int i = 0; i < n; i++) {
        const Chooser *chooser = &choosers[lanes->lane[i]];
        lanes->action[i] = pieces > 1 ? chooser->option / pieces : chooser->option;
        for (int k = 0; k < rank.controls; k++) {
            tries->input[INPUT_PLACE + k][i] = chooser->ascent.place[k];
            tries->input[INPUT_PIECE + k][i] = pieces > 1 ? piece_of(smooth, chooser->option, k) : 0;
        }
    }
    const int32_t *next = load_actions(lanes, lanes->action, buffer, n);
    interpreter_carry(lanes->interpreter, lanes->lane, n);
    interpreter_action(lanes->interpreter, n);
    find_origins(lanes, lanes->lane, next, n, tries->origin);
    sum_draws(tries, rank, n);
}

/* Gives how many states still have points to try. */
SHARED int observe_points(Tries *tries, Rank rank, Chooser *choosers, int n) {
    const JetOutputs out = jet_outputs(rank);
    int32_t *lane = tries->lanes.lane, left = 0;
    for (int i = 0; i < n; i++) {
        Reading at;
        double later[LONGEST_JET];
        for (int k = 0; k < jet_length(rank); k++)
            at.jet[k] = tries->output[k][i], later[k] = tries->later[k][i];
        for (int k = 0; k < rank.controls; k++)
            at.control[k] = tries->output[out.control + k][i], at.density[k] = tries->density[k][i];
        at.discount = tries->discount[i];
        if (!chooser_observe(&choosers[lane[i]], tries->work, rank, &at, later, tries->output[out.open][i] != 0,
                             tries->lanes.reduced))
            lane[left++] = lane[i];
    }
    return left;
}

SHARED void optimise_lanes(Tries *tries, Rank rank, Chooser *choosers, int64_t first, int count) {
    int n = 0;
    for (int i = 0; i < count; i++)
        if (chooser_start(&choosers[i], tries->work, rank, first + i, tries->lanes.reduced))
            tries->lanes.lane[n++] = i;
    for (; n; n = observe_points(tries, rank, choosers, n))
        try_points(tries, rank, choosers, n);
}

/* The lanes' helpers count in points of a mesh: first of the one that is searched, and then of W's. */
static void optimise(const Workspace *work, Interpreter *interpreter, Chooser *choosers, int64_t first, int n,
                     double *reduced) {
    Tries tries;
    Workspace view = *work;
    Rank rank = work->smooth.rank;
    tries.work = work;
    view.shape.nx = (int32_t)(work->smooth.states / work->shape.nz);
    memcpy(view.shape.size + STATE, work->smooth.size, sizeof work->smooth.size);
    start_lanes(&tries.lanes, &view, interpreter, reduced);
    load_run(&tries.lanes, first, n);
    view.shape = work->shape;
    view.shape.nx /= 1 + rank.axes;
    for (int i = 0; i < n; i++)
        tries.lanes.row[i] = (int64_t)tries.lanes.z[i] * view.shape.nx;
    for (int k = 0; k < INPUTS; k++)
        interpreter->input[k] = tries.input[k];
    interpreter_outputs(interpreter, tries.output);

    /* The usual ranks get loops of known length. */
    if (rank.controls == 1 && rank.axes == 1)
        optimise_lanes(&tries, (Rank){1, 1}, choosers, first, n);
    else if (rank.controls == 2 && rank.axes == 1)
        optimise_lanes(&tries, (Rank){2, 1}, choosers, first, n);
    else if (rank.controls == 2 && rank.axes == 2)
        optimise_lanes(&tries, (Rank){2, 2}, choosers, first, n);
    else
        optimise_lanes(&tries, rank, choosers, first, n);
}
