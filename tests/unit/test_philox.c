#include "solver/solve/simulation/philox.h"

#include <check.h>

/* The known answers that come with Random123, the authors' library. */
static const struct {
    Philox counter;
    uint64_t key;
    Philox answer;
} known[] = {
    {{{0, 0, 0, 0}}, 0, {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}}},
    {{{0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff}},
     UINT64_MAX,
     {{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}}},
    {{{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}},
     0x299f31d0a4093822,
     {{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}},
};

START_TEST(gives_the_known_answers) {
    Philox bits = philox(known[_i].counter, known[_i].key);
    for (int w = 0; w < 4; w++)
        ck_assert_uint_eq(bits.word[w], known[_i].answer.word[w]);
}
END_TEST

START_TEST(every_part_of_the_counter_matters) {
    const int64_t high = (int64_t)1 << 32;
    const double draws[] = {philox_uniform(0, 0, 0, 0),    philox_uniform(1, 0, 0, 0),    philox_uniform(high, 0, 0, 0),
                            philox_uniform(0, 1, 0, 0),    philox_uniform(0, high, 0, 0), philox_uniform(0, 0, 1, 0),
                            philox_uniform(0, 0, high, 0), philox_uniform(0, 0, 0, 1)};
    for (size_t i = 0; i < sizeof draws / sizeof *draws; i++) {
        ck_assert(draws[i] >= 0 && draws[i] < 1);
        for (size_t j = 0; j < i; j++)
            ck_assert(draws[i] != draws[j]);
    }
}
END_TEST

Suite *philox_suite(void) {
    Suite *suite = suite_create("philox");
    TCase *tests = tcase_create("philox");
    tcase_add_loop_test(tests, gives_the_known_answers, 0, sizeof known / sizeof *known);
    tcase_add_test(tests, every_part_of_the_counter_matters);
    suite_add_tcase(suite, tests);
    return suite;
}
