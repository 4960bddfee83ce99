#include "activator/template.h"

#include "activator/cgroup.h"
#include "activator/limits.h"
#include "common/clock.h"
#include "common/duration.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define REFUSAL "refuse "
#define PACKET_BYTES (sizeof(REFUSAL) + 1024)

/* How long a template that has closed its channel may take to exit. It is not killed at once, so
 * that its own exit status can be given as the reason. */
#define EXIT_GRACE_MS 1000

static bool in_use(const struct template_process *template)
{
    return template->state == TEMPLATE_LOADING || template->state == TEMPLATE_READY;
}

static bool has_process(const struct template_process *template)
{
    return in_use(template) || template->state == TEMPLATE_LEAVING;
}

static const char *executable(const struct template_process *template)
{
    return process_executable(template->setup, template->target);
}

static void leave(struct template_process *template, int64_t due)
{
    event_free(template->readable);
    close(template->channel);
    template->target->template = NULL;
    template->state = TEMPLATE_LEAVING;
    template->due = due;
}

void template_kill(struct template_process *template)
{
    if (template->state != TEMPLATE_LEAVING)
        return;
    spawn_kill(&template->process.child);
    template->due = NEVER;
}

void template_dismiss(struct template_process *template, const char *why, int64_t now)
{
    if (!template || !in_use(template))
        return;
    log_debug("%s: dropping template %d: %s", template->target->address.type,
              template->process.child.pid, why);
    template->dismissed = true;
    leave(template, clock_after(now, template->target->service->stop_timeout));
    if (!template->was_ready)
        template_kill(template);
}

void template_fail(struct template_process *template, const char *reason)
{
    if (!in_use(template))
        return;
    template->failure = process_add_tail(&template->process, memory_string(reason));
    leave(template, NEVER);
    template_kill(template);
}

static bool enter_next_cell(struct template_process *template, struct error *error)
{
    struct containment *containment = template->setup->containment;
    int fd;
    if (!containment_make_cell(containment, "worker", &template->next_cell, &fd, error))
        return false;
    if (!template->next_cell)
        return true;
    close(fd);
    /* ESRCH is no error here: the template has exited, and reaping it will give the reason. */
    return limits_set_cell(containment, template->next_cell, template->target->service,
                           PROCESS_FORKING_TASKS, error) &&
           (cgroup_write(template->next_cell, "cgroup.procs", "%d", template->process.child.pid) ||
            errno == ESRCH ||
            error_set(error, ERROR_UNAVAILABLE, "cannot move a template to %s: %m",
                      template->next_cell));
}

void template_move_on(struct template_process *template)
{
    struct error error;
    if (!enter_next_cell(template, &error))
        template_fail(template, error.message);
}

static void take_packet(struct template_process *template, const char *packet, size_t size)
{
    size_t opening = strlen(REFUSAL);
    if (template->state == TEMPLATE_LOADING && strcmp(packet, "ready") == 0) {
        template->state = TEMPLATE_READY;
        template->was_ready = true;
        template->due = NEVER;
        spawn_settle(&template->process.child);
        template_move_on(template);
    } else if (strncmp(packet, REFUSAL, opening) == 0) {
        char *reason = text_printable(packet + opening, size - opening);
        template->failure =
            memory_format("%s cannot be forked: %s", template->target->application.program, reason);
        free(reason);
        leave(template, clock_monotonic() + EXIT_GRACE_MS);
    }
}

static void receive(struct template_process *template)
{
    char packet[PACKET_BYTES + 1] = "";
    ssize_t size = recv(template->channel, packet, PACKET_BYTES, MSG_DONTWAIT);
    if (size > 0)
        take_packet(template, packet, (size_t)size);
    else if (size == 0 || errno != EAGAIN)
        leave(template, clock_monotonic() + EXIT_GRACE_MS);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    receive(context);
}

static struct template_process *start(const struct setup *setup, struct target *target,
                                      char *const *variables, int64_t now, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, ERROR_UNAVAILABLE, "cannot make a socket for a template: %m");
        return NULL;
    }
    struct template_process made = {.setup = setup,
                                    .target = target,
                                    .channel = ends[0],
                                    .due = clock_after(now, target->service->start_timeout),
                                    .idle_since = NEVER};
    bool started = process_spawn(&made.process, setup, target, NULL, ends[1], variables, error);
    close(ends[1]);
    if (!started) {
        close(ends[0]);
        return NULL;
    }
    struct template_process *template = memory_zeroed(sizeof(*template));
    *template = made;
    template->readable =
        event_new(setup->base, ends[0], EV_READ | EV_PERSIST, on_readable, template);
    assert(template->readable);
    event_add(template->readable, NULL);
    log_debug("%s: started template %d", target->address.type, template->process.child.pid);
    return template;
}

