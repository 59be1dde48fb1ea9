#include "output/view/palette.h"

#include <math.h>

enum { STOPS = 9 };

static const unsigned VIRIDIS[STOPS] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                        0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
static const unsigned BLUE_TO_RED[STOPS] = {0x2166ac, 0x4393c3, 0x92c5de, 0xd1e5f0, 0xf7f7f7,
                                            0xfddbc7, 0xf4a582, 0xd6604d, 0xb2182b};
/* Okabe and Ito's set, with a grey for their yellow, which is lost on white. */
static const unsigned DISTINCT[MOST_LINES] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
                                              0xe69f00, 0x56b4e9, 0x000000, 0x888888};

unsigned palette_heat(double place, bool centred) {
    const unsigned *stops = centred ? BLUE_TO_RED : VIRIDIS;
    double at = fmin(fmax(place, 0), 1) * (STOPS - 1);
    int below = (int)fmin(at, STOPS - 2);
    unsigned colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = stops[below] >> shift & 0xff, to = stops[below + 1] >> shift & 0xff;
        colour |= (unsigned)lround(from + (to - from) * (at - below)) << shift;
    }
    return colour;
}

unsigned palette_series(const Figure *figure, int series) {
    if (figure->series[series].style == STYLE_GUIDE)
        return 0x777777;
    int lines = figure->count - (figure->series[figure->count - 1].style == STYLE_GUIDE);
    return figure->ordered && lines > 2 ? palette_heat(0.85 * series / (lines - 1), false) : DISTINCT[series];
}
