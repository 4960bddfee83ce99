#include "host/base/budget.h"

#include <criterion/criterion.h>

#define MIB ((size_t)1 << 20)

static struct config config = {.memory_budget = 256 * MIB};
static struct host host = {.config = &config};

static void open_budget(void)
{
    budget_open(&host);
}

static void close_budget(void)
{
    budget_close(&host);
}

TestSuite(budget, .init = open_budget, .fini = close_budget);

static void count(void *granted)
{
    ++*(int *)granted;
}

static struct budget_hold hold_of(uid_t uid)
{
    return (struct budget_hold){.share = budget_of_user(&host, uid, BUDGET_PASSING)};
}

/* Returns how many holds of `bytes` the user is given. */
static int take_all(uid_t uid, size_t bytes)
{
    for (int taken = 0;; taken++) {
        struct budget_hold hold = hold_of(uid);
        if (!budget_try(&hold, bytes))
            return taken;
    }
}

Test(budget, each_greedy_user_leaves_room_for_the_next)
{
    cr_assert_eq(take_all(1, 16 * MIB), 4);
    cr_assert_eq(take_all(2, 16 * MIB), 2);
    cr_assert_eq(take_all(3, 16 * MIB), 1);
    cr_assert_gt(take_all(1, MIB / 4), 0);
    cr_assert_leq(budget_use(&host).held[BUDGET_PASSING], 128 * MIB);
}

Test(budget, a_hold_larger_than_the_budget_goes_alone_and_small_ones_still_pass)
{
    struct budget_hold first = hold_of(1), giant = hold_of(2);
    int granted = 0;
    cr_assert(budget_try(&first, 32 * MIB));
    cr_assert_not(budget_ask(&giant, 300 * MIB, count, &granted) || budget_settle(&host));
    budget_set(&first, 0);
    cr_assert(budget_settle(&host) && granted == 1 && giant.bytes == 300 * MIB);
    cr_assert_eq(take_all(3, 2 * MIB), 0);
    cr_assert_eq(take_all(3, MIB / 4), 4);
}

Test(budget, holds_that_fill_a_share_and_all_want_more_are_not_stuck)
{
    static struct budget_hold holds[2000];
    int taken = 0, granted = 0;
    do
        holds[taken] = hold_of(1);
    while (budget_try(&holds[taken], MIB / 16) && ++taken);
    for (int i = 0; i < taken; i++)
        granted += budget_ask(&holds[i], i % 2 ? MIB : 16 * MIB, count, &granted);
    do
        for (int i = 0; i < taken; i++)
            if (!holds[i].wanted)
                budget_set(&holds[i], 0);
    while (budget_settle(&host));
    cr_assert_eq(granted, taken);
    cr_assert_eq(budget_use(&host).held[BUDGET_PASSING], 0);
}
