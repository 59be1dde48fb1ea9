/* Files as people save them, and files of every size. */
#include "config/source.h"
#include "tests/unit/input.h"

#include <stdio.h>
#include <unistd.h>

#define BETA(value) "{`beta`: " value ", " GROWTH_BUT_BETA "}"

static const char *const SPELLINGS[] = {
    "\xef\xbb\xbf" BETA("0.96"),
    "// a `comment\r/* and { another */\r\n" BETA("/**/ 0.96 // 1/3\n") " // the end",
    "{`beta`: 0.96, " GROWTH_BUT_BETA ", /* trailing */ }",
    "{`$schema`: `http://example.org/a//b`, `BETA`: 0.96, " GROWTH_BUT_BETA "}",
    "{`b\\u0065ta`:\u00a00.96, `description`: null, " GROWTH_BUT_BETA "}",
    BETA("`0.96`"),
    BETA("` 0.96 `"),
    BETA(".96"),
    BETA("+0.96"),
    BETA("96E-2"),
    BETA("0.960000000000000000000000000000000000000000000000000000000000000000000000000000000000001"),
    BETA("{`Value`: 0.96, `description`: `\\ud83d\\ude00 /* text */`, `source`: [1, {},],}"),
};

START_TEST(spellings_give_the_same_number) {
    Input input = {0};
    input_accept(&input, SPELLINGS[_i]);
    ck_assert_double_eq(input_value(&input, "beta"), 0.96);
    input_free(&input);
}

START_TEST(utf16_is_read_in_either_byte_order) {
    Text ascii = with_quotes(MODEL("`parameters`: {`?`: 0.96}")), wide = {0};
    text_append(&wide, _i ? "\xfe\xff" : "\xff\xfe", 2);
    for (size_t i = 0; i < ascii.length; i++) {
        unsigned unit = ascii.data[i] == '?' ? 0x3b2 : (unsigned)ascii.data[i];
        text_append(&wide, (char[]){(char)(_i ? unit >> 8 : unit), (char)(_i ? unit : unit >> 8)}, 2);
    }
    Input input = {0};
    ck_assert_int_eq(config_read_text(&input.config, wide.data, wide.length - 1, "m.json", &input.log), BAD_INPUT);
    ck_assert_int_eq(config_read_text(&input.config, wide.data + 2, wide.length - 2, "m.json", &input.log), BAD_INPUT);
    assert_holds(log_errors(&input.log), "starts as UTF-16 but is damaged");
    assert_holds(log_errors(&input.log), "not a text file");
    ck_assert_int_eq(config_read_text(&input.config, wide.data, wide.length, "m.json", &input.log), OK);
    ck_assert_int_eq(input_model(&input), OK);
    ck_assert_double_eq(input_value(&input, "β"), 0.96);
    input_free(&input);
    text_free(&ascii);
    text_free(&wide);
}

static const char *const NOT_JSON[][2] = {
    {" // nothing\n", "m.json: the file is empty"},
    {"[1]", "m.json:1: expected a JSON object"},
    {"{}\n\n}", "m.json:3: expected nothing after the closing brace"},
    {"{\r\n`a`: 1\r\n`b`: 2}", "m.json:3: expected a comma or `}`, but found ``b`: 2}`; is a comma missing"},
    {"{\r\r“a”: 1}", "m.json:3: expected a key in double quotes, but found `“a”: 1}`; replace curly quotes"},
    {"{`a”: 1}\n", "m.json:1: a string is not closed by the end of its line; replace curly quotes"},
    {"{'a': 1}", "JSON needs straight double quotes"},
    {"{a: 1}", "expected a key in double quotes"},
    {"{`a` = 1}", "expected `:` after the key"},
    {"{`a`: 0,96}", "write numbers with a decimal point"},
    {"{`a`: 1/3}", "put an expression in double quotes"},
    {"{`a`: beta}", "put an expression or a word in double quotes"},
    {"{`a`: −1}", "type a minus as the keyboard's hyphen"},
    {"{`a`: 1 # why\n}", "start a comment with //"},
    {"{`a`: [1,,2]}", "expected a value"},
    {"{\n`a`: [1,\n2", "m.json:2: the `[` on this line is never closed"},
    {"{\n/* a\n}", "m.json:2: this comment is never closed"},
    {"{`a`: `\\alpha`}", "write \\\\ for a backslash"},
    {"{`beta\\u0000x`: 1}", "a string holds \\u0000"},
    {"{`a`: `caf\xe9`}", "byte 0xE9 is not UTF-8; save the file as UTF-8"},
};

START_TEST(broken_json_is_refused_by_line) { assert_refused(NOT_JSON[_i][0], NOT_JSON[_i][1]); }

static Status read_descriptor(Input *input, int file) {
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    return config_read_file(&input->config, path, &input->log);
}

START_TEST(a_pipe_is_a_file) {
    Input input = {0};
    Text json = with_quotes(GROWTH);
    int ends[2];
    ck_assert(!pipe(ends) && write(ends[1], json.data, json.length) == (ssize_t)json.length && !close(ends[1]));
    ck_assert_int_eq(read_descriptor(&input, ends[0]), OK);
    ck_assert_int_eq(input_model(&input), OK);
    close(ends[0]);
    text_free(&json);
    input_free(&input);
}

