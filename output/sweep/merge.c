#include "output/sweep/merge.h"

#include "output/writer.h"
#include "solver/expr/lattice.h"

#include <string.h>

enum { SLAB = 1 << 16 };

typedef struct {
    Reader model; /* the first shard given, which the others must match */
    const char *fingerprint;
    double shards, runs;
    const char **path; /* by shard */
    Column *columns;
    Writer *writer;
    void *slab;
    int64_t merged; /* runs so far */
    bool mixed;     /* the shards come from both back ends */
} Merge;

static bool same_form(const Column *a, const Column *b) {
    bool same = !strcmp(a->name, b->name) && a->type == b->type && a->rank == b->rank &&
                column_has_axis(a, "run") == column_has_axis(b, "run");
    for (int d = column_has_axis(a, "run"); same && d < a->rank; d++)
        same = a->shape[d] == b->shape[d];
    return same;
}

static Status enrol(Merge *merge, Reader *shard, int given) {
    const char *fingerprint;
    double index, shards;
    const Column *status;
    TRY(reader_need_kind(shard, "sweep"));
    TRY(reader_need(shard, "status", &status));
    TRY(reader_text(shard, "info_fingerprint", &fingerprint));
    TRY(reader_number(shard, "info_shard", &index));
    TRY(reader_number(shard, "info_shards", &shards));
    bool same = !strcmp(fingerprint, merge->fingerprint) && shard->count == merge->model.count;
    for (int c = 0; same && c < shard->count; c++)
        same = same_form(&shard->columns[c], &merge->model.columns[c]);
    if (!same)
        return FAIL(shard->log, BAD_INPUT, "%s: does not match %s: the model, the points or the options differ",
                    shard->path, merge->model.path);
    if (shards != merge->shards || !(index >= 0 && index < shards))
        return FAIL(shard->log, BAD_INPUT, "%s: does not match %s: it is one of %.0f shards, not of %.0f", shard->path,
                    merge->model.path, shards, merge->shards);
    if (!merge->mixed && (merge->mixed = strcmp(shard->heading.backend, merge->model.heading.backend) != 0))
        log_warning(shard->log, "%s was solved on the %s and %s on the %s; the merged result names only the %s",
                    merge->model.path, merge->model.heading.backend, shard->path, shard->heading.backend,
                    merge->model.heading.backend);
    if (index > given) /* then an earlier one is missing, and that will be said */
        return OK;
    if (merge->path[(int)index])
        return FAIL(shard->log, BAD_INPUT, "shard %.0f/%.0f is given twice: %s and %s", index, shards,
                    merge->path[(int)index], shard->path);
    merge->path[(int)index] = shard->path;
    return OK;
}

static Status copy_column(Merge *merge, Reader *shard, int c, int64_t to) {
    const Column *column = &shard->columns[c];
    for (int64_t first = 0, items = column_items(column); first < items; first += SLAB) {
        int64_t count = least(SLAB, items - first);
        Arena texts = {0};
        Status status = column->type == TYPE_TEXT ? reader_get_texts(shard, column, first, count, &texts, merge->slab)
                                                  : reader_get(shard, column, first, count, column->type, merge->slab);
        if (status == OK)
            status = writer_put(merge->writer, c, to + first, count, column->type, merge->slab);
        arena_free(&texts);
        TRY(status);
    }
    return OK;
}

static Status append(Merge *merge, Reader *shard, int index) {
    const Column *run;
    TRY(reader_need(shard, "run", &run));
    if ((double)(merge->merged + run->shape[0]) > merge->runs)
        return FAIL(shard->log, BAD_INPUT, "%s: the file is damaged: it holds too many runs", shard->path);
    for (int c = 0; c < shard->count; c++) {
        const Column *column = &shard->columns[c];
        bool is_count = !strcmp(column->name, "info_shards");
        if (column_has_axis(column, "run") && run->shape[0])
            TRY(copy_column(merge, shard, c, column_items(column) / run->shape[0] * merge->merged));
        else if (!index && !column_has_axis(column, "run"))
            TRY(is_count ? writer_put(merge->writer, c, 0, 1, TYPE_F64, &(double){1})
                         : copy_column(merge, shard, c, 0));
    }
    merge->merged += run->shape[0];
    return OK;
}

static Status visit(Merge *merge, const char *path, Status (*action)(Merge *, Reader *, int), int argument) {
    Reader shard;
    Status status = reader_open(&shard, path, merge->model.log);
    if (status == OK)
        status = action(merge, &shard, argument);
    reader_close(&shard);
    return status;
}

static Status merge_all(Merge *merge, const char *const *paths, int count, const char *output, Log *log) {
    Reader *model = &merge->model;
    TRY(reader_open(model, paths[0], log));
    TRY(reader_need_kind(model, "sweep"));
    TRY(reader_text(model, "info_fingerprint", &merge->fingerprint));
    TRY(reader_number(model, "info_shards", &merge->shards));
    TRY(reader_number(model, "info_runs", &merge->runs));
    NEW(&model->arena, merge->path, count + 1, log);
    for (int i = 0; i < count; i++)
        TRY(visit(merge, paths[i], enrol, count));
    for (int i = 0; i <= count && i < merge->shards; i++)
        if (!merge->path[i])
            return FAIL(log, BAD_INPUT, "shard %d/%.0f is missing: %d of the %.0f shards were given", i, merge->shards,
                        count, merge->shards);
    NEW(&model->arena, merge->columns, model->count, log);
    if (!(merge->slab = arena_alloc(&model->arena, SLAB, sizeof(double))))
        return OUT_OF_MEMORY(log);
    for (int c = 0; c < model->count; c++) {
        merge->columns[c] = model->columns[c];
        if (column_has_axis(&merge->columns[c], "run"))
            merge->columns[c].shape[0] = merge->runs >= 0 && merge->runs < 1e15 ? (int64_t)merge->runs : 0;
    }
    TRY(writer_open(&merge->writer, output, &model->heading, merge->columns, model->count, log));
    for (int i = 0; i < count; i++)
        TRY(visit(merge, merge->path[i], append, i));
    return (double)merge->merged == merge->runs
               ? OK
               : FAIL(log, BAD_INPUT, "the shards hold %lld runs, but the sweep has %.0f", (long long)merge->merged,
                      merge->runs);
}

Status merge_shards(const char *const *paths, int count, const char *output, Log *log) {
    Merge merge = {0};
    Status status = merge_all(&merge, paths, count, output, log);
    status = writer_close(merge.writer, status);
    reader_close(&merge.model);
    return status;
}

Status sweep_count_failures(Reader *reader, int64_t *runs, int64_t *failed) {
    const Column *column;
    int32_t status[4096];
    TRY(reader_need(reader, "status", &column));
    *runs = column_items(column);
    *failed = 0;
    for (int64_t first = 0; first < *runs; first += 4096) {
        int64_t count = least(4096, *runs - first);
        TRY(reader_get(reader, column, first, count, TYPE_I32, status));
        for (int64_t i = 0; i < count; i++)
            *failed += status[i] != OK;
    }
    return OK;
}
