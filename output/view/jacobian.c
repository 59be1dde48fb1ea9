/* The table and figures of a Jacobian. */
#include "output/view/digest.h"
#include "output/view/sample.h"

enum { SHOWN_DATES = 5, MOST_PAIRS = 400 };
static const char SECTION[] = "Columns of the Jacobian";

/* The dates lie in the first third, so that each response has room to fade. */
static Status plot_columns(Digest *digest, const Column *jacobian, int64_t first, const char *const name[2]) {
    int64_t periods = jacobian->shape[2], dates = jacobian->shape[3], span = (dates + 2) / 3;
    int lines = at_most(span, digest->brief ? 3 : SHOWN_DATES), count = at_most(periods, MOST_SAMPLES);
    Figure contents = {SECTION,          digest_words(digest, "Response of %s to %s", name[0], name[1]),
                       "period",         digest_words(digest, "d %s / d %s", name[0], name[1]),
                       .legend = "date", .ordered = true};
    Figure *figure;
    TRY(digest_figure(digest, contents, &figure));
    for (int k = 0; k < lines; k++) {
        int64_t date = sample_index(span, lines, k);
        Series *line;
        TRY(digest_series(digest, figure, digest_words(digest, "%lld", (long long)date), STYLE_LINE, count, &line));
        for (int i = 0; i < count; i++)
            line->x[i] = (double)sample_index(periods, count, i);
        TRY(sample_line(&digest->reader, jacobian, first + date, dates, periods, count, line->y));
    }
    return OK;
}

static Status describe_pair(Digest *digest, Table *table, const Column *jacobian, int64_t pair) {
    Reader *reader = &digest->reader;
    int64_t dates = jacobian->shape[3], first = pair * jacobian->shape[2] * dates;
    const char *name[2];
    double impact;
    Spread news;
    for (int k = 0; k < 2; k++) {
        const Column *scale;
        TRY(reader_need(reader, jacobian->axis[k], &scale));
        if (scale->type != TYPE_TEXT)
            return reader_damaged(reader, scale->name);
        TRY(reader_get_texts(reader, scale, k ? pair % jacobian->shape[1] : pair / jacobian->shape[1], 1,
                             &digest->arena, &name[k]));
        table_text(table, "%s", name[k]);
    }
    TRY(reader_get(reader, jacobian, first, 1, TYPE_F64, &impact));
    TRY(sample_spread(reader, jacobian, first, dates, &news));
    table_number(table, impact, 6);
    table_number(table, news.mean * (double)dates, 6);
    return digest_wants(digest, SECTION) ? plot_columns(digest, jacobian, first, name) : OK;
}

Status describe_jacobian(Digest *digest) {
    const Column *jacobian;
    TRY(reader_need(&digest->reader, "jacobian", &jacobian));
    if (jacobian->rank != 4 || !column_items(jacobian))
        return reader_damaged(&digest->reader, "jacobian");
    digest->sound = true;
    digest->verdict = digest_words(digest, "A Jacobian over %s periods.", word_count(jacobian->shape[2]).s);
    Table *table = digest_table(digest, "Derivatives in period 0", "of|by|at date 0|at all dates");
    for (int pair = 0; pair < at_most(jacobian->shape[0] * jacobian->shape[1], MOST_PAIRS); pair++)
        TRY(describe_pair(digest, table, jacobian, pair));
    describe_origin(digest, digest_table(digest, "Solution", NULL));
    return OK;
}
