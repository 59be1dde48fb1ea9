#include "output/view/report.h"

#include "output/view/digest.h"
#include "output/view/svg.h"
#include "output/view/words.h"
#include "solver/base/embedded.h"

#include <string.h>

extern const Embedded view_assets[];

/* A page has at most seven sections of figures, so these keep it under 2 MB whatever the file holds. */
enum { SECTION_BYTES = 235000, TABLE_BYTES = 25000, LONGEST_INPUT = 16000, LONGEST_TEXT = 400, LONGEST_NAME = 120 };

static void add_element(Text *html, const char *tag, const char *attributes, const char *text, int most) {
    text_printf(html, "<%s%s>", tag, attributes);
    words_markup(html, text, most);
    text_printf(html, "</%s>", tag);
}

static void add_assets(Text *html, const char *tag, const char *extension) {
    for (const Embedded *asset = view_assets; asset->path; asset++)
        if (!strcmp(strrchr(asset->path, '.'), extension))
            text_printf(html, "<%s>\n%s</%s>\n", tag, asset->text, tag);
}

static void add_head(const Digest *digest, Text *html) {
    text_printf(html, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                      "<link rel=\"icon\" href=\"data:,\">\n");
    add_element(html, "title", "", digest->title, LONGEST_NAME);
    add_assets(html, "style", ".css");
    text_printf(html, "</head>\n<body>\n<header>\n");
    add_element(html, "h1", "", digest->title, LONGEST_NAME);
    if (*digest->description)
        add_element(html, "p", " class=\"description\"", digest->description, 10 * LONGEST_TEXT);
    add_element(html, "p", digest->sound ? " class=\"verdict\"" : " class=\"verdict bad\"", digest->verdict,
                LONGEST_TEXT);
    for (int w = 0; w < digest->warnings; w++)
        add_element(html, "p", " class=\"warning\"", digest->warning[w], LONGEST_TEXT);
    text_printf(html, "\n</header>\n");
}

static bool starts_section(const Figure *figure, const Figure *previous) {
    return !previous || strcmp(figure->section, previous->section) != 0;
}

static void add_contents(const Digest *digest, Text *html) {
    int section = 0;
    text_printf(html, "<nav><a href=\"#summary\">Summary</a>");
    for (const Figure *figure = digest->figures, *previous = NULL; figure; previous = figure, figure = figure->next)
        if (starts_section(figure, previous)) {
            text_printf(html, " <a href=\"#section-%d\">", ++section);
            words_markup(html, figure->section, LONGEST_NAME);
            text_printf(html, "</a>");
        }
    text_printf(html, "</nav>\n");
}

static void add_table(const Table *table, Text *html) {
    size_t start = html->length;
    int row = 0;
    bool used[MOST_COLUMNS];
    for (int column = 0; column < table->columns; column++)
        used[column] = table_uses_column(table, column);
    text_printf(html, "<div class=\"card\">");
    add_element(html, "h3", "", table->title, LONGEST_NAME);
    text_printf(html, "<table>\n");
    for (; row < table_rows(table) && html->length - start < TABLE_BYTES; row++) {
        text_printf(html, "<tr>");
        for (int column = 0; column < table->columns; column++)
            if (used[column])
                add_element(html, table->headed && !row ? "th" : "td", table->right[column] ? " class=\"number\"" : "",
                            table_cell(table, row, column), column == table->columns - 1 ? LONGEST_TEXT : LONGEST_NAME);
        text_printf(html, "</tr>\n");
    }
    text_printf(html, "</table>");
    if (row < table_rows(table))
        text_printf(html, "<p class=\"note\">And %d more rows.</p>", table_rows(table) - row);
    text_printf(html, "</div>\n");
}

static void add_drawing(const Figure *figure, Text *html) {
    Frame frame = svg_frame(figure);
    text_printf(html, "<figure>");
    add_element(html, "h3", "", figure->title, LONGEST_NAME);
    svg_figure(figure, &frame, html);
    text_printf(html, "<figcaption>");
    words_markup(html, figure->caption ? figure->caption : "", LONGEST_TEXT);
    text_printf(html, " %s</figcaption></figure>\n", frame.note);
}

static void add_figure(const Figure *figure, Text *html) {
    text_printf(html, "<div class=\"card\">");
    add_drawing(figure, html);
    if (figure->whole) {
        text_printf(html, "<details><summary>Full range</summary>");
        add_drawing(figure->whole, html);
        text_printf(html, "</details>");
    }
    text_printf(html, "</div>\n");
}

static void add_figures(Digest *digest, Text *html) {
    int section = 0;
    size_t start = 0;
    for (const Figure *figure = digest->figures, *previous = NULL; figure; previous = figure, figure = figure->next) {
        if (starts_section(figure, previous)) {
            text_printf(html, "<section id=\"section-%d\">", ++section);
            add_element(html, "h2", "", figure->section, LONGEST_NAME);
            text_printf(html, "<div class=\"figures\">\n");
            start = html->length;
        }
        size_t before = html->length;
        add_figure(figure, html);
        if (html->length - start > SECTION_BYTES && !html->failed) {
            text_truncate(html, before);
            digest->abridged = true;
        }
        if (!figure->next || starts_section(figure->next, figure))
            text_printf(html, "</div></section>\n");
    }
    if (digest->abridged)
        text_printf(html, "<p class=\"note\">Further figures are left out, to keep this page small.</p>\n");
}

/* A large chain may be written out in the input, which can only be read whole. */
static bool input_may_be_huge(const Reader *reader) {
    for (int c = 0; c < reader->count; c++)
        if (reader->columns[c].role == ROLE_TRANSITION && column_items(&reader->columns[c]) > 1000000)
            return true;
    return false;
}

static void add_input(Digest *digest, Text *html) {
    const char *input = input_may_be_huge(&digest->reader) ? "" : digest_text(digest, "config");
    if (!*input)
        return;
    text_printf(html, "<details><summary>The input, as solved</summary>");
    add_element(html, "pre", "", input, LONGEST_INPUT);
    text_printf(html, "</details>\n");
}

static Status write_page(Digest *digest, Text *html, Log *log) {
    add_head(digest, html);
    add_contents(digest, html);
    text_printf(html, "<main>\n<section id=\"summary\"><h2>Summary</h2><div class=\"tables\">\n");
    for (int t = 0; t < digest->tables; t++)
        if (!table_is_empty(&digest->table[t]))
            add_table(&digest->table[t], html);
    text_printf(html, "</div></section>\n");
    add_figures(digest, html);
    add_input(digest, html);
    text_printf(html, "</main>\n");
    add_assets(html, "script", ".js");
    text_printf(html, "</body>\n</html>\n");
    return html->failed ? OUT_OF_MEMORY(log) : digest->status;
}

Status report_result(const char *path, Text *html, Log *log) {
    Digest digest;
    Status status = digest_read(&digest, path, false, log);
    if (status == OK)
        status = write_page(&digest, html, log);
    digest_free(&digest);
    return status;
}
