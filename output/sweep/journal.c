#include "output/sweep/journal.h"

#include "output/result.h"
#include "output/transfer.h"
#include "solver/base/fingerprint.h"
#include "solver/expr/lattice.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 320, BATCH_BYTES = 4 << 20 };

typedef struct {
    char magic[16];
    Hash fingerprint;
    int64_t first, count, record_bytes;
    int64_t on_gpu; /* may differ on resuming */
} JournalHeader;

static const char MAGIC[16] = "bellman journal";

static int64_t run_items(const Column *column) {
    int64_t items = 1;
    for (int d = 1; d < column->rank; d++)
        items *= column->shape[d];
    return items;
}

static size_t run_bytes(const Column *column) {
    return column->type == TYPE_TEXT ? MESSAGE_BYTES : (size_t)run_items(column) * type_size(filled_type(column));
}

Status journal_plan(Journal *journal, const Layout *layout, Hash fingerprint, int64_t first, int64_t count, Log *log) {
    *journal = (Journal){.layout = layout,
                         .fingerprint = fingerprint,
                         .first = first,
                         .count = count,
                         .record_bytes = sizeof(RecordHead),
                         .work = "sweep",
                         .file = -1};
    NEW(&journal->arena, journal->offset, layout->count, log);
    for (int c = 0; c < layout->count; c++)
        if (layout->source[c].origin >= FROM_GRID) {
            journal->offset[c] = journal->record_bytes;
            journal->record_bytes += (run_bytes(&layout->column[c]) + 7) / 8 * 8;
        }
    return OK;
}

static Status fault(const Journal *journal, const char *verb, Log *log) {
    return FAIL(log, MACHINE_FAULT, "%s: cannot %s: %s", journal->path ? journal->path : "temporary file", verb,
                strerror(errno));
}

