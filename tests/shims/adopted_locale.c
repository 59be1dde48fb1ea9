/* For LD_PRELOAD: takes on the user's locale, as Python, R and other hosts of the library do. */
#include <locale.h>

__attribute__((constructor)) static void adopt(void) { setlocale(LC_ALL, ""); }
