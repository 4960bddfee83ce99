#include "activator/activator.h"

#include "activator/keeper.h"
#include "activator/orders.h"
#include "activator/roster.h"
#include "common/clock.h"
#include "common/log.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_SLEEP_MS (INT64_C(24) * 60 * 60 * 1000)

struct activator {
    struct installation installation;
    struct run_folder folder;
    struct containment containment;
    struct hostlink link;
    struct roster roster;
    struct keeper keeper;
    struct event_base *base;
    struct event *signals, *timer;
    int signal_fd;
};

static void reap(struct activator *activator)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        /* What the host said before this exit decides what the exit means. */
        hostlink_receive(&activator->link);
        if (pid == activator->keeper.pid) {
            keeper_reaped(&activator->keeper, status, clock_monotonic());
            roster_kill_all(&activator->roster, "the host exited");
        } else {
            roster_reaped(&activator->roster, pid, status, clock_monotonic());
            containment_reaped(&activator->containment, pid);
        }
    }
}

static void stop(struct activator *activator, int number)
{
    if (activator->keeper.stopping) {
        log_info("SIG%s again: not waiting for running steps", sigabbrev_np(number));
        roster_kill_all(&activator->roster, "the daemon stopped");
    } else {
        log_info("SIG%s: stopping", sigabbrev_np(number));
        roster_stop(&activator->roster, clock_monotonic());
    }
    keeper_stop(&activator->keeper);
}

static void on_signals(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof(info)) == sizeof(info)) {
        if (info.ssi_signo == SIGCHLD)
            reap(context);
        else if (info.ssi_signo == SIGHUP)
            log_info("SIGHUP ignored: restart roused to apply a new config");
        else
            stop(context, (int)info.ssi_signo);
    }
}

/* Waking is enough: the review follows. */
static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

static int open_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    sigprocmask(SIG_SETMASK, &set, NULL);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static bool open_loop(struct activator *activator, struct error *error)
{
    activator->signal_fd = open_signals();
    struct event_config *options = activator->signal_fd >= 0 ? event_config_new() : NULL;
    if (options) {
        /* The coarse clock that libevent prefers would fire the timer early, again and again. */
        event_config_set_flag(options, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NOLOCK);
        activator->base = event_base_new_with_config(options);
        event_config_free(options);
    }
    if (activator->base) {
        activator->signals = event_new(activator->base, activator->signal_fd, EV_READ | EV_PERSIST,
                                       on_signals, activator);
        activator->timer = evtimer_new(activator->base, on_timer, NULL);
    }
    if (activator->signals && activator->timer && event_add(activator->signals, NULL) == 0)
        return true;
    return error_set(error, ERROR_FAILED, "cannot make an event loop: %s", strerror(errno));
}

static void close_loop(struct activator *activator)
{
    if (activator->signals)
        event_free(activator->signals);
    if (activator->timer)
        event_free(activator->timer);
    if (activator->base)
        event_base_free(activator->base);
    if (activator->signal_fd >= 0)
        close(activator->signal_fd);
}

static void sleep_until(struct activator *activator, int64_t time)
{
    if (time == NEVER) {
        evtimer_del(activator->timer);
    } else {
        int64_t left = time - clock_monotonic();
        left = MIN(MAX(left, 0), LONGEST_SLEEP_MS);
        evtimer_add(activator->timer, (&(struct timeval){left / 1000, left % 1000 * 1000}));
    }
    event_base_loop(activator->base, EVLOOP_ONCE);
}

static void serve(struct activator *activator)
{
    struct roster *roster = &activator->roster;
    struct keeper *keeper = &activator->keeper;
    for (;;) {
        /* The clock is read first: if the activator is frozen in between, it must not judge an old
         * deadline by the new time. */
        int64_t now = clock_monotonic();
        hostlink_receive(&activator->link);
        int64_t for_workers = roster_review(roster, keeper->pid, now);
        int64_t for_host = keeper_review(keeper, roster_empty(roster), now);
        if (keeper->stopping && !keeper->pid && roster_empty(roster))
            return;
        hostlink_flush(&activator->link);
        sleep_until(activator, MIN(for_workers, for_host));
    }
}

static int run(struct activator *activator, const struct config *config)
{
    activator->link = (struct hostlink){.on_message = orders_obey, .context = &activator->roster};
    activator->keeper = (struct keeper){.config = config,
                                        .folder = &activator->folder,
                                        .link = &activator->link,
                                        .base = activator->base};
    roster_open(&activator->roster, &(struct activation_setup){
                                        .config = config,
                                        .installation = &activator->installation,
                                        .containment = &activator->containment,
                                        .link = &activator->link,
                                    });
    serve(activator);
    roster_close(&activator->roster);
    if (activator->keeper.status == EXIT_SUCCESS)
        log_info("stopped");
    return activator->keeper.status;
}

static int complain(const struct error *error)
{
    log_error("%s", error->message);
    return error_exit_status(error->code);
}

int activator_run(const struct config *config)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL); /* were it inherited as ignored, no exit would be seen */
    struct activator activator = {0};
    struct error error;
    if (!installation_find(&activator.installation, &error) ||
        !run_folder_open(&activator.folder, config->run_dir, &error)) {
        installation_clear(&activator.installation);
        return complain(&error);
    }
    containment_open(&activator.containment, &activator.folder);
    int status = open_loop(&activator, &error) ? run(&activator, config) : complain(&error);
    close_loop(&activator);
    containment_close(&activator.containment);
    run_folder_close(&activator.folder);
    installation_clear(&activator.installation);
    return status;
}
