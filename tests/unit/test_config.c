/* Sound files give the model that they describe. */
#include "tests/unit/input.h"

static const Node *node_of(const Input *input, Field field) { return &input->model.graph.node[field.node]; }

START_TEST(a_growth_file_expands) {
    Input input = {0};
    input_accept(&input, GROWTH);
    const Model *model = &input.model;
    double spread = sqrt(3) * 0.005 / sqrt(1 - 0.95 * 0.95), user_cost = 1 / 0.984 - 1 + 0.01;
    ck_assert_int_eq(model->parameters, 11);
    ck_assert_double_eq(input_value(&input, "mu"), 0);
    ck_assert_double_eq_tol(input_value(&input, "kmin"), 0.95 * pow(user_cost / (0.35 * exp(-spread)), -1 / 0.65),
                            1e-11);
    ck_assert_double_eq_tol(input_value(&input, "kmax"), 1.05 * pow(user_cost / (0.35 * exp(spread)), -1 / 0.65),
                            1e-11);
    ck_assert_double_eq(input.instance.tol, 1e-8);
    ck_assert_double_eq(input.instance.points[STATE], 1000);
    ck_assert_double_eq(input.instance.points[SHOCK], 4);
    ck_assert_str_eq(model->definition[0].name, "c");
    ck_assert_int_eq(node_of(&input, model->reward)->op, OP_CRRA);
    ck_assert_int_eq(node_of(&input, model->reward)->operand[0], model->definition[0].field.node);
    ck_assert(field_uses(model, model->reward) == (USES(SHOCK) | USES(STATE) | USES(NEXT)));
    ck_assert(!model->distribution && !model->aggregates);
    for (int p = 0; p < model->parameters; p++)
        ck_assert_ptr_nonnull(model->parameter[p].description);
    input_free(&input);
}

START_TEST(a_growth_file_has_aggregates_on_request) {
    static const char *const names[] = {"K", "C", "Y", "euler_error"};
    Input input = {.distribution = true};
    input_accept(&input, GROWTH);
    ck_assert_int_eq(input.model.aggregates, ROWS(names));
    for (int a = 0; a < ROWS(names); a++)
        ck_assert_str_eq(input.model.aggregate[a].name, names[a]);
    ck_assert(input.model.distribution && field_uses(&input.model, input.model.aggregate[3].field) & USES_EXPECTATION);
    input_free(&input);
}

START_TEST(names_may_come_before_their_definitions) {
    Input input = {0};
    input_accept(&input, MODEL("`parameters`: {`top`: `2 * z.max + y.mean`, `β`: `r / R`, `r`: 1, `R`: 4, `n`: 3},"
                               "`shocks`: {`z`: {`values`: [`y.min`, `β`], `weights`: [0.5, `1 - 2 * β`]},"
                               "           `y`: {`process`: `Tauchen`, `n`: `n`, `rho`: 0.5, `sd`: 1, `mean`: 2}}"));
    ck_assert_double_eq(input_value(&input, "β"), 0.25);
    ck_assert_double_eq_tol(input_value(&input, "top"), 2.5, 1e-12);
    ck_assert_double_eq_tol(input.instance.grid[SHOCK][0], -1, 1e-12);
    ck_assert_int_eq(input.model.shock[1].process, PROCESS_TAUCHEN);
    input_free(&input);
}

START_TEST(our_words_are_free_as_names) {
    Input input = {0};
    input_accept(&input, MODEL("`parameters`: {`E`: 2.5, `floor`: `floor(E)`, `pi`: 3, `tol`: 4, `t`: 5, `run`: 1,"
                               "`status`: 1, `a_grid`: 1, `description`: 1, `x`: `floor + pi + tol + t`}"));
    ck_assert_double_eq(input_value(&input, "x"), 14);
    ck_assert_double_eq(input.instance.tol, 1e-8);
    ck_assert_int_eq(config_set(input.config, "tol", "1", &input.log), BAD_INPUT);
    assert_holds(log_errors(&input.log), "cannot set `tol`: it is ambiguous");
    input_free(&input);
    input_accept(&input, MODEL("`parameters`: {`x`: `pi`, `y`: `-Inf`}, `feasible`: true"));
    ck_assert_double_eq(input_value(&input, "x"), M_PI);
    ck_assert_double_eq(input_value(&input, "y"), -INFINITY);
    input_free(&input);
}

