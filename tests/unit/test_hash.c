#include "solver/base/fingerprint.h"

#include <check.h>

/* The answers are those of `xxhsum -H2`. */
START_TEST(a_first_hash_is_xxh3) {
    ck_assert_str_eq(hash_word(hash_bytes((Hash){0}, NULL, 0)).s, "99aa06d3014798d86001c324468d497f");
    ck_assert_str_eq(hash_word(hash_string((Hash){0}, "bellman")).s, "1b45fbf57294ff2b432d900f8a89206a");
}
END_TEST

START_TEST(every_bit_of_the_seed_counts) {
    Hash seed = hash_string((Hash){0}, "seed"), other = seed;
    *(_i < 64 ? &other.low : &other.high) ^= (uint64_t)1 << _i % 64;
    ck_assert(!hash_equal(hash_string(seed, "text"), hash_string(other, "text")));
}
END_TEST

static Hash chain(const char *first, const char *second) { return hash_string(hash_string((Hash){0}, first), second); }

START_TEST(a_chain_knows_its_order_and_its_joints) {
    ck_assert(!hash_equal(chain("a", "b"), chain("b", "a")));
    ck_assert(!hash_equal(chain("ab", "c"), chain("a", "bc")));
    ck_assert(!hash_equal(chain("a", ""), hash_string((Hash){0}, "a")));
}
END_TEST

START_TEST(fingerprints_never_change) {
    static const char text[] = "more than sixteen bytes";
    ck_assert_str_eq(hash_word(fingerprint_bytes((Hash){1, 2}, text, sizeof text)).s,
                     "250a12f46d4aef3ae205803826aa4937");
}
END_TEST

Suite *hash_suite(void) {
    Suite *suite = suite_create("hash");
    TCase *tests = tcase_create("hash");
    tcase_add_test(tests, a_first_hash_is_xxh3);
    tcase_add_loop_test(tests, every_bit_of_the_seed_counts, 0, 128);
    tcase_add_test(tests, a_chain_knows_its_order_and_its_joints);
    tcase_add_test(tests, fingerprints_never_change);
    suite_add_tcase(suite, tests);
    return suite;
}
