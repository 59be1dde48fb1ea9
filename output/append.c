#include "output/append.h"

#include <string.h>

Status append_room(Layout *layout, int more, Log *log) {
    Layout old = *layout;
    NEW(&layout->arena, layout->column, old.count + more, log);
    NEW(&layout->arena, layout->source, old.count + more, log);
    for (int c = 0; c < old.count; c++)
        layout->column[c] = old.column[c], layout->source[c] = old.source[c];
    return OK;
}

void append(Layout *layout, Column column, Source source) {
    layout->column[layout->count] = column;
    layout->source[layout->count++] = source;
}

void append_axis(Layout *layout, const char *name, int64_t length) {
    append(layout, (Column){name, NULL, ROLE_AXIS, TYPE_I64, 1, {length}, {name}}, (Source){.origin = FROM_COUNTING});
}

void append_text(Layout *layout, const char *name, const char *text) {
    append(layout, (Column){.name = name, .type = TYPE_TEXT}, (Source){.origin = FROM_TEXT, .text = text});
}

void append_texts(Layout *layout, const char *name, const char *axis, const char *const *texts, int count) {
    append(layout, (Column){name, NULL, strcmp(name, axis) ? ROLE_INFO : ROLE_AXIS, TYPE_TEXT, 1, {count}, {axis}},
           (Source){.origin = FROM_TEXTS, .texts = texts});
}

void append_whole(Layout *layout, const char *name, const char *description, Type type, double number) {
    append(layout, (Column){name, description, .type = type}, (Source){.origin = FROM_COUNTING, .number = number});
}
