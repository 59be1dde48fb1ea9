#include "solver/model/decimal.h"

#include <math.h>

enum { MOST_PLACES = 22 }; /* the largest power of 10 that is a double */

int decimal_places(double x) {
    double power = 1;
    for (int places = 0; places <= MOST_PLACES && fabs(x) * power < 1e15; places++, power *= 10)
        if (round(x * power) / power == x)
            return places;
    return NOT_DECIMAL;
}

void space_evenly(double low, double high, int32_t n, double *points) {
    int low_places = decimal_places(low), high_places = decimal_places(high);
    double last = n > 1 ? n - 1 : 1, width = high - low, power = pow(10, fmax(low_places, high_places));
    if (low_places != NOT_DECIMAL && high_places != NOT_DECIMAL &&
        fmax(fmax(fabs(low), fabs(high)), 1) * power * last < 0x1p53) {
        double from = round(low * power), to = round(high * power); /* whole numbers, so only the division rounds */
        for (int32_t i = 0; i < n; i++)
            points[i] = (from * (last - i) + to * i) / (power * last);
        return;
    }
    for (int32_t i = 0; i < n; i++)
        points[i] = low + (isfinite(width * last) ? width * i / last : width * (i / last));
}

/* Trailing zeros are lost in reading, so each entry is taken to be as precise as the row's best: either in places or in
 * significant digits, whichever explains more. A zero cannot have been rounded up. */
double rounding_of_row(const double *row, int64_t n, int sign) {
    double places = 0, digits = 0, by_places = 0, by_digits = 0;
    for (int64_t j = 0; j < n; j++) {
        int own = decimal_places(row[j]);
        if (own == NOT_DECIMAL)
            return 0;
        places = fmax(places, own);
        digits = row[j] > 0 ? fmax(digits, own + floor(log10(row[j])) + 1) : digits;
    }
    for (int64_t j = 0; j < n; j++) {
        by_places += row[j] > 0 || sign < 0 ? pow(10, -places) / 2 : 0;
        by_digits += row[j] > 0 && digits > 1 ? pow(10, floor(log10(row[j])) + 1 - digits) / 2 : 0;
    }
    return fmax(by_places, by_digits);
}
