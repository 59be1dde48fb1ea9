/* Reads a result file. Whatever is wrong with the file comes back as BAD_INPUT with a message of ours. */
#ifndef BELLMAN_READER_H
#define BELLMAN_READER_H

#include "config/names.h"
#include "output/column.h"
#include "solver/base/arena.h"

typedef struct {
    const char *path;
    Heading heading;
    Column *columns; /* in the order written; every axis of each is itself a column, of that length */
    int count;
    const char **stored; /* by column: its name in the file, which may not be in NFC */
    Names index;
    Arena arena;
    Log *log;
    int64_t file;
} Reader;

bool reader_recognises(const char *path); /* whether the file is HDF5, or a result whose start is damaged */

/* Reads the whole file once, if it has a checksum. Call reader_close whatever the status. */
Status reader_open(Reader *reader, const char *path, Log *log);
void reader_close(Reader *reader);

const Column *reader_find(const Reader *reader, const char *name); /* or NULL */
Status reader_need(Reader *reader, const char *name, const Column **column);
Status reader_need_kind(Reader *reader, const char *kind);
Status reader_damaged(const Reader *reader, const char *name); /* logs that the named dataset makes no sense */

/* `count` items from position `first` in C order, converted to `type`. Texts are copied into `texts`. */
Status reader_get(Reader *reader, const Column *column, int64_t first, int64_t count, Type type, void *data);
Status reader_get_texts(Reader *reader, const Column *column, int64_t first, int64_t count, Arena *arena,
                        const char **texts);
/* The numbers at scattered positions in C order. Sampling a huge dataset this way reads little of it. */
Status reader_pick(Reader *reader, const Column *column, const int64_t *positions, int count, double *numbers);

/* The one item of the named dataset. The text lasts as long as the reader. */
Status reader_number(Reader *reader, const char *name, double *number);
Status reader_text(Reader *reader, const char *name, const char **text);

/* How much of a residual's name is that of its unknown; 0 for any other column. */
int residual_stem(const Column *column);

#endif
