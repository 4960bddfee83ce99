#include "activator/admission.h"

#include <criterion/criterion.h>

static struct admission_load load(int workers, int starting, int leaving)
{
    return (struct admission_load){workers, starting, leaving, .max_workers = 4, .max_starting = 2};
}

static const struct admission_candidate mixed[] = {{3}, {1}, {0}, {0}};

static const struct admission_candidate *choose(struct admission_load given, size_t count)
{
    return admission_choose(&given, mixed, count);
}

static bool crowded(struct admission_load given, size_t count)
{
    return admission_crowded(&given, mixed, count);
}

Test(admission, the_oldest_of_the_least_served_goes_first)
{
    cr_assert_eq(choose(load(3, 1, 0), 4), &mixed[2]);
    cr_assert_eq(choose(load(3, 1, 0), 2), &mixed[1]);
    cr_assert_null(choose(load(0, 0, 0), 0));
}

Test(admission, either_cap_holds_everything_back)
{
    cr_assert_null(choose(load(4, 0, 0), 4));
    cr_assert_null(choose(load(2, 2, 0), 4));
}

Test(admission, a_leaving_worker_counts_until_it_is_gone)
{
    cr_assert_null(choose(load(4, 0, 1), 4));
}

Test(admission, room_is_asked_for_only_when_the_machine_is_full)
{
    cr_assert(crowded(load(4, 0, 0), 4));
    cr_assert_not(crowded(load(3, 2, 0), 4));
}

Test(admission, an_address_that_has_a_worker_evicts_nobody)
{
    cr_assert_not(crowded(load(4, 0, 0), 2));
}

Test(admission, room_that_is_being_made_is_not_asked_for_again)
{
    cr_assert(crowded(load(4, 0, 1), 4));
    cr_assert_not(crowded(load(4, 0, 2), 4));
}
