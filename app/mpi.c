/* bellman-mpi: one sweep, or each round of an estimation, over many processes. Rank 0 keeps the books on its main
 * thread and solves on another. The other ranks ask for a batch of runs whenever they have none, sized by their own
 * pace, and send back each record. */
#include "app/app.h"

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ASK, RUNS, RECORD, DONE, LARGEST_BATCH = 4096 };
static const double BATCH_SECONDS = 0.25;

typedef struct {
    App *app;
    bellman_sweep *sweep;
    int status;
    int64_t runs[LARGEST_BATCH];
    int wanted, held, taken;
    double asked_at;
    bool exhausted;
} Participant;

static int record_words(const Participant *rank) {
    return (int)(bellman_sweep_record_size(rank->sweep) / sizeof(int64_t));
}

static int64_t claim_remotely(void *context) {
    Participant *rank = context;
    if (rank->taken == rank->held && !rank->exhausted) {
        MPI_Status status;
        bool quick = seconds_now() - rank->asked_at < BATCH_SECONDS;
        rank->wanted = quick && rank->wanted < LARGEST_BATCH ? 2 * rank->wanted
                       : !quick && rank->wanted > 1          ? rank->wanted / 2
                                                             : rank->wanted;
        MPI_Sendrecv(&rank->wanted, 1, MPI_INT, 0, ASK, rank->runs, LARGEST_BATCH, MPI_INT64_T, 0, RUNS, MPI_COMM_WORLD,
                     &status);
        MPI_Get_count(&status, MPI_INT64_T, &rank->held);
        rank->asked_at = seconds_now();
        rank->taken = 0;
        rank->exhausted = !rank->held;
    }
    return rank->exhausted ? -1 : rank->runs[rank->taken++];
}

static int store_remotely(void *context, const void *record) {
    return MPI_Send(record, record_words(context), MPI_INT64_T, 0, RECORD, MPI_COMM_WORLD) != MPI_SUCCESS;
}

static void *work_locally(void *context) {
    Participant *rank = context;
    rank->status = bellman_sweep_work(rank->sweep, NULL);
    return NULL;
}

/* MPI's blocking calls spin, which would take a core from the solving. */
static MPI_Status await_message(void) {
    for (MPI_Status status;; nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL))
        for (int tries = 0, arrived; tries < 4; tries++)
            if (MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, &status) == MPI_SUCCESS && arrived)
                return status;
}

