#include "config/cells.h"

#include <string.h>

static const char *after_quotes(Cells *cells, const char *at) {
    const char *quote = at;
    while (*quote == ' ')
        quote++;
    while (*quote == '"') {
        const char *close = strchr(quote + 1, '"');
        cells->ran_on |= !close;
        at = quote = close ? close + 1 : quote + strlen(quote);
    }
    return at;
}

static Span take(Cells *cells) {
    const char *start = cells->at, *end = after_quotes(cells, start);
    while (*end && *end != cells->separator && *end != '\n' && *end != '\r')
        end++;
    cells->in_row = *end == cells->separator;
    cells->at = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    cells->column++;
    return (Span){start, (size_t)(end - start)};
}

bool cells_next(Cells *cells, Span *cell) {
    if (!cells->in_row)
        return false;
    *cell = span_trim(take(cells));
    return true;
}

static bool is_blank(Cells *cells) {
    for (Span cell; cells_next(cells, &cell);)
        if (cell.length)
            return false;
    return true;
}

bool cells_next_row(Cells *cells) {
    while (cells->in_row)
        take(cells);
    while (*cells->at) {
        cells->row++;
        cells->column = 0;
        cells->in_row = true;
        Cells ahead = *cells;
        if ((*cells->at >= '0' && *cells->at <= '9') || !is_blank(&ahead))
            return true;
        *cells = ahead;
    }
    return false;
}
