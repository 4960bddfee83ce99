#include "activator/orphans.h"

#include "common/clock.h"
#include "common/log.h"

#include <sys/param.h>
#include <unistd.h>

#define LINGER_WARNING_MS 5000
#define LINGER_LONGEST_GAP_MS 1000

struct search {
    const struct worker_table *table;
    struct other_children others;
    bool made, no_orphans;
};

/* A worker that is being forked is in its template's session until it has been given its secret. */
static bool is_family(pid_t child, void *context)
{
    const struct search *search = context;
    return worker_table_knows(search->table, search->others, child) ||
           templates_find(&search->table->templates, getsid(child));
}

static bool no_orphans(struct search *search)
{
    if (!search->made)
        search->no_orphans =
            containment_kill_orphans(search->table->setup->containment, is_family, search);
    search->made = true;
    return search->no_orphans;
}

/* The last descendant's SIGCHLD usually comes first, but a cgroup may empty a moment after it. */
static int64_t next_look(int64_t reaped_at, int64_t now)
{
    return now + MIN((now - reaped_at) / 2 + 1, LINGER_LONGEST_GAP_MS);
}

static int64_t linger(struct activation *activation, int64_t now)
{
    if (now - activation->reaped_at >= LINGER_WARNING_MS && !activation->lingering) {
        log_warning("%s: worker %d left processes that will not die; its instances wait for them",
                    activation->target->address.type, activation->process.child.pid);
        activation->lingering = true;
    }
    return next_look(activation->reaped_at, now);
}

int64_t orphans_clear(struct worker_table *table, struct other_children others, int64_t now)
{
    struct search search = {.table = table, .others = others};
    int64_t next = NEVER;
    struct activation *activation;
    TAILQ_FOREACH (activation, &table->activations, in_table) {
        if (activation->state != ACTIVATION_REAPED ||
            (no_orphans(&search) && activation_finish(activation, now)))
            continue;
        int64_t again = linger(activation, now);
        next = MIN(next, again);
    }
    struct template_process *template;
    LIST_FOREACH (template, &table->templates, in_all)
        if (template->state == TEMPLATE_REAPED &&
            !(no_orphans(&search) && template_finish(template)))
            next = MIN(next, next_look(template->reaped_at, now));
    return next;
}