START_TEST(parameters_may_vary_by_period) {
    Input input = {0};
    input_accept(&input, MODEL("`parameters`: {`y`: `w + t`, `w`: {`value`: [1, `2 * x`, {`value`: 7}]}, `x`: 2},"
                               "`horizon`: 3, `terminal`: `x * a`, `initial`: {`a`: `x`}, `population`: `1 / w`,"
                               "`aggregates`: {`A`: `E(a) + t`}"));
    for (int t = 0; t < 3; t++) {
        instance_set_period(&input.instance, t);
        ck_assert_double_eq(input_value(&input, "y"), 1 + 4 * t);
    }
    ck_assert_double_eq(instance_value(&input.instance, input.model.state[0].initial, NAN), 2);
    ck_assert(input.model.distribution);
    input_free(&input);
}

START_TEST(a_condition_uses_the_means_of_aggregates) {
    Input input = {0};
    input_accept(&input, MODEL("`parameters`: {`q`: 1, `r`: 0.5}, `aggregates`: {`B`: `a'`, `A`: `a`},"
                               "`equilibrium`: {`r`: {`min`: 0, `max`: `q`, `zero`: `A - r`}}"));
    ck_assert_int_eq(input.model.unknown[0].parameter, 1);
    input.instance.mean[1] = 3;
    instance_set_period(&input.instance, 0);
    ck_assert_double_eq(instance_value(&input.instance, input.model.unknown[0].zero, NAN), 2.5);
    input_free(&input);
}

START_TEST(anything_may_be_described) {
    Input input = {0};
    input_accept(&input, MODEL("`name`: `N`, `description`: `D`, `define`: {`c`: {`value`: `a`, `description`: `C`}},"
                               "`choices`: {`h`: {`values`: {`value`: [0, 1]}, `description`: `H`}},"
                               "`shocks`: {`z`: {`values`: [0, 1], `exp`: true, `description`: `Z`,"
                               "                 `transition`: {`value`: [[0.9, 0.1], {`value`: [`0.25`, `3/4`]}]}}}"));
    const Model *model = &input.model;
    ck_assert_str_eq(model->name, "N");
    ck_assert_str_eq(model->description, "D");
    ck_assert_str_eq(model->definition[0].description, "C");
    ck_assert_str_eq(model->choice[0].description, "H");
    ck_assert_str_eq(model->shock[0].description, "Z");
    ck_assert_mem_eq(input.instance.chain[0].transition, ((double[]){0.9, 0.1, 0.25, 0.75}), 4 * sizeof(double));
    ck_assert_double_eq(input.instance.grid[SHOCK][1], exp(1));
    input_free(&input);
}

START_TEST(ranges_can_wait_for_a_sweep) {
    Input input = {0};
    ck_assert_int_eq(input_read(&input, "{`beta`: 1.2, " GROWTH_BUT_BETA "}"), OK);
    ck_assert_int_eq(config_model(input.config, false, false, &input.model, &input.log), OK);
    input_free(&input);
    ck_assert_int_eq(input_read(&input, "{`beta`: 1.2, `bta`: 1, " GROWTH_BUT_BETA "}"), OK);
    ck_assert_int_eq(config_model(input.config, false, false, &input.model, &input.log), BAD_INPUT);
    ck_assert_int_eq(input.log.error_count, 2);
    input_free(&input);
}

START_TEST(warnings_about_numbers_are_left_to_the_solver) {
    Input input = {0};
    log_warning(&input.log, "earlier");
    input_accept(&input, MODEL("`shocks`: {`z`: {`values`: [0, 1], `weights`: [0.5, 0.5001]}}"));
    ck_assert_str_eq(text_string(&input.log.warnings), "earlier\n");
    input_free(&input);
}

static const struct {
    const char *name, *text, *parameter;
    double value;
} SETTINGS[] = {
    {"beta", "0.96", "beta", 0.96}, {" BETA ", " +.96 ", "beta", 0.96},  {"beta", "\"0.96\"", "beta", 0.96},
    {"beta", "0,96", "beta", 0.96}, {"delta", "3.5%", "delta", 0.035},   {"nk", "1e3", "nk", 1000},
    {"nk", "2^10", "nk", 1024},     {"beta", "1 - delta", "beta", 0.99}, {"mu", "−0.01", "mu", -0.01},
    {"kmin", "1", "kmin", 1},
};

