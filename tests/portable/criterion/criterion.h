/* The part of Criterion's interface that the unit tests use, for systems that have no Criterion.
 * runner.c runs each test in a process of its own, as Criterion does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A test, or with no `body`, what the tests of a suite share. */
struct check {
    const char *suite, *name;
    void (*body)(void), (*init)(void), (*fini)(void);
    int signal;       /* the test passes by dying of it */
    unsigned timeout; /* in seconds */
    struct check *next;
};

void check_add(struct check *check);
void check_fail(const char *file, int line, const char *condition, const char *format, ...);
_Noreturn void check_end(void);
_Noreturn void cr_skip_test(const char *reason);

#define CHECK_ADD(id, ...)                                                                         \
    __attribute__((constructor)) static void add_##id(void)                                        \
    {                                                                                              \
        static struct check check = {__VA_ARGS__};                                                 \
        check_add(&check);                                                                         \
    }

#define TestSuite(group, ...) CHECK_ADD(suite_##group, .suite = #group, __VA_ARGS__)

#define Test(group, test, ...)                                                                     \
    static void group##_##test##_body(void);                                                       \
    CHECK_ADD(group##_##test, #group, #test, group##_##test##_body, __VA_ARGS__)                   \
    static void group##_##test##_body(void)

#define CHECK(then, condition, ...)                                                                \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            check_fail(__FILE__, __LINE__, #condition, "" __VA_ARGS__);                            \
            then;                                                                                  \
        }                                                                                          \
    } while (0)

#define cr_assert(...) CHECK(check_end(), __VA_ARGS__)
#define cr_expect(...) CHECK((void)0, __VA_ARGS__)
#define cr_assert_fail(...) cr_assert(false, __VA_ARGS__)

#define cr_assert_not(a, ...) cr_assert(!(a), __VA_ARGS__)
#define cr_assert_null(a, ...) cr_assert((a) == NULL, __VA_ARGS__)
#define cr_assert_not_null(a, ...) cr_assert((a) != NULL, __VA_ARGS__)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b), __VA_ARGS__)
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b), __VA_ARGS__)
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b), __VA_ARGS__)
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b), __VA_ARGS__)
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b), __VA_ARGS__)
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b), __VA_ARGS__)
#define cr_assert_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_assert_str_neq(a, b, ...) cr_assert(strcmp(a, b) != 0, __VA_ARGS__)
#define cr_assert_str_empty(a, ...) cr_assert(*(a) == '\0', __VA_ARGS__)
#define cr_assert_str_not_empty(a, ...) cr_assert(*(a) != '\0', __VA_ARGS__)
#define cr_assert_arr_eq(a, b, size, ...) cr_assert(memcmp(a, b, size) == 0, __VA_ARGS__)

#define cr_expect_not(a, ...) cr_expect(!(a), __VA_ARGS__)
#define cr_expect_null(a, ...) cr_expect((a) == NULL, __VA_ARGS__)
#define cr_expect_not_null(a, ...) cr_expect((a) != NULL, __VA_ARGS__)
#define cr_expect_eq(a, b, ...) cr_expect((a) == (b), __VA_ARGS__)
#define cr_expect_neq(a, b, ...) cr_expect((a) != (b), __VA_ARGS__)
#define cr_expect_lt(a, b, ...) cr_expect((a) < (b), __VA_ARGS__)
#define cr_expect_leq(a, b, ...) cr_expect((a) <= (b), __VA_ARGS__)
#define cr_expect_gt(a, b, ...) cr_expect((a) > (b), __VA_ARGS__)
#define cr_expect_geq(a, b, ...) cr_expect((a) >= (b), __VA_ARGS__)
#define cr_expect_str_eq(a, b, ...) cr_expect(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_expect_str_neq(a, b, ...) cr_expect(strcmp(a, b) != 0, __VA_ARGS__)
#define cr_expect_str_empty(a, ...) cr_expect(*(a) == '\0', __VA_ARGS__)
#define cr_expect_str_not_empty(a, ...) cr_expect(*(a) != '\0', __VA_ARGS__)
#define cr_expect_arr_eq(a, b, size, ...) cr_expect(memcmp(a, b, size) == 0, __VA_ARGS__)
