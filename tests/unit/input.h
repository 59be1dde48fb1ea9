/* Loads input for tests. In texts and expected messages, a backtick stands for a double quote. */
#ifndef BELLMAN_TESTS_INPUT_H
#define BELLMAN_TESTS_INPUT_H

#include "config/config.h"
#include "solver/model/instance.h"

#include <check.h>
#include <string.h>

#define ROWS(table)                                                                                                    \
    ((int)(sizeof(table) / sizeof *(table))) /* NOLINT(bugprone-sizeof-expression): some hold pointers */

#define GROWTH_BUT_BETA "`eta`: 2, `alpha`: 0.35, `delta`: 0.01, `rho`: 0.95, `sigma`: 0.005, `nk`: 1000, `nz`: 4"
#define GROWTH "{`beta`: 0.984, " GROWTH_BUT_BETA "}"
#define ONE_STATE "`states`: {`a`: {`min`: 0, `max`: 10, `n`: 11}}"
/* The least model file, with more keys. */
#define MODEL(keys) "{" ONE_STATE ", `reward`: `a - a'`, `discount`: 0.9, " keys "}"

/* Start from {0}. */
typedef struct {
    Config *config;
    Model model;
    Instance instance;
    Log log;
    bool distribution;
} Input;

static inline Text with_quotes(const char *text) {
    Text copy = {0};
    text_append(&copy, text, strlen(text));
    for (size_t i = 0; i < copy.length; i++)
        copy.data[i] = copy.data[i] == '`' ? '"' : copy.data[i];
    return copy;
}

static inline void assert_holds(const char *text, const char *part) {
    Text wanted = with_quotes(part);
    ck_assert_msg(strstr(text, text_string(&wanted)), "expected: %s\nbut got: %.1000s", text_string(&wanted), text);
    text_free(&wanted);
}

static inline Status input_read(Input *input, const char *text) {
    Text json = with_quotes(text);
    Status status = config_read_text(&input->config, text_string(&json), json.length, "m.json", &input->log);
    text_free(&json);
    return status;
}

static inline Status input_model(Input *input) {
    TRY(config_model(input->config, input->distribution, true, &input->model, &input->log));
    Log repeats = {0};
    Status status = instance_check(&input->instance, &input->model, NULL, &repeats);
    input->instance.log = &input->log;
    log_free(&repeats);
    return status;
}

static inline Status input_load(Input *input, const char *text) {
    TRY(input_read(input, text));
    return input_model(input);
}

static inline void input_accept(Input *input, const char *text) {
    Status status = input_load(input, text);
    ck_assert_msg(status == OK, "%.1000s", log_errors(&input->log));
}

static inline double input_value(const Input *input, const char *parameter) {
    int p = model_find_parameter(&input->model, parameter);
    ck_assert_int_ge(p, 0);
    return instance_value(&input->instance, input->model.parameter[p].field, NAN);
}

static inline void input_free(Input *input) {
    instance_free(&input->instance);
    model_free(&input->model);
    config_free(input->config);
    log_free(&input->log);
    *input = (Input){0};
}

/* The text has one mistake, and nothing that follows from it is reported as another. */
static inline void assert_refused(const char *text, const char *message) {
    Input input = {0};
    Status status = input_load(&input, text);
    assert_holds(log_errors(&input.log), message);
    ck_assert_int_eq(status, BAD_INPUT);
    ck_assert_msg(input.log.error_count == 1, "%.1000s", log_errors(&input.log));
    input_free(&input);
}

#endif
