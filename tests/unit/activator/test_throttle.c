#include "activator/throttle.h"
#include "common/clock.h"

#include <criterion/criterion.h>

static const struct config_rapid_fail three_a_minute = {.count = 3, .interval = 60000};

/* Fails as soon as a start is allowed, and returns the wait that follows. */
static int64_t fail_again(struct throttle *throttle, const struct config_rapid_fail *rapid_fail)
{
    int64_t now = throttle->held_until;
    throttle_fail(throttle, rapid_fail, now, 0);
    return throttle->held_until - now;
}

static struct throttle failed(void)
{
    struct throttle throttle = {0};
    for (int i = 0; i < three_a_minute.count; i++)
        fail_again(&throttle, &three_a_minute);
    return throttle;
}

Test(throttle, a_program_that_has_not_failed_starts_many_at_once)
{
    cr_assert(throttle_allows(&(struct throttle){0}, 7, 0));
}

Test(throttle, the_wait_doubles_up_to_its_cap)
{
    struct config_rapid_fail patient = {.count = 1000, .interval = NEVER};
    struct throttle throttle = {0};
    static const int64_t waits[] = {250, 500, 1000, 2000, 4000, 8000, 16000, 30000, 30000};
    for (size_t i = 0; i < sizeof(waits) / sizeof(waits[0]); i++) {
        cr_assert_eq(fail_again(&throttle, &patient), waits[i]);
        cr_assert_eq(throttle.state, THROTTLE_BACKOFF);
    }
}

Test(throttle, chance_shortens_the_wait_by_at_most_a_fifth)
{
    bool varied = false;
    for (uint64_t random = 0; random < 100; random++) {
        struct throttle throttle = {0};
        throttle_fail(&throttle, &three_a_minute, 0, random * 0x9e3779b97f4a7c15);
        cr_assert(throttle.held_until >= 200 && throttle.held_until <= 250);
        varied |= throttle.held_until != 250;
    }
    cr_assert(varied);
}

Test(throttle, after_the_wait_one_start_is_tried_at_a_time)
{
    struct throttle throttle = {0};
    throttle_fail(&throttle, &three_a_minute, 1000, 0);
    cr_assert_not(throttle_allows(&throttle, 0, 1249));
    cr_assert(throttle_allows(&throttle, 0, 1250));
    cr_assert_not(throttle_allows(&throttle, 1, 1250));
}

Test(throttle, a_failed_service_is_tried_once_each_interval)
{
    struct throttle throttle = failed();
    cr_assert_eq(throttle.held_until, 750 + 60000);
    for (int i = 0; i < 5; i++) {
        cr_assert_str_eq(throttle_state_name(throttle.state), "failed");
        cr_assert_eq(fail_again(&throttle, &three_a_minute), 60000);
    }
}

Test(throttle, failures_that_are_far_apart_never_fail_the_service)
{
    struct throttle throttle = {0};
    for (int64_t i = 0; i < 20; i++) {
        throttle_fail(&throttle, &three_a_minute, i * 31000, 0);
        cr_assert_eq(throttle.state, THROTTLE_BACKOFF);
    }
}

Test(throttle, no_back_off_is_longer_than_the_interval)
{
    struct throttle throttle = {0};
    cr_assert_eq(fail_again(&throttle, &(struct config_rapid_fail){5, 40}), 40);
}

Test(throttle, an_interval_of_never_leaves_it_failed)
{
    struct throttle throttle = {0};
    throttle_fail(&throttle, &(struct config_rapid_fail){1, NEVER}, 5, 0);
    cr_assert_eq(throttle.held_until, NEVER);
}

Test(throttle, workers_that_register_and_then_fault_still_fail_the_service)
{
    struct throttle throttle = {0};
    for (int64_t i = 0; i < 3; i++) {
        throttle_succeed(&throttle, i * 1000);
        cr_assert(throttle_allows(&throttle, 1, i * 1000));
        throttle_fail(&throttle, &three_a_minute, i * 1000 + 5, 0);
    }
    cr_assert_eq(throttle.state, THROTTLE_FAILED);
}

Test(throttle, failures_are_forgotten_once_things_have_been_well_for_a_while)
{
    struct throttle throttle = failed();
    throttle_succeed(&throttle, 1000);
    throttle_succeed(&throttle, 9000);
    throttle_fail(&throttle, &three_a_minute, 1000 + THROTTLE_SETTLED_MS, 0);
    cr_assert_eq(throttle.state, THROTTLE_BACKOFF);
    cr_assert_eq(throttle.held_until, 1000 + THROTTLE_SETTLED_MS + THROTTLE_FIRST_MS);
}
