/* Each mistake in a file gets one message, which names its key and its cause. */
#include "tests/unit/input.h"

#define BETA(value) "{`beta`: " value ", " GROWTH_BUT_BETA "}"
#define PARAMETERS(members) MODEL("`parameters`: {" members "}")
#define A_SHOCK(keys) MODEL("`shocks`: {`z`: {" keys "}}")
#define AR1(keys) A_SHOCK("`process`: `rouwenhorst`, `n`: 3, `rho`: 0.9, " keys)
#define MATRIX(rows) A_SHOCK("`values`: [1, 2], `transition`: " rows)
#define A_CHOICE(keys) MODEL("`choices`: {`h`: {" keys "}}")
#define WITH_R(keys) MODEL("`parameters`: {`r`: 0.5}, `aggregates`: {`A`: `a`}, " keys)
#define RANGE "{`min`: 0, `max`: 1, `zero`: `A`}"
#define POINT(name) "`" name "`: {`values`: [1]}"
#define THREE(name) POINT(name "1") ", " POINT(name "2") ", " POINT(name "3")

static const char *const GROWTH_MISTAKES[][2] = {
    {"{" GROWTH_BUT_BETA "}", "m.json: beta: required, but missing"},
    {BETA("0.9, `bta`: 1"), "m.json: bta: unknown key; did you mean `beta`?"},
    {BETA("0.9, `remarks`: 1"), "remarks: unknown key; the keys here are eta, beta,"},
    {BETA("0.9, `beta`: 0.8"), "beta: duplicate key"},
    {BETA("0.9, `BETA`: 0.8"), "beta: duplicate key (letter case"},
    {BETA("null"), "beta: must be a number, or an expression in quotes, but is null"},
    {BETA("true"), "but is true"},
    {BETA("[0.9]"), "but is a list"},
    {BETA("NaN"), "beta: must be a finite number"},
    {BETA("-Infinity"), "beta: must be a finite number"},
    {BETA("1e999"), "beta: must be a finite number"},
    {BETA("`1e999`"), "beta: column 1: 1e999 is too large"},
    {BETA("{`description`: `d`}"), "beta.value: required, but missing"},
    {BETA("{`value`: 0.9, `Value`: 0.8}"), "beta.value: duplicate key"},
    {BETA("1"), "m.json: beta: must be a real number above 0 and below 1, but is 1"},
    {BETA("0.9, `kmin`: 5, `kmax`: 4"), "kmax: must be above kmin"},
    {BETA("0.9, `kmin`: -1"), "kmin: must be a real number of at least 0"},
    {BETA("0.9, `mu`: `kmin`"), "mu: depends on itself, in the cycle mu -> kmin -> z -> mu"},
};

