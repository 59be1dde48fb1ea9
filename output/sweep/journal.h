/* A sweep's finished runs, safe against a kill at any moment, which an HDF5 file is not. Each run has a record of
 * fixed size and place with a checksum, so runs may finish in any order and a torn record is simply not there. */
#ifndef BELLMAN_JOURNAL_H
#define BELLMAN_JOURNAL_H

#include "output/layout.h"
#include "solver/base/hash.h"

typedef struct {
    uint64_t checksum;
    int64_t run;
    int64_t status;
} RecordHead; /* followed by the run's part of each column that has a run axis */

typedef struct {
    Arena arena;
    const Layout *layout;
    const char *path;
    Hash fingerprint;
    int64_t first, count;
    size_t record_bytes, *offset; /* by column; 0 if it has no run axis */
    const char *work;             /* "sweep", unless it is set to another word for messages */
    bool on_gpu;                  /* set before opening */
    int file;
    bool empty; /* begun by this process, and no run is in it yet */
} Journal;

/* Works out the records' form, which is all that a process needs if it only solves runs. */
Status journal_plan(Journal *journal, const Layout *layout, Hash fingerprint, int64_t first, int64_t count, Log *log);
/* Starts afresh, or goes on with what the file holds. A NULL path gives a file that vanishes by itself. */
Status journal_open(Journal *journal, const char *path, bool resume, Log *log);
/* An empty journal is always removed. */
void journal_close(Journal *journal, bool remove);

/* The run's error, or else its warnings, is taken from the engine's log. */
Status record_make(const Journal *journal, Engine *engine, int64_t run, Status outcome, void *record);
bool record_is_whole(const Journal *journal, const void *record);

Status journal_write(Journal *journal, const void *record, Log *log);
/* Records that were never written come back as not whole. */
Status journal_read(const Journal *journal, int64_t run, int64_t count, void *records, Log *log);

/* Writes the result file from a journal that holds every run. */
Status journal_publish(const Journal *journal, const Heading *heading, const char *path, Log *log);

#endif