static Status open_file(Journal *journal, Log *log) {
    FILE *nameless = journal->path ? NULL : tmpfile();
    journal->file = journal->path ? open(journal->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)
                    : nameless    ? dup(fileno(nameless))
                                  : -1;
    if (nameless)
        fclose(nameless);
    if (journal->file < 0)
        return fault(journal, "write", log);
    if (flock(journal->file, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) /* a file system without locks goes without */
        return FAIL(log, BAD_INPUT, "%s: another %s is writing this result; give each its own -o", journal->path,
                    journal->work);
    return OK;
}

Status journal_open(Journal *journal, const char *path, bool resume, Log *log) {
    JournalHeader wanted = {"",
                            journal->fingerprint,
                            journal->first,
                            journal->count,
                            (int64_t)journal->record_bytes,
                            journal->on_gpu},
                  found;
    memcpy(wanted.magic, MAGIC, sizeof MAGIC);
    if (path && !(journal->path = arena_printf(&journal->arena, "%s", path)))
        return OUT_OF_MEMORY(log);
    TRY(open_file(journal, log));
    if (!transfer(journal->file, &found, sizeof found, 0, false))
        return fault(journal, "read", log);
    if (resume && *found.magic && strncmp(found.magic, MAGIC, strnlen(found.magic, sizeof MAGIC)) != 0)
        return FAIL(log, BAD_INPUT, "%s: cannot resume: not the journal of a sweep", path);
    if (resume && found.record_bytes && memcmp(&found, &wanted, offsetof(JournalHeader, on_gpu)) != 0)
        return FAIL(
            log, BAD_INPUT,
            "%s: cannot resume: the model, the points, the options or the shard have changed since the %s began; "
            "run it without --resume to start again",
            path, journal->work);
    if (resume && found.record_bytes && found.on_gpu != wanted.on_gpu)
        log_warning(log,
                    "%s: the %s began on the other back end, so its runs agree within their bounds but not to the bit",
                    path, journal->work);
    if (resume && found.record_bytes)
        return OK;
    if (found.record_bytes)
        log_warning(log, "%s: starting afresh over an interrupted %s; --resume would have kept its runs", path,
                    journal->work);
    journal->empty = true;
    return !ftruncate(journal->file, 0) && transfer(journal->file, &wanted, sizeof wanted, 0, true)
               ? OK
               : fault(journal, "write", log);
}

void journal_close(Journal *journal, bool remove) {
    if (journal->layout && journal->file >= 0) {
        if ((remove || journal->empty) && journal->path)
            unlink(journal->path);
        close(journal->file);
    }
    arena_free(&journal->arena);
    *journal = (Journal){0};
}

static uint64_t checksum(const Journal *journal, const void *record) {
    return fingerprint_bytes(journal->fingerprint, (const char *)record + sizeof(uint64_t),
                             journal->record_bytes - sizeof(uint64_t))
               .low |
           1;
}

bool record_is_whole(const Journal *journal, const void *record) {
    const RecordHead *head = record;
    return head->checksum && head->checksum == checksum(journal, record) && head->run >= journal->first &&
           head->run < journal->first + journal->count;
}

/* On one line, without the file's name, and cut between characters. */
static void copy_message(const Engine *engine, char *message) {
    const char *text = engine->log->error_count ? log_errors(engine->log) : text_string(&engine->log->warnings),
               *source = engine->model->source;
    size_t length = 0, prefix = strlen(source);
    for (bool line_start = true; *text && length < MESSAGE_BYTES - 3; line_start = *text++ == '\n') {
        if (line_start && !strncmp(text, source, prefix) && text[prefix] == ':' && text[prefix + 1] == ' ')
            text += prefix + 2;
        if (*text == '\n' && text[1])
            message[length++] = ';';
        if (*text != '\n' || text[1])
            message[length++] = *text == '\n' ? ' ' : *text;
    }
    for (; length && (*text & 0xc0) == 0x80; text--)
        message[--length] = '\0';
}

Status record_make(const Journal *journal, Engine *engine, int64_t run, Status outcome, void *record) {
    const Layout *layout = journal->layout;
    RecordHead *head = memset(record, 0, journal->record_bytes);
    for (int c = 0; c < layout->count; c++) {
        char *part = (char *)record + journal->offset[c];
        if (layout->source[c].origin == FROM_MESSAGE)
            copy_message(engine, part);
        else if (journal->offset[c])
            TRY(layout_fill(layout, c, engine, outcome, 0, run_items(&layout->column[c]), part));
    }
    *head = (RecordHead){0, run, outcome};
    head->checksum = checksum(journal, record);
    return OK;
}

static off_t place(const Journal *journal, int64_t run) {
    return (off_t)(sizeof(JournalHeader) + (size_t)(run - journal->first) * journal->record_bytes);
}

Status journal_write(Journal *journal, const void *record, Log *log) {
    off_t at = place(journal, ((const RecordHead *)record)->run);
    if (!transfer(journal->file, (void *)record, journal->record_bytes, at, true))
        return fault(journal, "write", log);
    journal->empty = false;
    return OK;
}

Status journal_read(const Journal *journal, int64_t run, int64_t count, void *records, Log *log) {
    return transfer(journal->file, records, (size_t)count * journal->record_bytes, place(journal, run), false)
               ? OK
               : fault(journal, "read", log);
}

/* Turns a batch of records into a stretch of one column. */
static Status put_batch(const Journal *journal, Writer *writer, int c, int64_t first, int64_t count,
                        const char *records, char *slab) {
    const Column *column = &journal->layout->column[c];
    size_t bytes = run_bytes(column);
    for (int64_t r = 0; r < count; r++) {
        const char *part = records + (size_t)r * journal->record_bytes + journal->offset[c];
        if (column->type == TYPE_TEXT)
            ((const char **)slab)[r] = part;
        else
            memcpy(slab + (size_t)r * bytes, part, bytes);
    }
    Type type = column->type == TYPE_TEXT ? TYPE_TEXT : filled_type(column);
    return writer_put(writer, c, first * run_items(column), count * run_items(column), type, slab);
}

static Status publish(const Journal *journal, Writer *writer, Arena *scratch, Log *log) {
    const Layout *layout = journal->layout;
    int64_t each = least(tasks_for(BATCH_BYTES, (int64_t)journal->record_bytes), journal->count);
    char *records, *slab;
    NEW(scratch, records, each * (int64_t)journal->record_bytes, log);
    NEW(scratch, slab, each * (int64_t)journal->record_bytes, log);
    for (int c = 0; c < layout->count; c++)
        if (!journal->offset[c])
            TRY(result_put_column(writer, layout, c, NULL, log));
    for (int64_t first = 0; first < journal->count; first += each) {
        int64_t count = least(each, journal->count - first);
        TRY(journal_read(journal, journal->first + first, count, records, log));
        for (int64_t r = 0; r < count; r++)
            if (!record_is_whole(journal, records + (size_t)r * journal->record_bytes))
                return FAIL(log, MACHINE_FAULT, "run %lld is missing from the sweep's journal; finish it with --resume",
                            (long long)(journal->first + first + r));
        for (int c = 0; c < layout->count; c++)
            if (journal->offset[c])
                TRY(put_batch(journal, writer, c, first, count, records, slab));
    }
    return OK;
}

Status journal_publish(const Journal *journal, const Heading *heading, const char *path, Log *log) {
    Writer *writer;
    Arena scratch = {0};
    Status status = writer_open(&writer, path, heading, journal->layout->column, journal->layout->count, log);
    if (status == OK)
        status = publish(journal, writer, &scratch, log);
    arena_free(&scratch);
    return writer_close(writer, status);
}