static const char *const STRUCTURE_MISTAKES[][2] = {
    {"{" ONE_STATE ", `discount`: 0.9}", "m.json: reward: required, but missing"},
    {"{" ONE_STATE ", `reward`: 1}", "discount: required, but missing"},
    {"{`states`: {}, `reward`: 1, `discount`: 0.9}", "states: is empty"},
    {"{" ONE_STATE ", `reward`: 1, `discount`: 1}", "discount: must be a real number of at least 0 and below 1"},
    {MODEL("`beta`: 0.9"), "beta: unknown key; a model file keeps its parameters under `parameters`"},
    {MODEL("`defines`: {}"), "did you mean `define`?"},
    {MODEL("`define`: [1]"), "define: must be an object of names"},
    {MODEL("`name`: 3"), "name: must be text in quotes, but is 3"},
    {AR1("`sigma`: 0.1, `sd`: 0.1"), "shocks.z.sd: cannot stand beside `sigma`"},
    {AR1("`sd`: 0.1, `mu`: 0, `mean`: 0"), "shocks.z.mean: cannot stand beside `mu`"},
    {AR1("`mu`: 0"), "shocks.z: needs `sigma` or `sd`"},
    {AR1("`sd`: 0.1, `exp`: 2"), "shocks.z.exp: must be true or false"},
    {AR1("`sd`: -1"), "shocks.z.sd: must be a real number of at least 0"},
    {A_SHOCK("`process`: `rouwenhurst`, `n`: 3, `rho`: 0, `sd`: 1"), "did you mean `rouwenhorst`?"},
    {A_SHOCK("`process`: null, `n`: 3, `rho`: 0, `sd`: 1"),
     "process: must be `normal`, `rouwenhorst` or `tauchen`, but is null"},
    {A_SHOCK("`n`: 3, `rho`: 0, `sd`: 1"), "shocks.z: needs `process`"},
    {A_SHOCK("`values`: [1, 2]"), "shocks.z: needs `transition` or `weights`"},
    {A_SHOCK("`weights`: [1]"), "shocks.z.values: required, but missing"},
    {A_SHOCK("`values`: [1, 2], `weights`: [1]"), "weights: has 1 entries, but needs 2"},
    {MATRIX("[[1, 0]]"), "shocks.z.transition: has 1 rows, but needs 2"},
    {MATRIX("[[1, 0], [1]]"), "transition: row 2 has 1 entries, but needs 2"},
    {MATRIX("[1, 0, 0, 1]"), "transition, row 1: must be a list of probabilities"},
    {MATRIX("[[1, 0], [null, 1]]"), "transition, row 2, entry 1: must be a number"},
    {MATRIX("[[1, `p`], [0, 1]]"), "transition, row 1, entry 2: column 1: unknown name `p`"},
    {MATRIX("[[1, 0], [0.5, 0.4]]"), "row 2 (counting from 1) sums to 0.9"},
    {A_CHOICE("`min`: 0, `n`: 2"), "choices.h.max: required, but missing"},
    {A_CHOICE("`min`: 0, `max`: 1, `n`: 100.5"), "choices.h.n: must be a whole number"},
    {A_CHOICE("`values`: [0, 1], `n`: 2"), "choices.h.n: cannot stand beside `values`"},
    {A_CHOICE("`values`: []"), "choices.h.values: must be a list of one or more numbers, but is an empty list"},
    {A_CHOICE("`values`: [0, 1, 1, 2]"), "at position 3"},
    {MODEL("`choices`: {" THREE("f") ", " THREE("g") ", " THREE("h") "}, `feasible`: `h3`"),
     "choices: has 9 entries; the limit is 8"},
    {PARAMETERS("`w`: [1, 2]"), "parameters.w: a list gives one number a period, so it needs a `horizon`"},
    {MODEL("`survival`: 0.9, `aggregates`: {`A`: `a`}"), "initial.a: required, but missing: with `survival`"},
    {MODEL("`population`: 1"), "population: needs a `horizon`"},
    {MODEL("`horizon`: 3, `parameters`: {`w`: [1, 2]}"),
     "parameters.w: has 2 numbers, but needs one for each of the 3"},
    {WITH_R("`horizon`: 3"), "initial.a: required, but missing"},
    {WITH_R("`horizon`: 3, `initial`: {`a`: 0, `r`: 1}"), "initial.r: must name a state, but names a parameter"},
    {WITH_R("`equilibrium`: {`R`: " RANGE "}"),
     "equilibrium.R: must name a parameter, but there is none of this name; did you mean `r`?"},
    {WITH_R("`equilibrium`: {`r`: " RANGE ", `r`: " RANGE "}"), "equilibrium.r: duplicate key"},
    {WITH_R("`equilibrium`: {`r`: {`min`: 0, `max`: 1}}"), "equilibrium.r.zero: required, but missing"},
};

static const char *const NAME_MISTAKES[][2] = {
    {PARAMETERS("`r`: 1, `r`: 2"), "parameters.r: duplicate key"},
    {PARAMETERS("`a`: 1"), "states.a: the name is used twice: it is also parameters.a"},
    {PARAMETERS("`2r`: 1"), "parameters.2r: a name is made of letters"},
    {PARAMETERS("`r rate`: 1"), "so ` ` cannot stand here"},
    {PARAMETERS("`“r”`: 1"), "replace curly quotes"},
    {PARAMETERS("``: 1"), "a name must be 1 to 200 bytes long"},
    {PARAMETERS("`OR`: 1"), "`OR` has a meaning of its own"},
    {PARAMETERS("`inf`: 1"), "`inf` has a meaning of its own"},
    {PARAMETERS("`stat_r`: 1"), "names that start with stat_"},
    {PARAMETERS("`info_r`: 1"), "names that start with info_"},
    {PARAMETERS("`value`: 1"), "parameters.value: would clash with the result's dataset `value`"},
    {PARAMETERS("`a_next_index`: 1"), "dataset `a_next_index`, for the state a"},
    {MODEL("`choices`: {" POINT("h") "}, `define`: {`h_grid`: 1}"), "define.h_grid: would clash"},
    {MODEL("`shocks`: {`z`: {`values`: [1], `weights`: [1]}}, `define`: {`z_next`: 1}"), "define.z_next: would clash"},
    {WITH_R("`equilibrium`: {`r`: " RANGE "}, `define`: {`r_residual`: 1}"), "define.r_residual: would clash"},
    {MODEL("`horizon`: 2, `parameters`: {`t`: 1}"), "parameters.t: with a horizon, `t` is the period"},
    {PARAMETERS("`gamma`: 2, `x`: `1 + gama`"), "parameters.x: column 5: unknown name `gama`; did you mean `gamma`?"},
    {PARAMETERS("`x`: `log[2]`"), "unknown name `log`; the function takes round brackets, as in log(x)"},
    {PARAMETERS("`pi`: 2, `x`: `Pi`"), "unknown name `Pi`; did you mean `pi`?"},
    {PARAMETERS("`x`: `t`"), "t counts the periods only with a `horizon`"},
    {PARAMETERS("`x`: `x + x`"), "parameters.x: depends on itself, in the cycle x -> x"},
    {MODEL("`define`: {`w`: `x`, `x`: `y`, `y`: `u`, `u`: `1 + x`}"), "in the cycle x -> y -> u -> x"},
    {AR1("`sd`: `z.mean`"), "shocks.z: depends on itself, in the cycle z -> z"},
    {WITH_R("`feasible`: `r' > 0`"), "only a state has a next value, and `r` is a parameter"},
    {MODEL("`feasible`: `a.mean`"), "only a shock has .min, .max and .mean, and a grid .min and .max, but `a` is"},
};

