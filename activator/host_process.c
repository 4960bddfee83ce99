#include "activator/host_process.h"

#include "activator/identity.h"
#include "activator/spawn.h"
#include "common/backoff.h"
#include "common/clock.h"
#include "common/id.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/host.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RESTART_FIRST_MS 100
#define RESTART_LONGEST_MS 5000
#define STEADY_MS 3000 /* a host that lived this long is replaced at once */
#define HURRIED_GRACE_MS 3000

static int compare_descriptors(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void close_all_but(int *kept, size_t count)
{
    qsort(kept, count, sizeof(*kept), compare_descriptors);
    unsigned from = STDERR_FILENO + 1;
    for (size_t i = 0; i < count; i++) {
        if ((unsigned)kept[i] > from)
            close_range(from, (unsigned)kept[i] - 1, 0);
        from = (unsigned)kept[i] + 1;
    }
    close_range(from, ~0U, 0);
}

/* The host inherits the activator's blocked signals and leaves them so: a Ctrl-C or a SIGTERM to
 * the whole process group is for the activator to act on. */
static int become_host(const struct keeper *keeper, pid_t parent, int link)
{
    log_open("host");
    const struct config_identity *user = keeper->setup->config->identity;
    if (!identity_assume(user)) {
        log_error("cannot become the user %s: %m", user->name);
        return HOST_EXIT_REFUSED;
    }
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        return EXIT_FAILURE;
    const struct run_folder *folder = keeper->folder;
    int kept[] = {link, folder->socket, folder->status_socket, folder->lock, keeper->tcp_socket};
    close_all_but(kept, COUNT_OF(kept) - (keeper->tcp_socket < 0));
    return host_main(&(struct host_setup){
        .config = keeper->setup->config,
        .link = link,
        .socket = folder->socket,
        .status_socket = folder->status_socket,
        .tcp_socket = keeper->tcp_socket,
        .activator = parent,
        .skip_time = keeper->flags.skip_time,
        .replay_always = keeper->flags.replay_always,
    });
}

static bool start(struct keeper *keeper)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        exit(become_host(keeper, parent, ends[1]));
    int cause = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        errno = cause;
        return false;
    }
    keeper->pid = pid;
    hostlink_open(keeper->setup->link, keeper->setup->base, ends[0]);
    return true;
}

static void plan_restart(struct keeper *keeper, int64_t now)
{
    if (now - keeper->started_at >= STEADY_MS)
        keeper->crashes = 0;
    keeper->start_at = now;
    if (keeper->crashes > 0)
        keeper->start_at += backoff_delay(RESTART_FIRST_MS, RESTART_LONGEST_MS, keeper->crashes,
                                          id_random_number());
    keeper->crashes++;
}

void keeper_reaped(struct keeper *keeper, int status, int64_t now)
{
    hostlink_close(keeper->setup->link);
    keeper->setup->link->broken = false;
    char *end = spawn_describe_end(status);
    if (WIFEXITED(status) && WEXITSTATUS(status) == HOST_EXIT_REFUSED) {
        keeper->stopping = true;
        keeper->status = error_exit_status(ERROR_INVALID);
    } else if (!keeper->stopping) {
        log_error("the host, pid %d, %s; starting another", keeper->pid, end);
        plan_restart(keeper, now);
    } else if (status != 0) {
        log_error("the host, pid %d, %s while stopping", keeper->pid, end);
        keeper->status = EXIT_FAILURE;
    }
    free(end);
    keeper->pid = 0;
}

void keeper_stop(struct keeper *keeper)
{
    if (!keeper->stopping)
        hostlink_send(keeper->setup->link, "stop", NULL);
    keeper->hurried = keeper->stopping;
    keeper->stopping = true;
}

static int64_t see_out(struct keeper *keeper, int64_t now)
{
    if (keeper->alone_since == 0)
        keeper->alone_since = now;
    int64_t limit =
        keeper->alone_since + (keeper->hurried ? HURRIED_GRACE_MS : KEEPER_STOP_GRACE_MS);
    if (now < limit)
        return limit;
    if (!keeper->killed)
        log_error("killing the host, which has not stopped");
    kill(keeper->pid, SIGKILL);
    keeper->killed = true;
    return NEVER;
}

int64_t keeper_review(struct keeper *keeper, bool workers_gone, int64_t now)
{
    if (keeper->pid) {
        if (keeper->setup->link->broken)
            kill(keeper->pid, SIGKILL);
        return keeper->stopping && workers_gone ? see_out(keeper, now) : NEVER;
    }
    if (keeper->stopping || !workers_gone)
        return NEVER;
    if (now < keeper->start_at)
        return keeper->start_at;
    keeper->started_at = now;
    if (start(keeper))
        return NEVER;
    log_error("cannot start the host: %s", strerror(errno));
    plan_restart(keeper, now);
    return keeper->start_at;
}
