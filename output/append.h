/* Adds columns that hold their own numbers to a layout. Nothing is copied. */
#ifndef BELLMAN_APPEND_H
#define BELLMAN_APPEND_H

#include "output/layout.h"

Status append_room(Layout *layout, int more, Log *log); /* call it first */

void append(Layout *layout, Column column, Source source);
void append_axis(Layout *layout, const char *name, int64_t length); /* it counts from 0 */
void append_text(Layout *layout, const char *name, const char *text);
void append_texts(Layout *layout, const char *name, const char *axis, const char *const *texts, int count);
void append_whole(Layout *layout, const char *name, const char *description, Type type, double number);

#endif
