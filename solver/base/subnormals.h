/* A distribution's far tail underflows, and subnormal numbers cost a hundred times the rest. */
#ifndef BELLMAN_SUBNORMALS_H
#define BELLMAN_SUBNORMALS_H

#ifdef __x86_64__
/* Makes this thread take them for 0, and gives the mode to restore. */
static inline unsigned subnormals_flush(void) {
    enum { FLUSH_TO_ZERO = 0x8040 };
    unsigned mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode | FLUSH_TO_ZERO);
    return mode;
}

static inline void subnormals_restore(unsigned mode) { __builtin_ia32_ldmxcsr(mode); }
#else
static inline unsigned subnormals_flush(void) { return 0; }
static inline void subnormals_restore(unsigned mode) { (void)mode; }
#endif

#endif
