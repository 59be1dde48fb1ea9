/* Keeps config/bellman.schema.json in step with the reader. */
#include "config/keys.h"
#include "config/source.h"
#include "tests/unit/input.h"

static const struct {
    const char *definition;
    const char *const *keys;
} OBJECTS[] = {{"growth", GROWTH_KEYS},   {"model", MODEL_KEYS},         {"shock", SHOCK_KEYS},  {"grid", GRID_KEYS},
               {"unknown", UNKNOWN_KEYS}, {"wrapper", WRAPPER_KEYS},     {"state", STATE_KEYS},  {"draw", DRAW_KEYS},
               {"path", PATH_KEYS},       {"estimated", ESTIMATED_KEYS}, {"target", TARGET_KEYS}};

static cJSON *read_schema(void) {
    Text path = {0}, text = {0};
    Log log = {0};
    text_printf(&path, "%.*s../../config/bellman.schema.json", (int)(sizeof __FILE__ - sizeof "test_schema.c"),
                __FILE__);
    Status status = source_read(path.data, &text, &log);
    ck_assert_msg(status == OK, "%s", log_errors(&log));
    cJSON *schema = cJSON_Parse(text.data);
    ck_assert_ptr_nonnull(schema);
    text_free(&path);
    text_free(&text);
    return schema;
}

static const cJSON *member(const cJSON *object, const char *key) {
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    ck_assert_msg(item, "the schema lacks \"%s\"", key);
    return item;
}

START_TEST(both_know_the_same_keys) {
    cJSON *schema = read_schema();
    const cJSON *properties = member(member(member(schema, "definitions"), OBJECTS[_i].definition), "properties");
    const char *const *keys = OBJECTS[_i].keys;
    for (int k = 0; keys[k]; k++) {
        ck_assert_int_lt(k, MOST_KEYS);
        member(member(properties, keys[k]), "description");
    }
    for (const cJSON *item = properties->child; item; item = item->next)
        ck_assert_msg(keys_find(keys, item->string) >= 0, "the reader lacks \"%s\"", item->string);
    cJSON_Delete(schema);
}

/* For the first two of OBJECTS, files with no keys but the one that shows their kind. Of two ways to write the
 * equation, the first is asked for. */
START_TEST(both_require_the_same_keys) {
    cJSON *schema = read_schema();
    const cJSON *object = member(member(schema, "definitions"), OBJECTS[_i].definition);
    const cJSON *required[] = {member(object, "required"),
                               _i ? member(member(object, "oneOf")->child, "required") : NULL};
    Input input = {0};
    ck_assert_int_eq(input_load(&input, _i ? "{`parameters`: {}}" : "{}"), BAD_INPUT);
    ck_assert_int_eq(input.log.error_count, cJSON_GetArraySize(required[0]) + cJSON_GetArraySize(required[1]));
    for (int k = 0; k < 2 && required[k]; k++)
        for (const cJSON *key = required[k]->child; key; key = key->next) {
            Text message = {0};
            text_printf(&message, "m.json: %s: required", key->valuestring);
            assert_holds(log_errors(&input.log), text_string(&message));
            text_free(&message);
        }
    input_free(&input);
    cJSON_Delete(schema);
}

START_TEST(both_have_the_same_limits) {
    static const char *const sections[] = {"equilibrium", "shocks", "states", "choices"};
    cJSON *schema = read_schema();
    const cJSON *properties = member(member(member(schema, "definitions"), "model"), "properties");
    for (int i = 0; i < ROWS(sections); i++)
        ck_assert_int_eq(member(member(properties, sections[i]), "maxProperties")->valueint,
                         i ? MAX_AXES : MAX_UNKNOWNS);
    cJSON_Delete(schema);
}

Suite *schema_suite(void) {
    Suite *suite = suite_create("schema");
    TCase *tests = tcase_create("schema");
    tcase_add_loop_test(tests, both_know_the_same_keys, 0, ROWS(OBJECTS));
    tcase_add_loop_test(tests, both_require_the_same_keys, 0, 2);
    tcase_add_test(tests, both_have_the_same_limits);
    suite_add_tcase(suite, tests);
    return suite;
}
