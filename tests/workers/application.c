/* An application with a worker inside it.
 *
 *     c-application serve       serves "two" until stdin ends or the daemon is lost
 *     c-application test MODE   tests its own workflows; MODE is "replay", "plain" or more services
 */
#include <rouse.h>

#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_bool stopping;

static int hold(struct rouse *at, void *argument)
{
    puts("holding");
    while (!stopping && !rouse_unloaded(at))
        poll(NULL, 0, 1);
    return ROUSE_OK;
}

static int two(struct rouse *at, void *argument)
{
    ROUSE_TRY(rouse_step(at, "hold", hold, NULL, NULL, NULL));
    return rouse_receive(at, "go", ROUSE_FOREVER, NULL, NULL);
}

static int serve(void)
{
    struct rouse_worker *worker;
    ROUSE_TRY(rouse_worker_start(&(struct rouse_workflow){"two", two}, 1, &worker, NULL));
    while (rouse_worker_serving(worker) && poll(&(struct pollfd){0, POLLIN, 0}, 1, 5) == 0)
        continue;
    stopping = true;
    printf("stopped with %d\n", rouse_worker_stop(worker));
    return ROUSE_OK;
}

static int trial(struct rouse *at, void *argument)
{
    int64_t began, ended;
    const char *folder;
    ROUSE_TRY(rouse_now(at, &began));
    ROUSE_TRY(rouse_dir(at, &folder));
    ROUSE_TRY(rouse_sleep(at, 29 * ROUSE_DAY));
    int status = rouse_receive(at, "payment", ROUSE_DAY, NULL, NULL);
    ROUSE_TRY(status == ROUSE_TIMEOUT ? ROUSE_OK : status);
    ROUSE_TRY(rouse_now(at, &ended));
    return rouse_outputf(at, "%d days, folder %d", (int)((ended - began) / ROUSE_DAY),
                         access(folder, W_OK));
}

static int nothing(struct rouse *at, void *argument)
{
    return ROUSE_OK;
}

static int careless(struct rouse *at, void *loads)
{
    char name[32];
    snprintf(name, sizeof(name), "load %d", ++*(atomic_int *)loads);
    ROUSE_TRY(rouse_step(at, name, nothing, NULL, NULL, NULL));
    return rouse_step(at, "next", nothing, NULL, NULL, NULL);
}

static void report(struct rouse_client *client, const char *type)
{
    struct rouse_bytes result;
    int status = rouse_client_call(client, type, rouse_text(NULL), &result, NULL);
    printf("%s: %s\n", type, status == ROUSE_OK ? result.data : rouse_client_error(client));
}

static int test(const char *mode)
{
    atomic_int loads = 0;
    const struct rouse_workflow workflows[] = {{"trial", trial}, {"careless", careless}};
    struct rouse_test_options options = {.argument = &loads,
                                         .replay_always = strcmp(mode, "replay") == 0,
                                         .services = mode[0] == '{' ? mode : NULL};
    struct rouse_test *test = rouse_test_start(workflows, 2, &options);
    if (!test)
        return ROUSE_FAILED;
    report(rouse_test_client(test), "trial");
    report(rouse_test_client(test), options.services ? "other" : "careless");
    rouse_test_stop(test);
    return ROUSE_OK;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    return argc > 2 ? test(argv[2]) : serve();
}
