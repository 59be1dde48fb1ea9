#include "output/view/digest.h"

#include "output/view/words.h"

#include <string.h>

enum { MOST_IN_SECTION = 24, LONGEST_LABEL = 36 };

static void keep_failure(Digest *digest, Status status) {
    digest->status = digest->status == OK ? status : digest->status;
}

const char *digest_words(Digest *digest, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    const char *copy = text.failed ? NULL : arena_copy(&digest->arena, text_string(&text), text.length);
    text_free(&text);
    if (!copy && digest->status == OK)
        digest->status = OUT_OF_MEMORY(digest->reader.log);
    return copy ? copy : "";
}

static bool has_scalar(const Digest *digest, const char *name) {
    const Column *column = reader_find(&digest->reader, name);
    return column && !column->rank && digest->status == OK;
}

double digest_number(Digest *digest, const char *name) {
    double number = NAN;
    if (has_scalar(digest, name))
        keep_failure(digest, reader_number(&digest->reader, name, &number));
    return number;
}

const char *digest_text(Digest *digest, const char *name) {
    const char *text = "";
    if (has_scalar(digest, name))
        keep_failure(digest, reader_text(&digest->reader, name, &text));
    return digest->status == OK ? text : "";
}

const char *digest_label(Digest *digest, const Column *column, const char *name) {
    const char *about = column->description;
    bool fits = about && *about && words_width(about) + words_width(name) <= LONGEST_LABEL && strcmp(about, name) != 0;
    return fits ? digest_words(digest, "%s (%s)", name, about) : name;
}

Table *digest_table(Digest *digest, const char *title, const char *headings) {
    Table *table = &digest->table[digest->tables++];
    *table = (Table){.arena = &digest->arena, .title = title, .columns = headings ? 0 : 2};
    while (headings) {
        const char *end = strchrnul(headings, '|');
        table_column(table, digest_words(digest, "%.*s", (int)(end - headings), headings));
        headings = *end ? end + 1 : NULL;
    }
    return table;
}

static bool continues_section(const Digest *digest, const char *section) {
    return digest->last && !strcmp(digest->last->section, section);
}

bool digest_wants(Digest *digest, const char *section) {
    if (digest->brief)
        return !digest->figures;
    bool full = continues_section(digest, section) && digest->in_section >= MOST_IN_SECTION;
    digest->abridged |= full;
    return !full;
}

Status digest_figure(Digest *digest, Figure contents, Figure **figure) {
    NEW(&digest->arena, *figure, 1, digest->reader.log);
    **figure = contents;
    digest->in_section = continues_section(digest, contents.section) ? digest->in_section + 1 : 1;
    *(digest->last ? &digest->last->next : &digest->figures) = *figure;
    digest->last = *figure;
    return OK;
}

void digest_add_whole(Digest *digest, Figure *narrow, Figure *whole, const char *reason) {
    narrow->whole = whole;
    narrow->caption = narrow->caption ? digest_words(digest, "%s %s", narrow->caption, reason) : reason;
    whole->title = digest_words(digest, "%s, over the full range", narrow->title);
}

Status digest_series(Digest *digest, Figure *figure, const char *label, Style style, int count, Series **series) {
    double *numbers;
    NEW(&digest->arena, numbers, 2 * count, digest->reader.log);
    *series = &figure->series[figure->count++];
    **series = (Series){label, style, count, numbers, numbers + count};
    return OK;
}

Status digest_guide(Digest *digest, Figure *figure, const char *label, double x0, double y0, double x1, double y1) {
    Series *guide;
    TRY(digest_series(digest, figure, label, STYLE_GUIDE, 2, &guide));
    guide->x[0] = x0, guide->y[0] = y0;
    guide->x[1] = x1, guide->y[1] = y1;
    return OK;
}

Status digest_heat(Digest *digest, Figure *figure, const char *label, int nx, int ny) {
    double *numbers;
    NEW(&digest->arena, numbers, nx + ny + nx * ny, digest->reader.log);
    figure->heat = (Heat){.label = label, .nx = nx, .ny = ny, .x = numbers, .y = numbers + nx, .z = numbers + nx + ny};
    return OK;
}

static void read_warnings(Digest *digest) {
    for (const char *line = digest_text(digest, "info_warnings"); *line && digest->warnings < MOST_WARNINGS;) {
        const char *end = strchrnul(line, '\n');
        if (end > line)
            digest->warning[digest->warnings++] = digest_words(digest, "%.*s", (int)fmin(end - line, 2000), line);
        line = *end ? end + 1 : end;
    }
}

static Status digest_solve(Digest *digest) {
    Space space;
    TRY(space_read(&digest->reader, "value", &space));
    TRY(describe_estimate(digest));
    TRY(describe_solve(digest, &space));
    TRY(focus_on_mass(digest, &space));
    TRY(plot_functions(digest, &space));
    TRY(plot_distribution(digest, &space));
    TRY(plot_ages(digest, &space));
    return plot_convergence(digest);
}

static Status digest_kind(Digest *digest, const char *kind) {
    if (!strcmp(kind, "sweep"))
        return describe_sweep(digest);
    if (!strcmp(kind, "path"))
        return describe_path(digest);
    if (!strcmp(kind, "jacobian"))
        return describe_jacobian(digest);
    if (!strcmp(kind, "panel"))
        return describe_panel(digest);
    TRY(reader_need_kind(&digest->reader, "solve"));
    return digest_solve(digest);
}

Status digest_read(Digest *digest, const char *path, bool brief, Log *log) {
    *digest = (Digest){.brief = brief};
    TRY(reader_open(&digest->reader, path, log));
    const Heading *heading = &digest->reader.heading;
    const char *slash = strrchr(path, '/');
    digest->title = heading->name && *heading->name ? heading->name : slash ? slash + 1 : path;
    digest->description = heading->description ? heading->description : "";
    read_warnings(digest);
    TRY(digest_kind(digest, heading->kind));
    for (int t = 0; t < digest->tables; t++)
        if (digest->table[t].failed)
            return OUT_OF_MEMORY(log);
    return digest->status;
}

void digest_free(Digest *digest) {
    reader_close(&digest->reader);
    arena_free(&digest->arena);
}
