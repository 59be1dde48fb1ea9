#include "solver/model/ranges.h"

#include <string.h>

void instance_error(Instance *instance, const char *path, const char *format, ...) {
    Text cause = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&cause, format, arguments);
    va_end(arguments);
    log_error(instance->log, "%s: %s: %s", instance->model->source, path, text_string(&cause));
    if (cause.failed)
        log_out_of_memory(instance->log);
    text_free(&cause);
}

static bool range_holds(Range range, double x) {
    return (range.excludes_low ? x > range.low : x >= range.low) &&
           (range.excludes_high ? x < range.high : x <= range.high) && (!range.whole || x == floor(x));
}

static void describe_range(Range range, Text *text) {
    text_printf(text, "a %s number", range.whole ? "whole" : isinf(range.low) ? "finite" : "real");
    if (isfinite(range.low))
        text_printf(text, " %s %s", range.excludes_low ? "above" : "of at least", word_number(range.low).s);
    if (isfinite(range.high))
        text_printf(text, " %s %s", range.excludes_high ? "and below" : "and at most", word_number(range.high).s);
}

static void report(Instance *instance, Field field, Range range, double value) {
    const Model *model = instance->model;
    const Node *node = &model->graph.node[field.node];
    Text text = {0};
    describe_range(range, &text);
    text_printf(&text, ", but ");
    const Parameter *parameter = node->op == OP_PARAMETER ? &model->parameter[node->index] : NULL;
    if (parameter && parameter->field.path && strcmp(parameter->field.path, field.path) != 0)
        text_printf(&text, "%s ", parameter->name);
    text_printf(&text, "is %s", word_number(value).s);
    if (node->uses & USES_PERIOD)
        text_printf(&text, " at t = %d", instance->period);
    int item = find_bad_index(instance, instance->scalar, field.node);
    if (item != NO_NODE) {
        text_printf(&text, ", since ");
        describe_index(instance, instance->scalar, item, &text);
    }
    instance_error(instance, field.path, "must be %s", text_string(&text));
    if (text.failed)
        log_out_of_memory(instance->log);
    text_free(&text);
}

bool range_read(Instance *instance, Field field, Range range, double *value) {
    *value = NAN;
    if (!field_given(field) || instance->unusable[field.node])
        return false;
    *value = instance->scalar[field.node];
    Op op = instance->model->graph.node[field.node].op;
    if (range.whole && op_is_pure(op) && fabs(*value - round(*value)) < 1e-13 * fabs(*value))
        *value = round(*value); /* 0.3 / 0.1 is meant to be 3 */
    if (range_holds(range, *value))
        return true;
    report(instance, field, range, *value);
    instance->unusable[field.node] = op != OP_NUMBER; /* one message a mistake; equal literals share a node */
    return false;
}

bool range_read_or(Instance *instance, Field field, Range range, double otherwise, double *value) {
    *value = otherwise;
    return !field_given(field) || range_read(instance, field, range, value);
}

bool range_read_list(Instance *instance, const List *list, double *values) {
    for (int64_t i = 0; i < list->count; i++) {
        int node = list->node ? list->node[i] : NO_NODE;
        if (node != NO_NODE && instance->unusable[node])
            return false;
        values[i] = node == NO_NODE ? list->number[i] : instance->scalar[node];
        if (node != NO_NODE && find_bad_index(instance, instance->scalar, node) != NO_NODE)
            return range_read(instance, (Field){node, list->path}, ANY_NUMBER, &values[i]);
        if (!isfinite(values[i])) {
            instance_error(instance, list->path, "entry %lld (counting from 1) must be a finite number, but is %s",
                           (long long)i + 1, word_number(values[i]).s);
            return false;
        }
    }
    return list->count > 0;
}

Status instance_check_indices(Instance *instance, Field field) {
    int item = find_bad_index(instance, instance->scalar, field.node);
    Text text = {0};
    if (item == NO_NODE)
        return OK;
    describe_index(instance, instance->scalar, item, &text);
    instance_error(instance, field.path, "%s", text_string(&text));
    text_free(&text);
    return BAD_INPUT;
}
