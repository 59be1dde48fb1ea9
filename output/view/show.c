#include "output/view/show.h"

#include "output/view/digest.h"
#include "output/view/sketch.h"
#include "output/view/words.h"

enum { NARROWEST = 20, BOLD = 1, RED = 31, GREEN = 32, YELLOW = 33 };

static void print_styled(const char *text, int style, int width, bool colour, Text *out) {
    if (colour)
        text_printf(out, "\033[%dm", style);
    words_wrap(out, text, 0, width);
    if (colour)
        text_printf(out, "\033[0m");
}

static void print_digest(Digest *digest, int width, bool colour, bool unicode, Text *out) {
    print_styled(digest->title, BOLD, width, colour, out);
    if (*digest->description)
        words_wrap(out, digest->description, 0, width);
    text_printf(out, "\n");
    print_styled(digest->verdict, digest->sound ? GREEN : RED, width, colour, out);
    for (int w = 0; w < digest->warnings; w++)
        print_styled(digest_words(digest, "Warning: %s", digest->warning[w]), YELLOW, width, colour, out);
    for (int t = 0; t < digest->tables; t++)
        table_print(&digest->table[t], width, colour, out);
    if (digest->figures) {
        text_printf(out, "\n");
        print_styled(digest->figures->title, BOLD, width, colour, out);
        sketch_figure(digest->figures, width, colour, unicode, out);
    }
}

Status show_result(const char *path, int width, bool colour, bool unicode, Text *out, Log *log) {
    Digest digest;
    Status status = digest_read(&digest, path, true, log);
    if (status == OK) {
        print_digest(&digest, width > NARROWEST ? width : NARROWEST, colour, unicode, out);
        status = out->failed ? OUT_OF_MEMORY(log) : digest.status;
    }
    digest_free(&digest);
    return status;
}
