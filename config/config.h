/* From the text of a growth file or a model file to a checked Model. */
#ifndef BELLMAN_CONFIG_H
#define BELLMAN_CONFIG_H

#include "solver/model/regrid.h"

/* A parsed file, with whatever overrides have been applied to it. */
typedef struct Config Config;

/* Each fails only if the text is not JSON, or a table that it names cannot be read: from beside the file, or else
 * from the working folder. `source` names the text in messages. */
Status config_read_file(Config **config, const char *path, Log *log);
Status config_read_text(Config **config, const char *bytes, size_t length, const char *source, Log *log);
/* The table that was read for the model and is the same file as `path`, or NULL. */
const char *config_table_at(const Config *config, const char *path);
/* Adds a file's "name" to `title`, without reading its tables. */
Status config_title(const char *json, const char *source, Text *title, Log *log);
Status config_copy(Config **copy, const Config *config, Log *log);
void config_free(Config *config);

/* Overrides a parameter or tol with a number as a person types it, or with an expression of parameters. */
Status config_set(Config *config, const char *name, const char *value, Log *log);

/* Of the config of a result: what an unknown came to, and so where config_fix will hold it. */
Status config_note_found(Config *config, const char *name, double value, Log *log);
/* Holds an unknown of the equilibrium at its value, and drops its condition; or likewise a parameter to estimate. */
Status config_fix(Config *config, const char *name, Log *log);

/* Each overrides a key of "path". The first change takes the place of all that the file has. */
Status config_change(Config *config, const char *name, const char *value, Log *log);
Status config_set_periods(Config *config, int64_t periods, Log *log);

/* Has models read "estimate" and "targets", which they otherwise ignore. */
void config_estimate(Config *config, bool estimates);
bool config_has_estimation(const Config *config);

/* Changes a grid of a file that has been loaded as a model. */
Status config_regrid(Config *config, Regrid regrid, Log *log);

/* Reports all the file's mistakes together, ranges included. `distribution` asks for one though the file may not.
 * With `check_ranges` false, numbers out of range are no mistake unless there are others: a sweep replaces some.
 * Leaves no warning of instance_check in the log, since solving repeats those. Call model_free whatever the status. */
Status config_model(const Config *config, bool distribution, bool check_ranges, Model *model, Log *log);

/* The input as plain JSON, overrides applied. Reading it gives the same model, to the bit. */
Status config_print(const Config *config, Text *json, Log *log);

#endif
