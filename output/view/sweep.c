/* The tables of a sweep. */
#include "output/view/runs.h"
#include "output/view/sample.h"
#include "output/view/words.h"

enum { MOST_LISTED = 30, MOST_TROUBLES = 10, LISTED_OUTCOMES = 6 };

typedef struct {
    int64_t count, first[MOST_TROUBLES];
} Troubles;

static void count_in(Troubles *troubles, int64_t run) {
    if (troubles->count++ < MOST_TROUBLES)
        troubles->first[troubles->count - 1] = run;
}

/* Messages are read only until more runs have warned than can be listed. */
static Status find_troubles(Reader *reader, const Runs *runs, Troubles *failures, Troubles *warned) {
    const Column *messages = reader_find(reader, "info_message");
    const char *message[SLAB];
    double status[SLAB];
    *failures = *warned = (Troubles){0};
    for (int64_t done = 0; done < runs->count; done += SLAB) {
        int length = at_most(runs->count - done, SLAB);
        bool reads = messages && warned->count <= MOST_TROUBLES;
        Arena scratch = {0};
        TRY(reader_get(reader, runs->status, done, length, TYPE_F64, status));
        Status read = reads ? reader_get_texts(reader, messages, done, length, &scratch, message) : OK;
        for (int i = 0; i < length && read == OK; i++)
            if (status[i] != 0)
                count_in(failures, done + i);
            else if (reads && *message[i])
                count_in(warned, done + i);
        arena_free(&scratch);
        TRY(read);
    }
    return OK;
}

static Status add_item(Digest *digest, const Runs *runs, Table *table, const Column *column, int64_t run) {
    double number;
    TRY(runs_values(digest, runs, column, &run, 1, &number));
    table_number(table, number, 6);
    return OK;
}

static Table *begin_list(Digest *digest, const Runs *runs, const char *title) {
    Table *table = digest_table(digest, title, "run");
    for (int v = 0; v < runs->varied_count; v++)
        table_column(table, runs->varied[v].name);
    return table;
}

static Status begin_row(Digest *digest, const Runs *runs, Table *table, int64_t run) {
    const Column *numbers;
    TRY(reader_need(&digest->reader, "run", &numbers));
    TRY(add_item(digest, runs, table, numbers, run));
    for (int v = 0; v < runs->varied_count; v++)
        TRY(add_item(digest, runs, table, runs->varied[v].column, run));
    return OK;
}

static Status list_troubles(Digest *digest, const Runs *runs, const Troubles *troubles, const char *title) {
    const Column *messages = reader_find(&digest->reader, "info_message");
    Table *table = begin_list(digest, runs, title);
    table_column(table, "status");
    table_column(table, "message");
    for (int f = 0; f < at_most(troubles->count, MOST_TROUBLES); f++) {
        const char *message = "";
        TRY(begin_row(digest, runs, table, troubles->first[f]));
        TRY(add_item(digest, runs, table, runs->status, troubles->first[f]));
        if (messages)
            TRY(reader_get_texts(&digest->reader, messages, troubles->first[f], 1, &digest->arena, &message));
        table_text(table, "%s", message);
    }
    return OK;
}

static Status list_runs(Digest *digest, const Runs *runs) {
    Table *table = begin_list(digest, runs, "Runs");
    int outcomes = at_most(runs->outcome_count, LISTED_OUTCOMES);
    for (int o = 0; o < outcomes; o++)
        table_column(table, outcome_name(runs->outcome[o]));
    for (int64_t run = 0; run < runs->count; run++) {
        TRY(begin_row(digest, runs, table, run));
        for (int o = 0; o < outcomes; o++)
            TRY(add_item(digest, runs, table, runs->outcome[o], run));
    }
    return OK;
}

static Status add_spread(Digest *digest, Table *table, const char *name, const Column *column) {
    Spread spread;
    TRY(sample_spread(&digest->reader, column, 0, column_items(column), &spread));
    table_text(table, "%s", name);
    table_number(table, spread.low, 6);
    table_number(table, spread.mean, 6);
    table_number(table, spread.high, 6);
    table_text(table, "%s", column->description ? column->description : "");
    return OK;
}

static Status describe_spreads(Digest *digest, const Runs *runs) {
    Table *table = digest_table(digest, "Varied", "name|lowest|mean|highest|");
    for (int v = 0; v < runs->varied_count; v++)
        TRY(add_spread(digest, table, runs->varied[v].name, runs->varied[v].column));
    table = digest_table(digest, "Results", "name|lowest|mean|highest|");
    for (int o = 0; o < runs->outcome_count; o++)
        TRY(add_spread(digest, table, outcome_name(runs->outcome[o]), runs->outcome[o]));
    const Column *bounds = reader_find(&digest->reader, "error_bound");
    return bounds ? add_spread(digest, table, "error bound", bounds) : OK;
}

static Status describe_fixed(Digest *digest) {
    Reader *reader = &digest->reader;
    Table *table = digest_table(digest, "Parameters common to all runs", "name|value|");
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->role != ROLE_PARAMETER || column->rank > 1)
            continue;
        Spread spread;
        TRY(sample_spread(reader, column, 0, column_items(column), &spread));
        if (spread.low != spread.high)
            continue;
        table_text(table, "%s", column->name);
        table_number(table, spread.low, 8);
        table_text(table, "%s", column->description ? column->description : "");
    }
    return OK;
}

static void describe_extent(Digest *digest, const Runs *runs, int64_t failed) {
    Word count = word_count((double)runs->count);
    const char *noun = runs->count == 1 ? "run" : "runs";
    digest->sound = !failed;
    digest->verdict = failed ? digest_words(digest, "A sweep of %s %s, of which %s failed.", count.s, noun,
                                            word_count((double)failed).s)
                             : digest_words(digest, "A sweep of %s %s, all solved.", count.s, noun);
    Table *table = digest_table(digest, "Sweep", NULL);
    double whole = digest_number(digest, "info_runs");
    table_text(table, "runs");
    if (whole > (double)runs->count)
        table_text(table, "%s of %s (shard %g/%g)", count.s, word_count(whole).s, digest_number(digest, "info_shard"),
                   digest_number(digest, "info_shards"));
    else
        table_text(table, "%s", count.s);
    describe_origin(digest, table);
}

Status describe_sweep(Digest *digest) {
    Runs runs;
    Troubles failures, warned;
    TRY(runs_read(digest, &runs));
    TRY(find_troubles(&digest->reader, &runs, &failures, &warned));
    describe_extent(digest, &runs, failures.count);
    if (warned.count && digest->warnings < MOST_WARNINGS)
        digest->warning[digest->warnings++] = "some runs gave warnings, which are listed below and in info_message";
    TRY(describe_fixed(digest));
    TRY(describe_spreads(digest, &runs));
    if (runs.count <= MOST_LISTED)
        TRY(list_runs(digest, &runs));
    TRY(list_troubles(digest, &runs, &failures,
                      failures.count > MOST_TROUBLES ? "The first runs that failed" : "Failed runs"));
    TRY(list_troubles(digest, &runs, &warned,
                      warned.count > MOST_TROUBLES ? "The first runs with warnings" : "Runs with warnings"));
    return plot_sweep(digest, &runs);
}
