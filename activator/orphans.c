#include "activator/orphans.h"

#include "common/clock.h"
#include "common/log.h"

#include <signal.h>
#include <sys/param.h>

#define LINGER_WARNING_MS 5000
#define LINGER_LONGEST_GAP_MS 1000

/* A search reads all of /proc, so it is made at most once in a review, and only if it is needed. */
struct finding {
    bool made, no_orphans;
};

/* Nothing shows whose orphan a process is. So orphans get the rest of a grace only if no other
 * worker or template is waiting for its own to be killed. */
static bool all_in_grace(const struct orphans_search *search)
{
    const struct activation *activation;
    TAILQ_FOREACH (activation, search->activations, in_table)
        if (activation->state == ACTIVATION_REAPED && !activation->in_grace)
            return false;
    const struct template_process *template;
    LIST_FOREACH (template, search->templates, in_all)
        if (template->state == TEMPLATE_REAPED)
            return false;
    return true;
}

static bool no_orphans(const struct orphans_search *search, struct finding *finding)
{
    if (!finding->made)
        finding->no_orphans =
            containment_signal_orphans(search->containment, all_in_grace(search) ? 0 : SIGKILL,
                                       search->is_known, search->context);
    finding->made = true;
    return finding->no_orphans;
}

/* The last descendant's SIGCHLD usually prompts the next look. But a cgroup may become empty a
 * moment after that signal, so a timer looks too, at growing intervals. */
static int64_t next_look(int64_t reaped_at, int64_t now)
{
    return now + MIN((now - reaped_at) / 2 + 1, LINGER_LONGEST_GAP_MS);
}

static int64_t linger(struct activation *activation, int64_t now)
{
    if (now - activation->reaped_at >= LINGER_WARNING_MS && !activation->lingering &&
        !activation->in_grace) {
        log_warning("%s: worker %d left processes that will not die; its instances wait for them",
                    activation->target->address.type, activation->process.child.pid);
        activation->lingering = true;
    }
    return next_look(activation->reaped_at, now);
}

int64_t orphans_clear(const struct orphans_search *search, int64_t now)
{
    struct finding finding = {0};
    int64_t next = NEVER;
    struct activation *activation;
    TAILQ_FOREACH (activation, search->activations, in_table) {
        if (activation->state != ACTIVATION_REAPED ||
            (no_orphans(search, &finding) && activation_finish(activation, now)))
            continue;
        int64_t again = linger(activation, now);
        next = MIN(next, again);
    }
    struct template_process *template;
    LIST_FOREACH (template, search->templates, in_all)
        if (template->state == TEMPLATE_REAPED &&
            !(no_orphans(search, &finding) && template_finish(template)))
            next = MIN(next, next_look(template->reaped_at, now));
    return next;
}
