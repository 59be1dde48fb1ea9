/* Text from a user's file on its way to a terminal or a page. Control characters come out as spaces, and bytes that
 * are not UTF-8 as question marks. */
#ifndef BELLMAN_WORDS_H
#define BELLMAN_WORDS_H

#include "solver/base/text.h"

int words_width(const char *text); /* in terminal columns */
void words_repeat(Text *out, const char *piece, int times);

/* At most `most` columns, ending in dots if the text is cut. Returns how many it took. */
int words_clip(Text *out, const char *text, int most);
/* Goes on from column `indent`, starts later lines there too, and ends the last. */
void words_wrap(Text *out, const char *text, int indent, int width);
/* At most `most` characters, escaped for HTML and XML, in an element or an attribute. Line ends are kept. */
void words_markup(Text *out, const char *text, int most);

/* A number for reading, not for reading back. NaN is a dash. */
Word word_rounded(double x, int digits);

#endif
