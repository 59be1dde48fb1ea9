#include "config/json.h"

#include <math.h>
#include <string.h>

static void put(Text *text, const char *string) { text_append(text, string, strlen(string)); }

static void print_string(const char *string, Text *text) {
    put(text, "\"");
    for (const char *at = string; *at; at++) {
        if ((unsigned char)*at < ' ') {
            text_printf(text, "\\u%04x", (unsigned)*at);
            continue;
        }
        text_append(text, "\\", *at == '"' || *at == '\\');
        text_append(text, at, 1);
    }
    put(text, "\"");
}

static void print_value(const cJSON *item, int depth, Text *text);

/* The file's keys and the names under them get a line each. */
static void print_container(const cJSON *item, int depth, Text *text) {
    bool object = cJSON_IsObject(item);
    bool lines = object && item->child && (depth == 0 || (depth == 1 && !json_keyword(item, "value")));
    put(text, object ? "{" : "[");
    for (const cJSON *child = item->child; child; child = child->next) {
        if (lines)
            text_printf(text, "\n%*s", 2 * depth + 2, "");
        if (object) {
            print_string(child->string, text);
            put(text, ": ");
        }
        print_value(child, depth + 1, text);
        put(text, !child->next ? "" : lines ? "," : ", ");
    }
    if (lines)
        text_printf(text, "\n%*s", 2 * depth, "");
    put(text, object ? "}" : "]");
}

static void print_value(const cJSON *item, int depth, Text *text) {
    if (cJSON_IsNumber(item))
        put(text, isfinite(item->valuedouble) ? word_number(item->valuedouble).s : "1e999");
    else if (cJSON_IsString(item))
        print_string(item->valuestring, text);
    else if (cJSON_IsObject(item) || cJSON_IsArray(item))
        print_container(item, depth, text);
    else
        put(text, cJSON_IsTrue(item) ? "true" : cJSON_IsFalse(item) ? "false" : "null");
}

void json_print(const cJSON *root, Text *text) {
    print_value(root, 0, text);
    put(text, "\n");
}
