/* Stands in for solver/base/host.c with a machine of 200 kB, so that no time goes on large but valid chains. */
#include "solver/base/host.h"

Status host_require(double bytes, const char *what, Log *log) {
    return bytes <= 2e5 ? OK : FAIL(log, MACHINE_FAULT, "%s is too large", what);
}
