#include "activator/spawn.h"

#include "activator/cgroup.h"
#include "activator/children.h"
#include "activator/identity.h"
#include "activator/limits.h"
#include "common/memory.h"
#include "common/signal_name.h"
#include "common/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_NOT_RUN 127

enum stage {
    STAGE_PROCESS,
    STAGE_DESCRIPTORS,
    STAGE_LIMITS,
    STAGE_IDENTITY,
    STAGE_FOLDER,
    STAGE_EXEC,
};

struct failure {
    enum stage stage;
    int cause;
};

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The activator opened its own descriptors first, so `report` and those in `plan` all have numbers
 * above SPAWN_CHANNEL, and cannot be overwritten here. */
static bool reset_descriptors(const struct spawn_plan *plan, int report)
{
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(plan->output, STDOUT_FILENO) < 0 ||
        dup2(plan->output, STDERR_FILENO) < 0 ||
        (plan->channel >= 0 && dup2(plan->channel, SPAWN_CHANNEL) < 0))
        return false;
    /* The rest are closed now and not by the exec, because an exec that hangs on a slow disk would
     * keep the daemon's lock held. */
    unsigned first = plan->channel >= 0 ? SPAWN_CHANNEL + 1 : SPAWN_CHANNEL,
             kept = (unsigned)report;
    return (kept == first || sys_close_range(first, kept - 1) == 0) &&
           sys_close_range(kept + 1, ~0U) == 0;
}

/* Chooses the signal that the child gets if the activator dies. A worker ends itself and its
 * children when its connection closes, where SIGKILL would leave the children running. So it gets
 * SIGCONT, in case it is stopped. A template that is still loading watches nothing, so it gets
 * SIGKILL. A new session keeps the terminal's Ctrl-C from reaching either. */
static bool tie_to_parent(const struct spawn_plan *plan, pid_t parent)
{
    bool template = plan->channel >= 0;
    return setsid() >= 0 && prctl(PR_SET_PDEATHSIG, template ? SIGKILL : SIGCONT) == 0 &&
           getppid() == parent &&
           (template || plan->cgroup >= 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
}

/* Returns only on failure, with errno set. */
static enum stage become_worker(const struct spawn_plan *plan, pid_t parent, int report)
{
    if (!reset_descriptors(plan, report))
        return STAGE_DESCRIPTORS;
    if (!limits_assume(plan->service))
        return STAGE_LIMITS;
    if (!identity_assume(plan->service->identity))
        return STAGE_IDENTITY;
    if (!tie_to_parent(plan, parent))
        return STAGE_PROCESS;
    if (chdir(plan->folder) != 0)
        return STAGE_FOLDER;
    reset_signals();
    execve(plan->arguments[0], plan->arguments, plan->environment);
    return STAGE_EXEC;
}

static bool cannot_start(struct error *error, int cause)
{
    return error_set(error, ERROR_UNAVAILABLE, "cannot start a process: %s", strerror(cause));
}

bool spawn_start(const struct spawn_plan *plan, struct spawned *child, struct error *error)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC | O_NONBLOCK) != 0)
        return cannot_start(error, errno);
    pid_t parent = getpid(), pid = cgroup_fork_into(plan->cgroup);
    if (pid == 0) {
        struct failure failure = {.stage = become_worker(plan, parent, report[1])};
        failure.cause = errno;
        _exit(write(report[1], &failure, sizeof(failure)) < 0 ? EXIT_FAILURE : EXIT_NOT_RUN);
    }
    int cause = errno;
    close(report[1]);
    int pidfd = pid > 0 ? sys_pidfd_open(pid) : -1;
    if (pidfd >= 0) {
        *child = (struct spawned){.pid = pid, .pidfd = pidfd, .report = report[0]};
        return true;
    }
    if (pid > 0) {
        cause = errno;
        kill(pid, SIGKILL);
    }
    close(report[0]);
    return cannot_start(error, cause);
}

bool spawn_adopt(pid_t pid, struct spawned *child, struct error *error)
{
    /* A child keeps its pid until it is reaped, so the pidfd cannot be another process's. */
    if (!children_include(pid))
        return error_set(error, ERROR_FAILED,
                         "a forked worker exited at once, or was not left for the daemon to adopt");
    *child = (struct spawned){.pid = pid, .pidfd = sys_pidfd_open(pid), .report = -1};
    return child->pidfd >= 0 || cannot_start(error, errno);
}

void spawn_settle(struct spawned *child)
{
    if (child->report >= 0)
        close(child->report);
    child->report = -1;
}

bool spawn_failure(const struct spawned *child, const char *file, struct error *error)
{
    static const char *const attempts[] = {
        [STAGE_PROCESS] = "set up a process for",
        [STAGE_DESCRIPTORS] = "set up the descriptors of",
        [STAGE_LIMITS] = "set the limits of",
        [STAGE_IDENTITY] = "become the service's user to run",
        [STAGE_FOLDER] = "enter the application's folder to run",
        [STAGE_EXEC] = "run",
    };
    struct failure failure;
    if (child->report < 0 || read(child->report, &failure, sizeof(failure)) != sizeof(failure))
        return false;
    error_set(error, ERROR_FAILED, "cannot %s %s: %s", attempts[failure.stage], file,
              strerror(failure.cause));
    return true;
}

void spawn_kill(const struct spawned *child)
{
    sys_pidfd_send_signal(child->pidfd, SIGKILL);
}

void spawn_release(struct spawned *child)
{
    spawn_settle(child);
    close(child->pidfd);
    child->pidfd = -1;
}

char *spawn_describe_end(int status)
{
    if (WIFEXITED(status))
        return memory_format("exited with status %d", WEXITSTATUS(status));
    const char *name = signal_name(WTERMSIG(status));
    return name ? memory_format("was killed by %s", name)
                : memory_format("was killed by signal %d", WTERMSIG(status));
}
