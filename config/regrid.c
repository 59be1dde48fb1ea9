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

Status config_regrid(Config *config, Regrid regrid, Log *log) {
    static const char *const keys[][3] = {{"n", "min", "max"}, {"nk", "kmin", "kmax"}};
    const double number[] = {regrid.n, regrid.min, regrid.max};
    bool growth = is_growth_file(config->root);
    cJSON *grids = json_keyword(config->root, regrid.variable < CHOICE ? "states" : "choices");
    cJSON *grid = growth ? config->root : cJSON_GetArrayItem(grids, regrid.variable % MAX_AXES);
    for (int k = 0; k < 3; k++)
        if (!isnan(number[k]))
            TRY(config_store(grid, keys[growth][k], cJSON_CreateNumber(number[k]), log));
    return isnan(regrid.stretch) ? OK : stretch_formula(grid, regrid.stretch, log);
}
