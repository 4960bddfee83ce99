#include "host/engine/detection.h"

#include <criterion/criterion.h>

static const struct detection_workers none = {.most = 4, .concurrency = 16};

Test(detection, has_runnable_pauses_while_a_load_is_under_way)
{
    struct detection detection = {0};
    detection_hint(&detection, false);
    cr_assert(detection_has_runnable(&detection, false));
    cr_assert_eq(detection_try_load(&detection, 16, false), 1);
    cr_assert_not(detection_has_runnable(&detection, false));
    cr_assert_eq(detection_try_load(&detection, 16, false), 0);

    detection_loaded(&detection, false, 1, 1, false);
    cr_assert_not(detection_has_runnable(&detection, false));
}

Test(detection, has_runnable_is_raised_again_when_a_load_leaves_some_behind)
{
    struct detection detection = {0};
    detection_hint(&detection, false);
    detection_try_load(&detection, 16, false);
    detection_loaded(&detection, false, 1, 1, true);
    cr_assert_eq(detection_try_load(&detection, 16, false), 2);
}

Test(detection, has_activatable_pauses_until_the_query_has_answered)
{
    struct detection detection = {0};
    bool raised;
    detection_hint(&detection, false);
    cr_assert_eq(detection_activations(&detection, &none, &raised), 0);
    cr_assert(raised);

    detection_hint(&detection, false);
    cr_assert_eq(detection_activations(&detection, &none, &raised), 0);
    cr_assert_not(raised);

    detection_queried(&detection, 2, 0);
    cr_assert_eq(detection_activations(&detection, &none, &raised), 1);
    cr_assert_not(raised);
}

Test(detection, a_hint_that_the_store_denies_starts_no_worker)
{
    struct detection detection = {0};
    bool raised;
    detection_hint(&detection, false);
    detection_queried(&detection, 0, 0);
    cr_assert_eq(detection_activations(&detection, &none, &raised), 0);
    cr_assert_not(raised);
}

Test(detection, a_starting_worker_counts_as_live)
{
    struct detection detection = {0};
    struct detection_workers one = {.live = 1, .starting = 1, .most = 4, .concurrency = 16};
    bool raised;
    detection_queried(&detection, 16, 0);
    cr_assert_eq(detection_activations(&detection, &one, &raised), 0);
    detection_queried(&detection, 17, 0);
    cr_assert_eq(detection_activations(&detection, &one, &raised), 1);
}

Test(detection, no_backlog_starts_more_than_max_workers)
{
    struct detection detection = {0};
    bool raised;
    detection_queried(&detection, 1000, 3);
    cr_assert_eq(detection_activations(&detection, &none, &raised), 4);
}

Test(detection, each_instance_that_is_retried_apart_gets_a_worker)
{
    struct detection detection = {0};
    bool raised;
    detection_queried(&detection, 1, 2);
    cr_assert_eq(detection_activations(&detection, &none, &raised), 3);
}

Test(detection, min_workers_are_started_without_asking_the_store)
{
    struct detection detection = {0};
    struct detection_workers workers = {.live = 1, .least = 3, .most = 4, .concurrency = 16};
    bool raised;
    cr_assert_eq(detection_activations(&detection, &workers, &raised), 2);
    cr_assert_not(raised);
}

Test(detection, an_outgoing_worker_gets_one_successor)
{
    struct detection detection = {0};
    struct detection_workers workers = {.outgoing = 1, .most = 1, .concurrency = 16};
    bool raised;
    cr_assert_eq(detection_activations(&detection, &workers, &raised), 1);
    workers.live = workers.starting = 1;
    cr_assert_eq(detection_activations(&detection, &workers, &raised), 0);
}
