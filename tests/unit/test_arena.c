#include "solver/base/arena.h"

#include <check.h>

/* The second round reuses the first's memory, which was left dirty. */
START_TEST(blocks_are_aligned_zeroed_and_apart) {
    enum { BLOCKS = 400 };
    unsigned char *block[BLOCKS];
    Arena arena = {0};
    for (int round = 0; round < 2; round++) {
        for (int b = 0; b < BLOCKS; b++) {
            const int bytes = b * 37 % 1300;
            block[b] = arena_alloc(&arena, bytes, 1);
            ck_assert(block[b] && (uintptr_t)block[b] % ARENA_ALIGNMENT == 0);
            bool zeroed = true;
            for (int i = 0; i < bytes && block[b]; i++)
                zeroed &= !block[b][i], block[b][i] = (unsigned char)(1 + b % 255);
            ck_assert(zeroed);
        }
        bool kept = true;
        for (int b = 0; b < BLOCKS; b++)
            for (int i = 0; i < b * 37 % 1300 && block[b]; i++)
                kept &= block[b][i] == 1 + b % 255;
        ck_assert(kept);
        arena_free(&arena);
    }
}
END_TEST

Suite *arena_suite(void) {
    Suite *suite = suite_create("arena");
    TCase *tests = tcase_create("arena");
    tcase_add_test(tests, blocks_are_aligned_zeroed_and_apart);
    suite_add_tcase(suite, tests);
    return suite;
}
