/* Draws a figure as SVG that stands alone: it needs no style sheet, and is well-formed XML. */
#ifndef BELLMAN_SVG_H
#define BELLMAN_SVG_H

#include "output/view/frame.h"

Frame svg_frame(const Figure *figure);
void svg_figure(const Figure *figure, const Frame *frame, Text *out);

#endif
