/* JSON as people write it in, plain JSON out. */
#ifndef BELLMAN_JSON_H
#define BELLMAN_JSON_H

#include "solver/base/log.h"

#include <cjson/cJSON.h>

/* The text must hold one object. NaN and Infinity are read as infinite numbers, to be refused by their key.
 * Keys and strings are put in NFC. */
Status json_parse(const char *text, const char *source, cJSON **root, Log *log);
/* Every number reads back as the same double, which cJSON's own printing does not promise. */
void json_print(const cJSON *root, Text *text);

/* The member that is `keyword` in some letter case; NULL if there is none, or if `object` is no object. */
static inline cJSON *json_keyword(const cJSON *object, const char *keyword) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItem(object, keyword) : NULL;
}

#endif
