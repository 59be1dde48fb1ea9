/* Draws a figure of lines or dots in a terminal: in Braille dots, or in ASCII. */
#ifndef BELLMAN_SKETCH_H
#define BELLMAN_SKETCH_H

#include "output/view/figure.h"

void sketch_figure(const Figure *figure, int width, bool colour, bool unicode, Text *out);

#endif
