/* The CPU's instruction sets. Each folder called simd is compiled once for each, and one is picked at run time. */
#ifndef BELLMAN_ISA_H
#define BELLMAN_ISA_H

typedef enum { ISA_BASE, ISA_AVX2, ISA_AVX512, ISAS } Isa;

/* The widest that this CPU offers, up to the limit. */
Isa isa_best(void);
/* Holds the whole process to `widest`, so that one machine can test them all. */
void isa_limit(Isa widest);
const char *isa_name(Isa isa);

/* Declares the copies of a table that simd.h's SIMD(name) defines, and `name`, which lists them by Isa. */
#ifdef __x86_64__
#define FOR_EACH_ISA(Type, name)                                                                                       \
    extern const Type name##_base, name##_avx2, name##_avx512;                                                         \
    static const Type *const name[ISAS] = {&name##_base, &name##_avx2, &name##_avx512}
#else
#define FOR_EACH_ISA(Type, name)                                                                                       \
    extern const Type name##_base;                                                                                     \
    static const Type *const name[ISAS] = {&name##_base}
#endif

#endif