/* Returns the worst status of the other ranks. */
static int serve(Participant *rank, void *record, int others) {
    int worst = 0;
    while (others) {
        MPI_Status message = await_message();
        int number, count = 0;
        if (message.MPI_TAG == RECORD) {
            MPI_Recv(record, record_words(rank), MPI_INT64_T, message.MPI_SOURCE, RECORD, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
            bellman_sweep_store(rank->sweep, record); /* a fault here ends the claims, and finishing reports it */
            continue;
        }
        MPI_Recv(&number, 1, MPI_INT, message.MPI_SOURCE, message.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (message.MPI_TAG == DONE) {
            worst = number > worst ? number : worst;
            others--;
            continue;
        }
        while (count < number && (rank->runs[count] = bellman_sweep_claim(rank->sweep)) >= 0)
            count++;
        MPI_Send(rank->runs, count, MPI_INT64_T, message.MPI_SOURCE, RUNS, MPI_COMM_WORLD);
    }
    return worst;
}

static int abort_for_memory(void) { return MPI_Abort(MPI_COMM_WORLD, out_of_memory()); }

/* Returns the worst status of any rank. */
static int lead_round(Participant *rank, int ranks) {
    pthread_t thread;
    void *record = malloc(bellman_sweep_record_size(rank->sweep));
    if (!record || pthread_create(&thread, NULL, work_locally, rank)) {
        free(record);
        return abort_for_memory();
    }
    int others = serve(rank, record, ranks - 1);
    pthread_join(thread, NULL);
    free(record);
    return tell(rank->app, rank->status) ? rank->status : others;
}

static int lead(Participant *rank, int ranks, const char *output) {
    int worst = 0;
    for (int64_t length = 1; length;) {
        const double *round = NULL;
        length = 0;
        if (!(worst = lead_round(rank, ranks)))
            worst = tell(rank->app, bellman_sweep_next_round(rank->sweep, &round, &length));
        MPI_Bcast(&length, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
        if (length)
            MPI_Bcast((void *)round, (int)length, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    }
    int status = tell(rank->app, bellman_sweep_finish(rank->sweep));
    return conclude_sweep(rank->app, status == BELLMAN_CANCELLED && worst ? worst : status, output);
}

static int take_round(Participant *rank, int64_t length) {
    double *round = malloc((size_t)length * sizeof *round);
    if (!round)
        return abort_for_memory();
    MPI_Bcast(round, (int)length, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    int status = tell(rank->app, bellman_sweep_take_round(rank->sweep, round, length));
    free(round);
    *rank = (Participant){.app = rank->app, .sweep = rank->sweep, .wanted = 1};
    return status;
}

static int follow(Participant *rank) {
    for (int64_t length = 0;;) {
        int status = length ? take_round(rank, length) : 0;
        if (!status)
            status = tell(rank->app,
                          bellman_sweep_work(rank->sweep, &(bellman_exchange){claim_remotely, store_remotely, rank}));
        MPI_Send(&status, 1, MPI_INT, 0, DONE, MPI_COMM_WORLD);
        MPI_Bcast(&length, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
        if (!length)
            return 0; /* rank 0 gives the job its status */
    }
}

typedef struct {
    cpu_set_t allowed;
    int cores;
} Affinity;

/* Of the ranks bound to a core, the one with fewest so far takes it, and in a tie the one with less choice. */
static void deal_cores(Affinity *affinities, int ranks) {
    for (int core = 0; core < CPU_SETSIZE; core++) {
        Affinity *taker = NULL;
        for (Affinity *next = affinities; next < affinities + ranks; next++)
            if (CPU_ISSET(core, &next->allowed) &&
                (!taker || next->cores < taker->cores ||
                 (next->cores == taker->cores && CPU_COUNT(&next->allowed) < CPU_COUNT(&taker->allowed))))
                taker = next;
        if (taker)
            taker->cores++;
    }
}

static int share_machine(App *app) {
    MPI_Comm machine;
    int place, ranks;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place);
    MPI_Comm_size(machine, &ranks);
    Affinity own = {0}, *affinities = calloc((size_t)ranks, sizeof *affinities);
    if (!affinities)
        return abort_for_memory();
    if (sched_getaffinity(0, sizeof own.allowed, &own.allowed)) /* more cores than a set can hold */
        memset(&own.allowed, 0xff, sizeof own.allowed);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, affinities, sizeof own, MPI_BYTE, machine);
    MPI_Comm_free(&machine);
    deal_cores(affinities, ranks);
    int cores = affinities[place].cores;
    free(affinities);
    return tell(app, bellman_share_machine(app->solver, place, ranks, cores));
}

static int prepare(Participant *rank, bool leads, char *output) {
    CHECKED(configure_sweep(rank->app, rank->sweep, leads, output));
    return tell(rank->app, (leads ? bellman_sweep_begin : bellman_sweep_join)(rank->sweep));
}

/* Every rank parses the same command line, and only rank 0 need say what is wrong with it. */
static int muted_errors = -1;

static void mute_errors(void) {
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere >= 0 && (muted_errors = dup(STDERR_FILENO)) >= 0)
        dup2(nowhere, STDERR_FILENO);
    close(nowhere);
}

static void unmute_errors(void) {
    if (muted_errors >= 0 && dup2(muted_errors, STDERR_FILENO) >= 0)
        close(muted_errors);
    muted_errors = -1;
}

/* Rank 0 prepares first, so that a mistake is reported once. */
static int run_shared_sweep(App *app) {
    char output[PATH_MAX];
    unmute_errors();
    int id, ranks, status = share_machine(app);
    MPI_Comm_rank(MPI_COMM_WORLD, &id);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Participant rank = {.app = app, .sweep = create_sweep(app), .wanted = 1};
    app->quiet |= id != 0;
    for (int turn = 0; turn < 2; turn++) {
        if (!status && (id != 0) == turn)
            status = prepare(&rank, !id, output);
        MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    if (!status)
        status = id ? follow(&rank) : lead(&rank, ranks, output);
    bellman_sweep_destroy(rank.sweep);
    return status;
}

int main(int argc, char **argv) {
    int provided, id, status = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &id);
    if (provided < MPI_THREAD_SERIALIZED) {
        fputs("bellman: this MPI cannot be called from threads\n", stderr);
        status = BELLMAN_MACHINE_FAULT;
    } else if (!id || (argc > 1 && (!strcmp(argv[1], "sweep") ||
                                    !strcmp(argv[1], "estimate")))) { /* any other command is for one process */
        if (id)
            mute_errors();
        status = app_main(argc, argv, run_shared_sweep);
        unmute_errors();
    }
    MPI_Finalize();
    return status;
}
