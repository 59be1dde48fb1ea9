/* A file, then perhaps a NUL and a value to set beta to. What is accepted must print and read back the same. */
#include "config/config.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void require_same(const Graph *graph, const Graph *again) {
    REQUIRE(graph->count == again->count);
    for (int i = 0; i < graph->count; i++) {
        const Node *a = &graph->node[i], *b = &again->node[i];
        REQUIRE(a->op == b->op && a->index == b->index && !memcmp(a->operand, b->operand, sizeof a->operand));
        REQUIRE(a->number == b->number && !signbit(a->number) == !signbit(b->number));
        REQUIRE(a->op != OP_BROKEN && a->operand[0] < i && a->operand[1] < i && a->operand[2] < i);
    }
}

static void require_round_trip(const Config *config, const Model *model, Log *log) {
    Text json = {0};
    Config *printed;
    Model again;
    REQUIRE(config_print(config, &json, log) == OK);
    REQUIRE(config_read_text(&printed, json.data, json.length, "printed", log) == OK);
    REQUIRE(config_model(printed, model->distribution, false, &again, log) == OK);
    require_same(&model->graph, &again.graph);
    model_free(&again);
    config_free(printed);
    text_free(&json);
}

static Status set_beta(Config *config, const char *bytes, size_t length, Log *log) {
    Text value = {0};
    text_append(&value, bytes, length);
    Status status = config_set(config, "beta", text_string(&value), log);
    text_free(&value);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *bytes = (const char *)data;
    size_t length = size && data[0] < 0xfe ? strnlen(bytes, size) : size; /* UTF-16 keeps its NULs */
    Config *config;
    Model model = {0};
    Log log = {0};
    Status status = config_read_text(&config, bytes, length, "fuzz", &log);
    REQUIRE(!strstr(log_errors(&log), "fuzz") == (status == OK)); /* else cJSON refused what the scanner passed */
    if (status == OK && length < size)
        status = set_beta(config, bytes + length + 1, size - length - 1, &log);
    if (status == OK)
        status = config_model(config, size % 2, true, &model, &log);
    require_explained(status, &log);
    if (status == OK)
        require_round_trip(config, &model, &log);
    model_free(&model);
    config_free(config);
    log_free(&log);
    return 0;
}