START_TEST(unreadable_and_oversized_files_are_refused) {
    Input input = {0};
    FILE *sparse = tmpfile();
    ck_assert(sparse && !ftruncate(fileno(sparse), LARGEST_FILE + 1));
    ck_assert_int_eq(read_descriptor(&input, fileno(sparse)), BAD_INPUT);
    ck_assert_int_eq(config_read_file(&input.config, "no-such.json", &input.log), BAD_INPUT);
    ck_assert_int_eq(config_read_file(&input.config, ".", &input.log), BAD_INPUT);
    assert_holds(log_errors(&input.log), "larger than the limit of 256 MB\nno-such.json: cannot read it: No such file");
    fclose(sparse);
    input_free(&input);
}

START_TEST(json_nesting_has_a_limit) {
    Text text = {0};
    text_printf(&text, "{`a`: ");
    for (int i = 0; i < 1000000; i++)
        text_append(&text, "[", 1);
    assert_refused(text.data, "m.json:1: nested more than 200 levels deep");
    text_free(&text);
}

static void start_model(Text *text, const char *section) {
    text_printf(text, "{" ONE_STATE ", `reward`: `a - a'`, `discount`: 0.9, `%s`: {", section);
}

START_TEST(a_large_matrix_stays_out_of_the_graph) {
    enum { N = 2000 };
    Text text = {0};
    start_model(&text, "shocks");
    text_printf(&text, "`z`: {`values`: [");
    for (int i = 0; i < N; i++)
        text_printf(&text, "%d,", i);
    text_printf(&text, "], `transition`: [");
    for (int i = 0; i < N; i++) {
        text_append(&text, "[", 1);
        for (int j = 0; j < N; j++)
            text_append(&text, j == (i + 1) % N ? "1," : "0,", 2);
        text_append(&text, "],", 2);
    }
    text_printf(&text, "]}}}");
    Input input = {0};
    input_accept(&input, text.data);
    ck_assert_int_lt(input.model.graph.count, 100);
    ck_assert_double_eq(input.instance.chain[0].transition[1234 * N + 1235], 1);
    ck_assert_double_eq(input.instance.chain[0].transition[1235 * N + 1234], 0);
    input_free(&input);
    text_free(&text);
}

START_TEST(doubling_definitions_do_not_double_the_work) {
    Text text = {0};
    text_printf(&text, "{" ONE_STATE ", `reward`: `d60`, `discount`: 0.9, `define`: {`d0`: `a - a'`");
    for (int i = 1; i <= 60; i++)
        text_printf(&text, ", `d%d`: `d%d + d%d`", i, i - 1, i - 1);
    text_printf(&text, "}}");
    Input input = {0};
    input_accept(&input, text.data);
    ck_assert_int_lt(input.model.graph.count, 1000);
    input_free(&input);
    text_free(&text);
}

/* Each name needs the next, so the search goes to the full depth at once. */
static Text long_chain(const char *last) {
    Text text = {0};
    start_model(&text, "parameters");
    for (int i = 0; i < 100000; i++)
        text_printf(&text, "`p%d`: `p%d + 1`, ", i, i + 1);
    text_printf(&text, "`p100000`: `%s`}}", last);
    return text;
}

START_TEST(a_chain_of_names_may_be_long) {
    Text chain = long_chain("0"), cycle = long_chain("p0");
    Input input = {0};
    input_accept(&input, chain.data);
    ck_assert_double_eq(input_value(&input, "p0"), 100000);
    assert_refused(cycle.data, "p39 -> (99,961 more) -> p0");
    input_free(&input);
    text_free(&chain);
    text_free(&cycle);
}

START_TEST(many_mistakes_give_a_short_report) {
    Text text = {0};
    start_model(&text, "define");
    for (int i = 0; i < 50000; i++)
        text_printf(&text, "`d%d`: `e%d`, ", i, i);
    text_printf(&text, "}}");
    Input input = {0};
    ck_assert_int_eq(input_load(&input, text.data), BAD_INPUT);
    ck_assert_uint_lt(input.log.errors.length, 20000);
    input_free(&input);
    text_free(&text);
}

Suite *config_text_suite(void) {
    Suite *suite = suite_create("config_text");
    TCase *forms = tcase_create("forms"), *sizes = tcase_create("sizes");
    tcase_add_loop_test(forms, spellings_give_the_same_number, 0, ROWS(SPELLINGS));
    tcase_add_loop_test(forms, utf16_is_read_in_either_byte_order, 0, 2);
    tcase_add_loop_test(forms, broken_json_is_refused_by_line, 0, ROWS(NOT_JSON));
    tcase_add_test(forms, a_pipe_is_a_file);
    tcase_add_test(forms, unreadable_and_oversized_files_are_refused);
    tcase_set_timeout(sizes, 60);
    tcase_add_test(sizes, json_nesting_has_a_limit);
    tcase_add_test(sizes, a_large_matrix_stays_out_of_the_graph);
    tcase_add_test(sizes, doubling_definitions_do_not_double_the_work);
    tcase_add_test(sizes, a_chain_of_names_may_be_long);
    tcase_add_test(sizes, many_mistakes_give_a_short_report);
    suite_add_tcase(suite, forms);
    suite_add_tcase(suite, sizes);
    return suite;
}
