/* NAME=LOW:HIGH:COUNT and NAME=A,B,C. */
#include "config/normal.h"
#include "config/number.h"
#include "config/sweep_axis.h"
#include "solver/expr/spelling.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Points *points;
    const char *where;
    Span rest; /* of the text after "=" */
    Log *log;
} Spec;

static Status find_parameter(const Spec *spec, const Model *model, Span name, int *parameter) {
    Nearest nearest = {.text = name.text, .length = name.length};
    for (int p = 0; p <= model->parameters; p++) {
        const char *known = points_name(model, p);
        /* tol and a growth file's own keys are keywords, so they match in any case. */
        bool is_keyword = p == model->parameters || !strcmp(model->parameter[p].field.path, known);
        if (is_keyword ? spells(name.text, name.length, known) : same_name(known, name.text, name.length)) {
            *parameter = p;
            return points_check_column(spec->points, model, p, spec->where, spec->log);
        }
        nearest_offer(&nearest, known);
    }
    return FAIL(spec->log, BAD_INPUT, "%s: there is no parameter \"%s\"%s", spec->where,
                excerpt(name.text, name.length).s, nearest_suggestion(&nearest).s);
}

static int64_t count_of(Span span, char c) {
    int64_t count = 0;
    for (size_t i = 0; i < span.length; i++)
        count += span.text[i] == c;
    return count;
}

static Status take_number(Spec *spec, char separator, double *value) {
    const char *end = memchr(spec->rest.text, separator, spec->rest.length);
    Span part = {spec->rest.text, end ? (size_t)(end - spec->rest.text) : spec->rest.length};
    size_t taken = part.length + (end != NULL);
    spec->rest = (Span){spec->rest.text + taken, spec->rest.length - taken};
    Typed typed = number_read(part);
    if (!typed.flaw && typed.mark == ',' && typed.may_group)
        typed.flaw = "is ambiguous; write it with a decimal point, or without the comma";
    *value = typed.value;
    part = span_trim(part);
    if (typed.flaw)
        return FAIL(spec->log, BAD_INPUT, "%s: \"%s\" %s", spec->where, excerpt(part.text, part.length).s, typed.flaw);
    return OK;
}

/* The decimal that was typed, to more digits, unless it would round back to another double. */
static long double widen(double x) {
    long double wide = strtold(word_number(x).s, NULL);
    return (double)wide == x ? wide : x;
}

static Status read_range(Spec *spec, PointsAxis *axis) {
    double low, high, count;
    if (count_of(spec->rest, ':') != 2)
        return FAIL(spec->log, BAD_INPUT, "%s: a range is LOW:HIGH:COUNT, such as 0.9:0.99:10", spec->where);
    TRY(take_number(spec, ':', &low));
    TRY(take_number(spec, ':', &high));
    TRY(take_number(spec, ':', &count));
    if (count < 1 || count != floor(count))
        return FAIL(spec->log, BAD_INPUT,
                    "%s: in LOW:HIGH:COUNT the last is the number of points, a whole number from 1, but it is %s",
                    spec->where, word_number(count).s);
    if (count == 1 && low != high)
        return FAIL(spec->log, BAD_INPUT, "%s: in LOW:HIGH:COUNT both ends are included, which takes at least 2 points",
                    spec->where);
    TRY(points_check_count(spec->points, count, spec->where, spec->log));
    *axis = (PointsAxis){.count = (int64_t)count, .columns = 1, .low = widen(low), .high = widen(high)};
    return OK;
}

/* Semicolons leave commas free to be decimal marks. A separator may close the list. */
static Status read_list(Spec *spec, PointsAxis *axis) {
    char separator = count_of(spec->rest, ';') ? ';' : ',';
    if (spec->rest.length > 1 && spec->rest.text[spec->rest.length - 1] == separator)
        spec->rest.length--;
    *axis = (PointsAxis){.count = count_of(spec->rest, separator) + 1, .columns = 1};
    TRY(points_check_count(spec->points, (double)axis->count, spec->where, spec->log));
    NEW(&spec->points->arena, axis->values, axis->count, spec->log);
    for (int64_t i = 0; i < axis->count; i++)
        TRY(take_number(spec, separator, &axis->values[i]));
    return OK;
}

/* The quotes of "1","2" belong to its entries. */
static Span whole_value(const char *text) {
    Span all = {text, strlen(text)}, inside = span_trim(all);
    return count_of(inside, '"') || count_of(inside, '\'') ? all : inside;
}

Status points_vary(Points *points, const Model *model, const char *assignment, Log *log) {
    const char *equals = strchr(assignment, '=');
    const char *where = arena_printf(&points->arena, "--vary %s", excerpt_string(assignment).s);
    if (!where)
        return OUT_OF_MEMORY(log);
    if (!equals)
        return FAIL(log, BAD_INPUT, "%s: write NAME=LOW:HIGH:COUNT or NAME=A,B,C", where);
    Spec spec = {points, where, whole_value(equals + 1), log};
    PointsAxis axis;
    int parameter = 0;
    TRY(find_parameter(&spec, model, span_trim((Span){assignment, (size_t)(equals - assignment)}), &parameter));
    TRY((count_of(spec.rest, ':') ? read_range : read_list)(&spec, &axis));
    return points_add(points, axis, &parameter, log);
}
