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

/* The host inherits the activator's blocked signals and keeps them blocked, because only the
 * activator should act on a Ctrl-C or a SIGTERM that goes to the whole process group. */
static int become_host(const struct host_process *host, pid_t parent, int link)
{
    log_open("host");
    const struct config_identity *user = host->setup->config->identity;
    if (!identity_assume(user)) {
        log_error("cannot become the user %s: %m", user->name);
        return HOST_EXIT_REFUSED;
    }
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        return EXIT_FAILURE;
    const struct run_folder *folder = host->folder;
    int kept[] = {link, folder->socket, folder->status_socket, folder->lock, host->tcp_socket};
    close_all_but(kept, COUNT_OF(kept) - (host->tcp_socket < 0));
    return host_main(&(struct host_setup){
        .config = host->setup->config,
        .link = link,
        .socket = folder->socket,
        .status_socket = folder->status_socket,
        .tcp_socket = host->tcp_socket,
        .activator = parent,
        .skip_time = host->flags.skip_time,
        .replay_always = host->flags.replay_always,
    });
}

static bool start(struct host_process *host)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        exit(become_host(host, parent, ends[1]));
    int cause = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        errno = cause;
        return false;
    }
    host->pid = pid;
    host_link_open(host->setup->link, host->setup->base, ends[0]);
    return true;
}

static void plan_restart(struct host_process *host, int64_t now)
{
    if (now - host->started_at >= STEADY_MS)
        host->crashes = 0;
    host->start_at = now;
    if (host->crashes > 0)
        host->start_at +=
            backoff_delay(RESTART_FIRST_MS, RESTART_LONGEST_MS, host->crashes, id_random_number());
    host->crashes++;
}

void host_process_reaped(struct host_process *host, int status, int64_t now)
{
    host_link_close(host->setup->link);
    host->setup->link->broken = false;
    char *end = spawn_describe_end(status);
    if (WIFEXITED(status) && WEXITSTATUS(status) == HOST_EXIT_REFUSED) {
        host->stopping = true;
        host->status = error_exit_status(ERROR_INVALID);
    } else if (!host->stopping) {
        log_error("the host, pid %d, %s; starting another", host->pid, end);
        plan_restart(host, now);
    } else if (status != 0) {
        log_error("the host, pid %d, %s while stopping", host->pid, end);
        host->status = EXIT_FAILURE;
    }
    free(end);
    host->pid = 0;
}

void host_process_stop(struct host_process *host)
{
    if (!host->stopping)
        host_link_send(host->setup->link, "stop", NULL);
    host->hurried = host->stopping;
    host->stopping = true;
}

static int64_t see_out(struct host_process *host, int64_t now)
{
    if (host->alone_since == 0)
        host->alone_since = now;
    int64_t limit =
        host->alone_since + (host->hurried ? HURRIED_GRACE_MS : HOST_PROCESS_STOP_GRACE_MS);
    if (now < limit)
        return limit;
    if (!host->killed)
        log_error("killing the host, which has not stopped");
    kill(host->pid, SIGKILL);
    host->killed = true;
    return NEVER;
}

int64_t host_process_review(struct host_process *host, bool workers_gone, int64_t now)
{
    if (host->pid) {
        if (host->setup->link->broken)
            kill(host->pid, SIGKILL);
        return host->stopping && workers_gone ? see_out(host, now) : NEVER;
    }
    if (host->stopping || !workers_gone)
        return NEVER;
    if (now < host->start_at)
        return host->start_at;
    host->started_at = now;
    if (start(host))
        return NEVER;
    log_error("cannot start the host: %s", strerror(errno));
    plan_restart(host, now);
    return host->start_at;
}
