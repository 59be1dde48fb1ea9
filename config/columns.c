/* Puts the numbers of each {"file", "column"} in its place, so that a result's config stands alone. */
#include "config/document.h"
#include "config/source.h"
#include "config/table.h"
#include "solver/expr/spelling.h"

#include <math.h>
#include <string.h>

enum { LONGEST_COLUMN = 1000000, MOST_COLUMNS = 1000 };

typedef struct {
    const char *source, *folder;
    int folder_length, columns;
    Text *tables;
    Arena arena;
    Log *log;
    bool gaps;
} Inliner;

/* The table's column of that name, or NULL if it has none. */
static Status read_ages(const NumberTable *table, const char *name, const char *text, Arena *scratch, double **t,
                        Log *log) {
    Wanted wanted = {1, .name = &name, .gaps = true};
    NumberTable ages;
    Log ignored = {0};
    *t = NULL;
    Status status = table_open(&ages, &wanted, text, table->source, LONGEST_COLUMN, scratch, &ignored);
    log_free(&ignored);
    if (status != OK || ages.rows != table->rows)
        return status == MACHINE_FAULT ? OUT_OF_MEMORY(log) : OK;
    return table_read(&ages, scratch, t, log);
}

/* The same, for a check: a column that is not all numbers counts as none. */
static Status peek_at_ages(const NumberTable *table, const char *name, const char *text, Arena *scratch, double **t,
                           Log *log) {
    Log ignored = {0};
    Status status = read_ages(table, name, text, scratch, t, &ignored);
    log_free(&ignored);
    *t = status == OK ? *t : NULL;
    return status == MACHINE_FAULT ? OUT_OF_MEMORY(log) : OK;
}

/* A model's list is the rows in their order, whatever a column t says. */
static Status warn_of_order(const NumberTable *table, const char *text, Arena *scratch, Log *log) {
    double *t;
    TRY(peek_at_ages(table, "t", text, scratch, &t, log));
    for (int64_t row = 1; t && row < table->rows; row++)
        if (t[row] < t[row - 1]) {
            log_warning(log, "%s: t falls from %s to %s, but a list takes the rows as they come; sort the table by t",
                        table->source, word_number(t[row - 1]).s, word_number(t[row]).s);
            break;
        }
    return OK;
}

/* Without a column t each row is the next period. Ages in years cannot say which is the first, but may show a gap. */
static Status check_years(const NumberTable *table, const char *text, Arena *scratch, Log *log) {
    double *age;
    TRY(peek_at_ages(table, "age", text, scratch, &age, log));
    for (int64_t row = 1; age && row < table->rows; row++)
        if (age[row] <= age[row - 1] || fabs((age[row] - age[row - 1]) / (age[1] - age[0]) - 1) > 0.25)
            return FAIL(
                log, BAD_INPUT,
                "%s: its rows would be t = 0, 1, 2, ..., but age does not rise in even steps: %s follows %s; add "
                "a column t",
                table->source, word_number(age[row]).s, word_number(age[row - 1]).s);
    return OK;
}

/* A table of targets may say in a column t which age each row is of. */
static Status place_by_age(Inliner *inliner, NumberTable *table, const char *text, Arena *scratch, double **numbers) {
    double *t, *placed, most = 0;
    TRY(read_ages(table, "t", text, scratch, &t, inliner->log));
    if (!t)
        return check_years(table, text, scratch, inliner->log);
    for (int64_t row = 0; row < table->rows; row++) {
        if (!isnan((*numbers)[row]) && !(t[row] >= 0 && t[row] < LONGEST_COLUMN && t[row] == floor(t[row])))
            return FAIL(inliner->log, BAD_INPUT,
                        "%s: its column t must give each number's age, a whole number from 0, but has %s",
                        table->source, word_number(t[row]).s);
        most = isnan((*numbers)[row]) ? most : fmax(most, t[row]);
    }
    NEW(scratch, placed, most + 1, inliner->log);
    for (int64_t age = 0; age <= (int64_t)most; age++)
        placed[age] = NAN;
    for (int64_t row = 0; row < table->rows; row++) {
        if (isnan((*numbers)[row]))
            continue;
        if (!isnan(placed[(int64_t)t[row]]))
            return FAIL(inliner->log, BAD_INPUT, "%s: has two rows with t = %.0f", table->source, t[row]);
        placed[(int64_t)t[row]] = (*numbers)[row];
    }
    *numbers = placed, table->rows = (int64_t)most + 1;
    return OK;
}

