/* A solve's result as a file, and back. */
#ifndef BELLMAN_RESULT_H
#define BELLMAN_RESULT_H

#include "output/layout.h"
#include "output/reader.h"
#include "output/writer.h"

/* Streams in slabs, so a result larger than the host's memory can be written. Progress goes to the engine's monitor. */
Status result_save(const Layout *layout, Engine *engine, const Heading *heading, const char *path, Log *log);
/* One column that has no run axis. */
Status result_put_column(Writer *writer, const Layout *layout, int c, Engine *engine, Log *log);

/* Every scalar but the input itself, as the members of a JSON object, each followed by a comma. Names in `taken`,
 * which ends with NULL, are left out with a warning. */
Status result_json_members(const Layout *layout, Engine *engine, const char *const *taken, Text *json);
void json_string(Text *json, const char *text);

/* The value function of an earlier result, whose axes must have the model's names. It lives in the reader's arena. */
Status result_read_guess(Reader *reader, const Model *model, Guess *guess);

#endif
