#include "solver/base/log.h"

#include <string.h>

enum { MOST_ERRORS = 100 };

void log_error(Log *log, const char *format, ...) {
    if (log->error_count > MOST_ERRORS)
        return;
    if (log->error_count++ == MOST_ERRORS) {
        text_printf(&log->errors, "more mistakes follow; these are the first %d\n", MOST_ERRORS);
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&log->errors, format, arguments);
    va_end(arguments);
    text_append(&log->errors, "\n", 1);
}

void log_warning(Log *log, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&log->warnings, format, arguments);
    va_end(arguments);
    text_append(&log->warnings, "\n", 1);
}

void log_out_of_memory(Log *log) {
    log->errors.failed = true;
    log->error_count++;
}

bool log_ran_out(const Log *log) { return log->errors.failed || log->warnings.failed; }

const char *log_part(Log *log, const Text *text) {
    log->warnings.failed |= text->failed;
    return text_string(text);
}

void log_place_warnings(Log *log, size_t from, const char *place) {
    Text later = {0};
    text_printf(&later, "%s", text_string(&log->warnings) + from);
    text_truncate(&log->warnings, from);
    for (char *line = later.data, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (!strstr(text_string(&log->warnings), line))
            log_warning(log, "%s: %s", place, line);
    }
    log->warnings.failed |= later.failed;
    text_free(&later);
}

const char *log_errors(const Log *log) { return log->errors.failed ? "out of memory\n" : text_string(&log->errors); }

void log_forget_errors(Log *log) {
    text_truncate(&log->errors, 0);
    log->error_count = 0;
}

void log_clear(Log *log) {
    log_forget_errors(log);
    text_truncate(&log->warnings, 0);
}

void log_free(Log *log) {
    text_free(&log->errors);
    text_free(&log->warnings);
    log->error_count = 0;
}