START_TEST(a_parameter_can_be_set) {
    Input input = {0};
    ck_assert_int_eq(input_read(&input, GROWTH), OK);
    ck_assert_int_eq(config_set(input.config, SETTINGS[_i].name, SETTINGS[_i].text, &input.log), OK);
    ck_assert_int_eq(input_model(&input), OK);
    ck_assert_double_eq(input_value(&input, SETTINGS[_i].parameter), SETTINGS[_i].value);
    input_free(&input);
}

static const char *const BAD_SETTINGS[][4] = {
    {GROWTH, "bet", "0.9", "m.json: cannot set `bet`: there is no such parameter; did you mean `beta`?"},
    {MODEL("`parameters`: {`r`: 1}"), "R", "2", "cannot set `R`: there is no such parameter; did you mean `r`?"},
    {GROWTH, "beta", "", "setting beta: the value is empty"},
    {GROWTH, "nk", "1,024", "setting nk: 1,024 is ambiguous"},
    {GROWTH, "beta", "0.9 +", "setting beta: column 6: expected a number"},
    {GROWTH, "beta", "1e999", "too large for a double"},
    {GROWTH, "beta", "NaN", "beta: column 1: unknown name `NaN`"},
    {GROWTH, "nk", "100.5", "nk: must be a whole number"},
    {GROWTH, "tol", "0", "tol: must be a real number above 0"},
};

START_TEST(a_bad_setting_is_refused) {
    Input input = {0};
    ck_assert_int_eq(input_read(&input, BAD_SETTINGS[_i][0]), OK);
    Status status = config_set(input.config, BAD_SETTINGS[_i][1], BAD_SETTINGS[_i][2], &input.log);
    ck_assert_int_eq(status == OK ? input_model(&input) : status, BAD_INPUT);
    assert_holds(log_errors(&input.log), BAD_SETTINGS[_i][3]);
    input_free(&input);
}

START_TEST(printing_keeps_overrides_and_every_bit) {
    Input input = {0}, again = {0};
    Text json = {0};
    ck_assert_int_eq(
        input_read(&input, "{`Beta`: {`value`: 0.9, `description`: `\\`é\\\\\\n`}, // why\n" GROWTH_BUT_BETA ",}"), OK);
    ck_assert_int_eq(config_set(input.config, "beta", "0.30000000000000004", &input.log), OK);
    ck_assert_int_eq(config_set(input.config, "tol", "1e-6", &input.log), OK);
    ck_assert_int_eq(config_print(input.config, &json, &input.log), OK);
    assert_holds(text_string(&json), "`nz`: 4,\n  `tol`: 1e-06\n}\n");
    input_accept(&again, text_string(&json));
    ck_assert_double_eq(input_value(&again, "beta"), 0.1 + 0.2);
    ck_assert_str_eq(again.model.parameter[1].description, "\"é\\\n");
    text_free(&json);
    input_free(&input);
    input_free(&again);
}

Suite *config_suite(void) {
    Suite *suite = suite_create("config");
    TCase *tests = tcase_create("config");
    tcase_add_test(tests, a_growth_file_expands);
    tcase_add_test(tests, a_growth_file_has_aggregates_on_request);
    tcase_add_test(tests, names_may_come_before_their_definitions);
    tcase_add_test(tests, our_words_are_free_as_names);
    tcase_add_test(tests, parameters_may_vary_by_period);
    tcase_add_test(tests, a_condition_uses_the_means_of_aggregates);
    tcase_add_test(tests, anything_may_be_described);
    tcase_add_test(tests, ranges_can_wait_for_a_sweep);
    tcase_add_test(tests, warnings_about_numbers_are_left_to_the_solver);
    tcase_add_loop_test(tests, a_parameter_can_be_set, 0, ROWS(SETTINGS));
    tcase_add_loop_test(tests, a_bad_setting_is_refused, 0, ROWS(BAD_SETTINGS));
    tcase_add_test(tests, printing_keeps_overrides_and_every_bit);
    suite_add_tcase(suite, tests);
    return suite;
}
