/* Figures of a sweep: each outcome against what was varied. */
#include "output/view/runs.h"
#include "output/view/sample.h"
#include "output/view/slice.h"
#include "output/view/words.h"

enum { MOST_PLOTTED = 5, MOST_DOTS = 800, LINE_SAMPLES = 200 };
static const double OUTLIER = 1000;

/* Whether most levels would crowd at the low end of a linear scale. */
static bool spans_decades(const Varied *varied) {
    double low = varied->level[0], middle = varied->level[(varied->levels - 1) / 2],
           high = varied->level[varied->levels - 1];
    return low > 0 && high >= 100 * low && middle <= high / 8;
}

static const char *list_held(Digest *digest, const Runs *runs, const RunGrid *lattice) {
    const char *list = "";
    for (const Varied *varied = runs->varied; varied < runs->varied + runs->varied_count; varied++)
        if (varied != lattice->x && varied != lattice->y && varied->levels > 1)
            list = digest_words(digest, "%s%s %s = %s", list, *list ? "," : "At", varied->name,
                                word_rounded(varied->held, 6).s);
    return *list ? digest_words(digest, "%s.", list) : NULL;
}

static Status begin_figure(Digest *digest, const char *section, const Varied *x, const Column *outcome,
                           Figure **figure) {
    const char *name = outcome_name(outcome);
    const char *label = outcome->rank > 1       ? digest_words(digest, "%s, mean over periods", name)
                        : name == outcome->name ? digest_label(digest, outcome, name)
                                                : name;
    Figure contents = {.section = section,
                       .title = digest_words(digest, "%s against %s", name, x->name),
                       .x_label = digest_label(digest, x->column, x->name),
                       .y_label = label,
                       .log_x = spans_decades(x),
                       .outlier = OUTLIER};
    return digest_figure(digest, contents, figure);
}

static Status add_lines(Digest *digest, const Runs *runs, const RunGrid *lattice, const Column *outcome,
                        Figure *figure) {
    figure->caption = list_held(digest, runs, lattice);
    figure->legend = lattice->y ? lattice->y->name : NULL;
    figure->ordered = lattice->y;
    for (int j = 0; j < lattice->ny; j++) {
        const char *label = lattice->y ? digest_words(digest, "%s", word_rounded(lattice->y_level[j], 4).s) : NULL;
        Series *line;
        TRY(digest_series(digest, figure, label, STYLE_LINE, lattice->nx, &line));
        line->x = lattice->x_level;
        TRY(runs_values(digest, runs, outcome, lattice->run + j * lattice->nx, lattice->nx, line->y));
    }
    return OK;
}

static Status add_dots(Digest *digest, const Runs *runs, const Varied *x, const Column *outcome, Figure *figure) {
    int count = at_most(runs->sampled, MOST_DOTS);
    int64_t which[MOST_DOTS];
    for (int i = 0; i < count; i++)
        which[i] = runs->sample[sample_index(runs->sampled, count, i)];
    figure->caption =
        count < runs->count ? digest_words(digest, "A dot for each of %d sampled runs.", count) : "A dot for each run.";
    Series *dots;
    TRY(digest_series(digest, figure, NULL, STYLE_DOTS, count, &dots));
    TRY(runs_values(digest, runs, x->column, which, count, dots->x));
    return runs_values(digest, runs, outcome, which, count, dots->y);
}

/* The parameter with the most levels, `other` aside; NULL if none has two. */
static const Varied *finest(const Runs *runs, const Varied *other) {
    const Varied *best = NULL;
    for (const Varied *varied = runs->varied; varied < runs->varied + runs->varied_count; varied++)
        if (varied != other && varied->levels > (best ? best->levels : 1))
            best = varied;
    return best;
}

/* Lines where the runs form a lattice, and dots where they do not. */
static Status plot_against(Digest *digest, const Runs *runs, const Varied *x) {
    const char *section = digest_words(digest, "Against %s", x->name);
    if (!digest_wants(digest, section))
        return OK;
    RunGrid lattice = {.x = x, .y = finest(runs, x), .nx = LINE_SAMPLES, .ny = digest->brief ? 3 : 5};
    if (!digest->brief && lattice.y && lattice.y->levels <= MOST_LINES)
        lattice.ny = MOST_LINES;
    TRY(runs_lattice(digest, runs, &lattice));
    for (int o = 0; o < runs->outcome_count && digest_wants(digest, section); o++) {
        Figure *figure;
        TRY(begin_figure(digest, section, x, runs->outcome[o], &figure));
        TRY(lattice.full ? add_lines(digest, runs, &lattice, runs->outcome[o], figure)
                         : add_dots(digest, runs, x, runs->outcome[o], figure));
    }
    return OK;
}

static Status plot_plane(Digest *digest, const Runs *runs, const Varied *x, const Varied *y) {
    const char *section = digest_words(digest, "Over %s and %s", x->name, y->name);
    RunGrid lattice = {.x = x, .y = y, .nx = MOST_CELLS, .ny = MOST_CELLS};
    TRY(runs_lattice(digest, runs, &lattice));
    for (int o = 0; lattice.full && o < runs->outcome_count; o++) {
        Figure *figure;
        TRY(begin_figure(digest, section, x, runs->outcome[o], &figure));
        TRY(digest_heat(digest, figure, figure->y_label, lattice.nx, lattice.ny));
        figure->title = digest_words(digest, "%s and %s", figure->title, y->name);
        figure->caption = list_held(digest, runs, &lattice);
        figure->y_label = digest_label(digest, y->column, y->name);
        figure->log_y = spans_decades(y);
        figure->heat.x = lattice.x_level;
        figure->heat.y = lattice.y_level;
        TRY(runs_values(digest, runs, runs->outcome[o], lattice.run, lattice.nx * lattice.ny, figure->heat.z));
    }
    return OK;
}

Status plot_sweep(Digest *digest, const Runs *runs) {
    const Varied *first = finest(runs, NULL), *second = finest(runs, first);
    if (!first)
        return OK;
    TRY(plot_against(digest, runs, first));
    int plotted = 1;
    for (const Varied *varied = runs->varied; varied < runs->varied + runs->varied_count; varied++)
        if (varied != first && varied->levels > 1 && plotted++ < MOST_PLOTTED)
            TRY(plot_against(digest, runs, varied));
    digest->abridged |= plotted > MOST_PLOTTED;
    return second && second->levels > TINY_AXIS && !digest->brief ? plot_plane(digest, runs, first, second) : OK;
}
