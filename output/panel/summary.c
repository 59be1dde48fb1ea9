#include "output/panel/summary.h"

#include "output/view/table.h"

enum { PRINTED_WIDTH = 100 };

static void add_correlation(Table *table, double xy, double xx, double yy) {
    double correlation = xy / (sqrt(xx) * sqrt(yy));
    table->right[table->cells % table->columns] = true;
    table_text(table, isfinite(correlation) ? "%.4f" : "-", correlation);
}

static void fill_own(const Moments *moments, const StoredEconomy *stored, Table *table) {
    table_column(table, "variable");
    table_column(table, "mean");
    table_column(table, "sd");
    table_column(table, "autocorrelation");
    for (int v = 0; v < moments->variables; v++) {
        const Pair *own = &moments->own[v], *lag = &moments->lag[v];
        table_text(table, "%s", stored->column[v]->name);
        table_number(table, own->count > 0 ? own->x : NAN, 7);
        table_number(table, sqrt(own->xx / own->count), 7);
        add_correlation(table, lag->xy, lag->xx, lag->yy);
    }
}

static void fill_cross(const Moments *moments, const StoredEconomy *stored, Table *table) {
    table_column(table, "");
    for (int v = 0; v < moments->crossed; v++)
        table_column(table, stored->column[v]->name);
    for (int v = 0; v < moments->crossed; v++) {
        table_text(table, "%s", stored->column[v]->name);
        for (int w = 0; w < moments->crossed; w++) {
            double product = moments->cross[v > w ? v * moments->crossed + w : w * moments->crossed + v];
            add_correlation(table, v == w ? moments->own[v].xx : product, moments->own[v].xx, moments->own[w].xx);
        }
    }
}

Status moments_print(const Moments *moments, StoredEconomy *stored, Text *out) {
    const char *title = moments->crossed < moments->variables ? "Correlations of the first variables" : "Correlations";
    Table own = {.arena = &stored->arena, .title = "Moments"}, cross = {.arena = &stored->arena, .title = title};
    fill_own(moments, stored, &own);
    fill_cross(moments, stored, &cross);
    table_print(&own, PRINTED_WIDTH, false, out);
    table_print(&cross, PRINTED_WIDTH, false, out);
    return own.failed || cross.failed || out->failed ? OUT_OF_MEMORY(stored->reader.log) : OK;
}
