/* A new grid is written into the parsed file, so that a result names the grid that it was solved on. */
#include "config/document.h"
#include "config/keys.h"

#include <ctype.h>
#include <string.h>

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

static Status stretch_formula(cJSON *grid, double stretch, Log *log) {
    const char *formula = cJSON_GetStringValue(json_keyword(grid, "point"));
    Text text = {0};
    for (size_t length; formula && *formula; formula += length) {
        length = word_length(formula) ? word_length(formula) : 1;
        if (length == 1 && *formula == 'u')
            text_printf(&text, "(%s * u)", word_number(stretch).s);
        else
            text_append(&text, formula, length);
    }
    cJSON *value = text.failed ? NULL : cJSON_CreateString(text_string(&text));
    text_free(&text);
    return config_store(grid, "point", value, log);
}

static int count_uses(const cJSON *item, const char *name) {
    int uses = 0;
    size_t length;
    for (const char *text = cJSON_GetStringValue(item); text && *text; text += length) {
        length = word_length(text) ? word_length(text) : 1;
        uses += length == strlen(name) && !strncmp(text, name, length);
    }
    for (const cJSON *child = item->child; child; child = child->next)
        uses += child->string && !strcmp(child->string, "description") ? 0 : count_uses(child, name);
    return uses;
}

/* A parameter that does nothing else takes the number, and so still says and sets what it did. */
static Status store_number(Config *config, cJSON *grid, const char *key, double number, Log *log) {
    const char *name = cJSON_GetStringValue(json_keyword(grid, key));
    bool own = name && strcmp(name, "tol") != 0 &&
               cJSON_GetObjectItemCaseSensitive(json_keyword(config->root, "parameters"), name) &&
               !cJSON_GetObjectItemCaseSensitive(json_keyword(config->root, "equilibrium"), name) &&
               count_uses(config->root, name) == 1;
    return own ? config_set(config, name, word_number(number).s, log)
               : config_store(grid, key, cJSON_CreateNumber(number), log);
}

Status config_regrid(Config *config, Regrid regrid, Log *log) {
    static const char *const keys[][3] = {{"n", "min", "max"}, {"nk", "kmin", "kmax"}};
    const double number[] = {regrid.n, regrid.min, regrid.max};
    bool growth = is_growth_file(config->root);
    cJSON *grids = json_keyword(config->root, regrid.variable < CHOICE ? "states" : "choices");
    cJSON *grid = growth ? config->root : cJSON_GetArrayItem(grids, regrid.variable % MAX_AXES);
    for (int k = 0; k < 3; k++)
        if (!isnan(number[k]))
            TRY(store_number(config, grid, keys[growth][k], number[k], log));
    return isnan(regrid.stretch) ? OK : stretch_formula(grid, regrid.stretch, log);
}
