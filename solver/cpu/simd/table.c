#include "solver/cpu/simd/simd.h"

const Isa SIMD(isa) = {
    .name = ISA_NAME,
    .steps = SIMD(steps),
    .survey = SIMD(survey),
    .climb = SIMD(climb),
    .search_all = SIMD(search_all),
    .scan = SIMD(scan),
    .expect = {SIMD(expect_double), SIMD(expect_float)},
    .push = SIMD(push),
    .combine = SIMD(combine),
    .dots = SIMD(dots),
};
