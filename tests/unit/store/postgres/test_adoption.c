/* A new host adopts an owner while a commit of the old host is still under way. */
#include "tests/unit/store/backend.h"
#include "tests/unit/store/fixture.h"
#include "tests/unit/store/postgres/outside.h"

#include <semaphore.h>
#include <stdlib.h>

static bool (*real_commit)(struct driver *driver);
static _Atomic bool hold_next;
static sem_t held, released;

static bool commit(struct driver *driver)
{
    if (hold_next) {
        hold_next = false;
        sem_post(&held);
        sem_wait(&released);
    }
    return real_commit(driver);
}

static struct driver *slow_driver(const struct store_options *options)
{
    struct driver *driver = backend_driver(options);
    real_commit = driver->commit;
    driver->commit = commit;
    return driver;
}

static void await_a_blocked_session(void)
{
    struct outside outside;
    outside_open(&outside, DAY);
    char *blocked = NULL;
    while (!blocked)
        blocked = outside_ask(
            &outside, "SELECT 1 FROM pg_locks waiting JOIN pg_locks writing"
                      " ON writing.pid = ANY (pg_blocking_pids(waiting.pid))"
                      " WHERE NOT waiting.granted AND writing.relation = 'instances'::regclass");
    free(blocked);
    outside_close(&outside);
}

TestSuite(adoption, .init = fixture_prepare, .fini = fixture_teardown);

Test(adoption, the_last_save_of_the_old_host_is_waited_for)
{
    sem_init(&held, 0, 0);
    sem_init(&released, 0, 0);
    struct store *successor = open_as("alpha");
    struct store_options options = options_for("alpha");
    options.driver = slow_driver;
    store = open_with(options);
    struct run run = start_and_load("a", "w");
    hold_next = true;
    submit(step_op(&run, 1, "late"));
    store_flush(store);
    sem_wait(&held);

    store = successor;
    const struct store_op *adopt = submit(adopt_op("w"));
    store_flush(store);
    await_a_blocked_session();
    sem_post(&released);
    const struct store_loaded *loaded = await(adopt)->adopt.loaded;
    cr_assert(loaded && loaded->serial == 1 && loaded->instance.record_count == 1);
}
