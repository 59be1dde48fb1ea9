/* What is worth seeing of a result file, as tables and figures whose size does not grow with the file's.
 * `show` and `report` are two ways of drawing it. */
#ifndef BELLMAN_DIGEST_H
#define BELLMAN_DIGEST_H

#include "output/view/figure.h"
#include "output/view/space.h"
#include "output/view/table.h"

enum { MOST_TABLES = 11, MOST_WARNINGS = 30 };

static const char GAINS[] = "Gains in period 0";

typedef struct {
    Reader reader;
    Arena arena;
    bool brief;    /* one figure only, of few lines */
    Status status; /* the first failure of a helper that returns no status */
    const char *title, *description, *verdict;
    bool sound; /* whether the verdict is good news */
    int warnings, tables;
    const char *warning[MOST_WARNINGS];
    Table table[MOST_TABLES];
    Figure *figures, *last;
    int in_section; /* figures in the section of `last` */
    bool abridged;  /* some figures were left out */
} Digest;

/* Call digest_free whatever the status. */
Status digest_read(Digest *digest, const char *path, bool brief, Log *log);
void digest_free(Digest *digest);

/* The rest is for the files that fill a digest. */

const char *digest_words(Digest *digest, const char *format, ...) PRINTF_LIKE(2, 3);
double digest_number(Digest *digest, const char *name);    /* NaN if the file has no such scalar */
const char *digest_text(Digest *digest, const char *name); /* likewise "" */
const char *digest_label(Digest *digest, const Column *column, const char *name); /* with a short description */

/* `headings` are separated by bars. Without any, the table has two columns. */
Table *digest_table(Digest *digest, const char *title, const char *headings);

/* Ask before sampling for a figure. The figures of a section are added one after another. */
bool digest_wants(Digest *digest, const char *section);
Status digest_figure(Digest *digest, Figure contents, Figure **figure);
/* Gives a figure that leaves some of its range out, for this reason, the one that does not. */
void digest_add_whole(Digest *digest, Figure *narrow, Figure *whole, const char *reason);
Status digest_series(Digest *digest, Figure *figure, const char *label, Style style, int count, Series **series);
Status digest_guide(Digest *digest, Figure *figure, const char *label, double x0, double y0, double x1, double y1);
Status digest_heat(Digest *digest, Figure *figure, const char *label, int nx, int ny);

void add_fact(Table *table, const char *name, const char *fact); /* unless it is "" */
void describe_origin(Digest *digest, Table *table);
Status describe_solve(Digest *digest, const Space *space);
Status describe_panel(Digest *digest);
Status describe_sweep(Digest *digest);
Status describe_estimate(Digest *digest); /* if the solve is one */
Status describe_path(Digest *digest);
Status describe_jacobian(Digest *digest);
Status plot_gains(Digest *digest, const Space *space, const Column *value); /* of period 0, over that of the space */
Status focus_on_mass(Digest *digest, Space *space); /* if there is a distribution, draws only where it is */
Status plot_functions(Digest *digest, const Space *space);
Status plot_distribution(Digest *digest, const Space *space);
Status plot_ages(Digest *digest, const Space *space);
Status plot_convergence(Digest *digest);

#endif