struct template_process *templates_hold(struct templates *all, const struct setup *setup,
                                        struct target *target, const char *stamp,
                                        char *const *variables, int64_t now, struct error *error)
{
    if (target->template && strcmp(target->template->stamp, stamp) != 0)
        template_dismiss(target->template, "its program has changed, or a secret", now);
    if (!target->template) {
        target->template = start(setup, target, variables, now, error);
        if (!target->template)
            return NULL;
        target->template->stamp = memory_string(stamp);
        LIST_INSERT_HEAD(all, target->template, in_all);
    }
    target->template->holders++;
    return target->template;
}

struct template_process *templates_find(const struct templates *all, pid_t pid)
{
    struct template_process *template;
    LIST_FOREACH (template, all, in_all)
        if (has_process(template) && template->process.child.pid == pid)
            return template;
    return NULL;
}

bool template_ask(struct template_process *template, const int descriptors[3], struct error *error)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(3 * sizeof(int))];
    } control = {.space = ""};
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(3 * sizeof(int));
    memcpy(control.space + CMSG_LEN(0), descriptors, 3 * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){(char *)"fork", strlen("fork")},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    return sendmsg(template->channel, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
           error_set(error, ERROR_UNAVAILABLE, "cannot ask the template for a worker: %m");
}

static char *describe_failure(const struct template_process *template, const char *end)
{
    struct error error;
    if (spawn_failure(&template->process.child, executable(template), &error))
        return memory_string(error.message);
    const char *when =
        template->was_ready ? "while it served as a template" : "before it was ready to be forked";
    return process_add_tail(&template->process,
                            memory_format("%s %s %s", executable(template), end, when));
}

void template_reaped(struct template_process *template, int status, int64_t now)
{
    /* Its last packet may be a refusal, so that is read. A late `ready` must be ignored, because it
     * would move a pid that another process may have by now. */
    template->state = template->state == TEMPLATE_LOADING ? TEMPLATE_READY : template->state;
    if (in_use(template))
        receive(template);
    if (in_use(template))
        leave(template, NEVER);
    char *end = process_describe_end(&template->process, status);
    if (!template->dismissed && !template->failure) {
        template->failure = describe_failure(template, end);
        if (template->holders == 0)
            log_warning("%s: %s", template->target->address.type, template->failure);
    }
    log_debug("%s: template %d %s", template->target->address.type, template->process.child.pid,
              end);
    free(end);
    process_reaped(&template->process);
    containment_kill_cell(template->next_cell);
    template->state = TEMPLATE_REAPED;
    template->reaped_at = now;
    template->due = NEVER;
}

bool template_finish(struct template_process *template)
{
    if (containment_remove_cell(template->next_cell) && process_release(&template->process))
        template->state = TEMPLATE_OVER;
    return template->state == TEMPLATE_OVER;
}

static void time_out(struct template_process *template)
{
    char text[DURATION_TEXT_SIZE];
    char *reason = memory_format("%s was not ready to be forked within start_timeout (%s)",
                                 executable(template),
                                 duration_format(template->target->service->start_timeout, text));
    template_fail(template, reason);
    template_kill(template);
    free(reason);
}

static int64_t review(struct template_process *template, int64_t now)
{
    const struct target *target = template->target;
    template->idle_since = target->activations > 0 ? NEVER : MIN(template->idle_since, now);
    int64_t idle = clock_after(template->idle_since, target->service->template_idle_timeout);
    if (now >= idle)
        template_dismiss(template, "template_idle_timeout", now);
    if (now >= template->due)
        time_out(template);
    return in_use(template) ? MIN(idle, template->due) : template->due;
}

int64_t templates_review(struct templates *all, int64_t now)
{
    int64_t next = NEVER;
    for (struct template_process *template = LIST_FIRST(all), *rest; template; template = rest) {
        rest = LIST_NEXT(template, in_all);
        int64_t again = review(template, now);
        next = MIN(next, again);
        if (template->state == TEMPLATE_OVER && template->holders == 0) {
            LIST_REMOVE(template, in_all);
            free(template->next_cell);
            free(template->failure);
            free(template->stamp);
            free(template);
        }
    }
    return next;
}
