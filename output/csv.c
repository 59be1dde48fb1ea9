#include "output/csv.h"

#include <math.h>
#include <string.h>

void csv_number(Text *line, double x) {
    if (isnan(x))
        return;
    Word word = word_number(x);
    text_append(line, word.s, strlen(word.s));
}

void csv_text(Text *line, const char *text) {
    const char *first = text + strspn(text, " \t\r\n"); /* some spreadsheets trim a cell before they look at it */
    bool formula = *first && strchr("=+-@", *first);
    bool quoted = formula || first != text || strpbrk(text, ",;\"\t\r\n");
    text_printf(line, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (; *text; text++) {
        text_append(line, text, 1);
        if (*text == '"')
            text_append(line, text, 1);
    }
    if (quoted)
        text_append(line, "\"", 1);
}