static const char *const PLACE_MISTAKES[][2] = {
    {PARAMETERS("`x`: `2 * a`, `y`: `x`"), "parameters.x: column 5: `a` is a state, but this may use only parameters"},
    {MODEL("`define`: {`c`: `a'`}, `tol`: `c`"), "tol: column 1: `c` depends on the next state a', but"},
    {MODEL("`horizon`: `T`, `parameters`: {`T`: `t`}"), "horizon: column 1: `T` varies by period"},
    {MODEL("`horizon`: 2, `terminal`: `a'`"), "terminal: column 1: `a'` is a next state"},
    {MODEL("`horizon`: 2, `terminal`: `a * t`"), "terminal: column 5: `t` varies by period"},
    {MODEL("`feasible`: `slope(a, a) > 0`"), "feasible: column 1: slope(...) cannot stand here"},
    {MODEL("`feasible`: `e > 0`, `define`: {`e`: `E(a) + value`}"), "feasible: column 1: `e` uses slope(...) or value"},
    {MODEL("`feasible`: `E(slope(a, a)) > 0`"), "cannot depend on slope(...), or on steady(...) of what is chosen"},
    {MODEL("`define`: {`e`: `E(slope(e, a))`}"), "define.e: depends on itself"},
    {"{`states`: {`a`: {`values`: [0, 1]}}, `reward`: `a`, `objective`: `a`}",
     "reward: cannot stand beside `objective`"},
    {MODEL("`aggregates`: {`A`: `a`, `B`: `A`}"),
     "aggregates.B: column 1: `A` is an aggregate, but only an equilibrium"},
    {WITH_R("`define`: {`d`: `a - A`}"), "define.d: column 5: `A` is an aggregate"},
    {WITH_R("`equilibrium`: {`r`: {`min`: 0, `max`: 1, `zero`: `A - a`}}"),
     "equilibrium.r.zero: column 5: `a` is a state"},
    {MODEL("`horizon`: 2, `parameters`: {`w`: [1, 2]}, `equilibrium`: {`w`: {`min`: 0, `max`: 1, `zero`: 0}}"),
     "equilibrium.w: an unknown is one number, but this parameter varies by period"},
};

START_TEST(in_a_growth_file) { assert_refused(GROWTH_MISTAKES[_i][0], GROWTH_MISTAKES[_i][1]); }
START_TEST(of_structure) { assert_refused(STRUCTURE_MISTAKES[_i][0], STRUCTURE_MISTAKES[_i][1]); }
START_TEST(of_names) { assert_refused(NAME_MISTAKES[_i][0], NAME_MISTAKES[_i][1]); }
START_TEST(of_place) { assert_refused(PLACE_MISTAKES[_i][0], PLACE_MISTAKES[_i][1]); }

START_TEST(are_all_reported_together) {
    static const char *const messages[] = {"sigm: unknown key", "sigma: required", "eta: must be a number",
                                           "delta: column 4",   "beta: must be",   "alpha: must be",
                                           "rho: must be",      "nk: must be",     "nz: must be a whole"};
    Input input = {0};
    ck_assert_int_eq(input_load(&input, "{`eta`: null, `beta`: 1.2, `alpha`: 1, `delta`: `1 +`, `rho`: -1,"
                                        " `sigm`: 0.1, `nk`: 1, `nz`: 2.5}"),
                     BAD_INPUT);
    for (int i = 0; i < ROWS(messages); i++)
        assert_holds(log_errors(&input.log), messages[i]);
    ck_assert_int_eq(input.log.error_count, ROWS(messages));
    input_free(&input);
}

Suite *config_mistakes_suite(void) {
    Suite *suite = suite_create("config_mistakes");
    TCase *tests = tcase_create("mistakes");
    tcase_add_loop_test(tests, in_a_growth_file, 0, ROWS(GROWTH_MISTAKES));
    tcase_add_loop_test(tests, of_structure, 0, ROWS(STRUCTURE_MISTAKES));
    tcase_add_loop_test(tests, of_names, 0, ROWS(NAME_MISTAKES));
    tcase_add_loop_test(tests, of_place, 0, ROWS(PLACE_MISTAKES));
    tcase_add_test(tests, are_all_reported_together);
    suite_add_tcase(suite, tests);
    return suite;
}
