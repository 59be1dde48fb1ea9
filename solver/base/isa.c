#include "solver/base/isa.h"

static _Atomic Isa limit = ISA_AVX512;

Isa isa_best(void) {
#ifdef __x86_64__
    if (limit >= ISA_AVX512 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return ISA_AVX512;
    if (limit >= ISA_AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return ISA_AVX2;
#endif
    return ISA_BASE;
}

void isa_limit(Isa widest) { limit = widest; }

const char *isa_name(Isa isa) { return isa == ISA_AVX512 ? "AVX-512" : isa == ISA_AVX2 ? "AVX2" : "128-bit vectors"; }
