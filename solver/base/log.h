/* How every function reports: a status, with the words in a log. Nothing below app/ prints or exits. */
#ifndef BELLMAN_LOG_H
#define BELLMAN_LOG_H

#include "solver/base/text.h"

/* The first four are the program's exit codes. */
typedef enum { OK = 0, BAD_INPUT = 2, UNCONVERGED = 3, MACHINE_FAULT = 4, CANCELLED = 5 } Status;

typedef struct {
    Text errors, warnings; /* each message ends in a newline */
    int error_count;
} Log;

void log_error(Log *log, const char *format, ...) PRINTF_LIKE(2, 3);
void log_warning(Log *log, const char *format, ...) PRINTF_LIKE(2, 3);
/* Takes the place of every other error, since those may only follow from it. */
void log_out_of_memory(Log *log);
bool log_ran_out(const Log *log); /* whether that was called, or a message was lost */
/* The string of a text that is to be part of a message. If the text ran out of memory, the message counts as lost. */
const char *log_part(Log *log, const Text *text);
/* Starts each warning from that length of the text on with a place. One that was given before is dropped. */
void log_place_warnings(Log *log, size_t from, const char *place);
const char *log_errors(const Log *log);
void log_forget_errors(Log *log);
void log_clear(Log *log);
void log_free(Log *log);

#define FAIL(log, status, ...) (log_error(log, __VA_ARGS__), (status))
#define OUT_OF_MEMORY(log) (log_out_of_memory(log), MACHINE_FAULT)

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        Status tried_status = (call);                                                                                  \
        if (tried_status != OK)                                                                                        \
            return tried_status;                                                                                       \
    } while (0)

#endif
