#include "cli/script/step_watch.h"

#include "cli/base/run_env.h"
#include "cli/script/progress.h"
#include "common/clock.h"
#include "common/duration.h"
#include "common/memory.h"
#include "common/run_file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_KILL_GRACE_MS 5000
#define SCAN_GAP_MS 20

enum {
    FD_HOST,
    FD_PROGRESS,
    FD_DEATHS
};

void step_watch_init(struct step_watch *watch, const struct invocation *invocation,
                     struct step_link *link)
{
    const struct option_value *timeout = &invocation->options[OPTION_TIMEOUT];
    const char *grace = getenv("ROUSE_KILL_GRACE");
    *watch = (struct step_watch){
        .link = link,
        .name = invocation->operands[0],
        .timeout = timeout->given ? timeout->number : NEVER,
        .kill_grace = grace ? strtoll(grace, NULL, 10) : DEFAULT_KILL_GRACE_MS,
    };
}

void step_watch_clear(struct step_watch *watch)
{
    if (watch->ready) {
        close(watch->progress[0]);
        close(watch->progress[1]);
        close(watch->deaths);
    }
    process_tree_clear(&watch->spared);
    free(watch->cause);
}

/* Reaps the children that have ended, up to `kept`, and returns whether any child is left. */
static bool reap(pid_t kept)
{
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0)
            return false;
        if (child.si_pid == 0 || child.si_pid == kept)
            return true;
        waitpid(child.si_pid, NULL, 0);
    }
}

static void get_ready(struct step_watch *watch)
{
    sigset_t deaths;
    sigemptyset(&deaths);
    sigaddset(&deaths, SIGCHLD);
    sigprocmask(SIG_BLOCK, &deaths, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    watch->deaths = signalfd(-1, &deaths, SFD_CLOEXEC | SFD_NONBLOCK);
    if (watch->deaths < 0 || pipe2(watch->progress, O_CLOEXEC | O_NONBLOCK) != 0)
        run_env_abandon("it has run out of descriptors");
    watch->ready = true;
}

static void scan(struct step_watch *watch)
{
    process_tree_refresh(&watch->spared);
    process_tree_add_children(&watch->tree, getpid(), &watch->spared);
    process_tree_refresh(&watch->tree);
}

static void begin_stop(struct step_watch *watch)
{
    watch->stopping = true;
    watch->kill_at = clock_after(clock_monotonic(), watch->kill_grace);
    watch->deadline = NEVER;
    /* The worker has sent SIGTERM then, and a second one would cut the traps short. */
    if (run_file_is_marked(run_env_file(), RUN_MARK_STOPPING))
        return;
    scan(watch);
    process_ask_to_end(-watch->pid);
    for (size_t i = 0; i < watch->tree.count; i++)
        if (watch->tree.members[i].group != watch->pid)
            process_ask_to_end(watch->tree.members[i].pid);
}

/* Takes `cause`. Whatever the code exits with after SIGTERM, it has not done its work. */
static void stop_for(struct step_watch *watch, int status, char *cause)
{
    watch->guard.cause = watch->cause = cause;
    watch->guard.status = status;
    begin_stop(watch);
}

static void take_progress(struct step_watch *watch)
{
    char *text = progress_take(watch->progress[0]);
    if (text)
        step_link_progress(watch->link, text);
}

static void decide(struct step_watch *watch, const struct command_state *state)
{
    const struct step_link *link = watch->link;
    char text[DURATION_TEXT_SIZE];
    if (state->exited)
        watch->deadline = NEVER;
    if (link->stop_cause && !state->exited)
        stop_for(watch, link->stop_status, memory_string(link->stop_cause));
    else if (clock_monotonic() >= watch->deadline)
        stop_for(watch, error_exit_status(ERROR_TIMEOUT),
                 memory_format("timed out after %s", duration_format(watch->timeout, text)));
    else if (state->overflowed || (state->over && !state->succeeded))
        begin_stop(watch);
}

static enum command_verdict look(const struct command_state *state, void *context)
{
    struct step_watch *watch = context;
    struct command_guard *guard = &watch->guard;
    watch->pid = state->pid;
    struct signalfd_siginfo death;
    if (guard->fds[FD_DEATHS].revents && read(watch->deaths, &death, sizeof(death)) > 0)
        reap(state->pid);
    if (guard->fds[FD_PROGRESS].revents)
        take_progress(watch);
    int64_t tend_at = step_link_tend(watch->link, guard->fds[FD_HOST].revents != 0);
    guard->fds[FD_HOST].fd = watch->link->client.fd;

    if (!watch->stopping)
        decide(watch, state);
    guard->wake_at = MIN(tend_at, watch->deadline);
    if (!watch->stopping)
        return COMMAND_GO_ON;

    int64_t now = clock_monotonic();
    if (now >= watch->scan_at || now >= watch->kill_at) {
        scan(watch);
        watch->scan_at = now + SCAN_GAP_MS;
        if (watch->tree.count == 0 || now >= watch->kill_at) {
            process_tree_kill(&watch->tree);
            return COMMAND_KILL;
        }
    }
    guard->wake_at = MIN(tend_at, MIN(watch->scan_at, watch->kill_at));
    return COMMAND_HOLD;
}

struct command_guard *step_watch_begin(struct step_watch *watch)
{
    if (!watch->ready)
        get_ready(watch);
    /* A shell hands its children on when it executes `rouse`, as bash does with `2> >(tee log)`. */
    if (reap(0))
        process_tree_add_children(&watch->spared, getpid(), NULL);
    free(watch->cause);
    watch->cause = NULL;
    watch->pid = 0;
    watch->stopping = false;
    watch->scan_at = 0;
    watch->deadline = clock_after(clock_monotonic(), watch->timeout);
    watch->guard = (struct command_guard){
        .look = look,
        .context = watch,
        .fds = {[FD_HOST] = {.fd = -1},
                [FD_PROGRESS] = {.fd = watch->progress[0]},
                [FD_DEATHS] = {.fd = watch->deaths}},
    };
    return &watch->guard;
}

/* A server may yet fork and leave, but its child then keeps one of these ids as its group or its
 * session. */
static void note_leftovers(struct step_watch *watch)
{
    scan(watch);
    if (watch->tree.count > 0)
        run_file_note_leftover(run_env_file(), watch->pid, watch->name);
    for (size_t i = 0; i < watch->tree.count; i++)
        run_file_note_leftover(run_env_file(), watch->tree.members[i].pid, watch->name);
}

void step_watch_end(struct step_watch *watch, bool succeeded)
{
    take_progress(watch);
    while (!succeeded && reap(0)) {
        scan(watch);
        if (!process_tree_kill(&watch->tree))
            break;
        poll(NULL, 0, 1);
    }
    if (reap(0) && succeeded)
        note_leftovers(watch);
    process_tree_clear(&watch->tree);
}