static Status read_column(Inliner *inliner, const char *file, const char *column, Arena *scratch, Text *text,
                          cJSON **list) {
    const char *path =
        arena_printf(scratch, "%.*s%s", *file == '/' ? 0 : inliner->folder_length, inliner->folder, file);
    if (path)
        text_append(inliner->tables, path, strlen(path) + 1);
    if (!path || inliner->tables->failed)
        return OUT_OF_MEMORY(inliner->log);
    TRY(source_read(path, text, inliner->log));
    Wanted wanted = {1, .name = &column, .gaps = inliner->gaps};
    NumberTable table;
    double *numbers;
    TRY(table_open(&table, &wanted, text_string(text), path, LONGEST_COLUMN, scratch, inliner->log));
    if (table.rows > LONGEST_COLUMN)
        return FAIL(inliner->log, BAD_INPUT, "%s: has more than %s rows, which is the limit for a list", path,
                    word_count(LONGEST_COLUMN).s);
    TRY(table_read(&table, scratch, &numbers, inliner->log));
    TRY(inliner->gaps ? place_by_age(inliner, &table, text_string(text), scratch, &numbers)
                      : warn_of_order(&table, text_string(text), scratch, inliner->log));
    *list = cJSON_CreateDoubleArray(numbers, (int)table.rows);
    for (cJSON *entry = *list ? (*list)->child : NULL; entry; entry = entry->next)
        entry->type = isnan(entry->valuedouble) ? cJSON_NULL : entry->type;
    return *list ? OK : OUT_OF_MEMORY(inliner->log);
}

/* It becomes a wrapper, which keeps its description, and says in free text where the numbers came from. */
static Status inline_column(Inliner *inliner, cJSON *item, const char *where) {
    const cJSON *file = json_keyword(item, "file"), *column = json_keyword(item, "column");
    if (!cJSON_IsString(file) || !cJSON_IsString(column) || !*file->valuestring || !*column->valuestring)
        return FAIL(inliner->log, BAD_INPUT,
                    "%s: %s: a list from a table needs \"file\" and \"column\", each as text in quotes",
                    inliner->source, where);
    if (++inliner->columns > MOST_COLUMNS)
        return FAIL(inliner->log, BAD_INPUT, "%s: %s: a model may read at most %d columns", inliner->source, where,
                    MOST_COLUMNS);
    Arena scratch = {0};
    Text text = {0};
    cJSON *list = NULL;
    Status status = read_column(inliner, file->valuestring, column->valuestring, &scratch, &text, &list);
    arena_free(&scratch);
    text_free(&text);
    if (status == BAD_INPUT)
        log_error(inliner->log, "%s: %s: that table was wanted here", inliner->source, where);
    if (status == OK && !cJSON_AddItemToObject(item, "value", list)) {
        cJSON_Delete(list);
        return OUT_OF_MEMORY(inliner->log);
    }
    return status;
}

/* The first `named` levels hold sections, names and keys, any of which may be called "file". */
static Status inline_below(Inliner *inliner, cJSON *parent, const char *path, int named) {
    for (cJSON *item = parent->child; item; item = item->next) {
        if (!item->child || cJSON_IsNumber(item))
            continue;
        const char *where =
            item->string ? arena_printf(&inliner->arena, "%s.%s", path, excerpt_string(item->string).s) : path;
        if (!where)
            return OUT_OF_MEMORY(inliner->log);
        bool is_value = named <= 0 && cJSON_IsObject(item);
        if (is_value && !json_keyword(item, "value") && (json_keyword(item, "file") || json_keyword(item, "column")))
            TRY(inline_column(inliner, item, where));
        else if (is_value && item == json_keyword(parent, "next") && !named) /* a draw, which has lists of its own */
            TRY(inline_below(inliner, item, where, -1));
        else if (!is_value && named > -2)
            TRY(inline_below(inliner, item, where, named - 1));
    }
    return OK;
}

/* A target may itself be a column, or hold one for each of its parts. */
static Status inline_targets(Inliner *inliner, cJSON *targets) {
    TRY(inline_below(inliner, targets, "targets", 0));
    return inline_below(inliner, targets, "targets", 1);
}

Status config_inline_columns(Config *config, const char *path, Log *log) {
    static const char *const sections[] = {"parameters", "initial", "shocks", "states", "choices"};
    const char *slash = strrchr(path, '/');
    Inliner inliner = {config->source, path, slash ? (int)(slash + 1 - path) : 0, .tables = &config->tables,
                       .log = log};
    Status status = OK;
    for (size_t s = 0; s < sizeof sections / sizeof *sections && status == OK; s++) {
        cJSON *section = json_keyword(config->root, sections[s]);
        status = cJSON_IsObject(section) ? inline_below(&inliner, section, sections[s], s > 1) : OK;
    }
    cJSON *targets = json_keyword(config->root, "targets");
    inliner.log = &config->targets, inliner.gaps = true;
    if (status == OK && cJSON_IsObject(targets) &&
        (inline_targets(&inliner, targets) == MACHINE_FAULT || log_ran_out(inliner.log)))
        status = OUT_OF_MEMORY(log);
    arena_free(&inliner.arena);
    return status;
}
