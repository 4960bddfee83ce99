#include "host/engine/dead_owners.h"

#include "common/log.h"
#include "common/memory.h"
#include "common/pid_name.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define FIRST_DELAY_MS 10
#define LONGEST_DELAY_MS 1000

/* An owner's process is "SPACE HOST WORKER". SPACE is the boot and the pid namespace, within which
 * a pid and its start time, "PID.TICKS", name one process for ever. */
struct dead_owners {
    char *space;
    char *self;
    struct timer *again;
    int64_t delay, waited;
};

char *dead_owners_describe(const struct host *host, pid_t pid)
{
    char *worker = pid_name_of(pid);
    char *text =
        memory_format("%s%s %s", host->dead_owners->space, host->dead_owners->self, worker);
    free(worker);
    return text;
}

char *dead_owners_describe_host(const struct host *host)
{
    return memory_format("%s%s", host->dead_owners->space, host->dead_owners->self);
}

enum dead_owners_verdict dead_owners_judge(const struct host *host, const char *process)
{
    size_t space = strlen(host->dead_owners->space);
    if (!process || strncmp(process, host->dead_owners->space, space) != 0)
        return DEAD_OWNERS_UNKNOWN;
    process += space;
    return pid_name_is_gone(&process) ? DEAD_OWNERS_GONE : DEAD_OWNERS_ALIVE;
}

static void drop(struct host *host, const char *owner)
{
    struct store_op *op = store_op_new(STORE_DROP_OWNER);
    (void)snprintf(op->drop_owner.owner, ID_SIZE, "%s", owner);
    op->drop_owner.reason = memory_string("the daemon ended while it was running");
    store_client_submit(host, op, NULL, NULL);
}

/* Drops the owner if it is proved dead. Returns true if it should be examined again later. */
static bool examine(struct host *host, const char *owner, const char *process)
{
    const struct dead_owners *dead_owners = host->dead_owners;
    size_t space = strlen(dead_owners->space), self = strlen(dead_owners->self);
    if (!process || strncmp(process, dead_owners->space, space) != 0)
        return false;
    process += space;
    if (strncmp(process, dead_owners->self, self) == 0 && process[self] == ' ')
        return false;
    bool host_gone = pid_name_is_gone(&process);
    if (!host_gone || !pid_name_is_gone(&process))
        return true;
    drop(host, owner);
    return false;
}

static void on_owners(struct store_op *op, void *context)
{
    struct host *host = context;
    struct dead_owners *dead_owners = host->dead_owners;
    bool again = op->error.code != ERROR_NONE;
    const char *owner;
    json_t *process;
    json_object_foreach (op->owners.owners, owner, process)
        again |= examine(host, owner, json_string_value(process));
    if (!again || dead_owners->waited > host->config->lease)
        return;
    timer_set(dead_owners->again, dead_owners->delay);
    dead_owners->waited += dead_owners->delay;
    dead_owners->delay = MIN(dead_owners->delay * 2, LONGEST_DELAY_MS);
}

static void look(void *context)
{
    store_client_submit(context, store_op_new(STORE_OWNERS), on_owners, context);
}

void dead_owners_open(struct host *host)
{
    struct dead_owners *dead_owners = host->dead_owners = memory_zeroed(sizeof(*dead_owners));
    dead_owners->space = pid_name_space();
    if (!dead_owners->space) {
        log_warning("cannot read /proc, so after a crash this machine's locks have to expire");
        char unique[ID_SIZE];
        id_random(unique);
        dead_owners->space = memory_format("%s/0 ", unique);
    }
    dead_owners->self = pid_name_of(getpid());
    dead_owners->again = timer_new(host, look, host);
    dead_owners->delay = FIRST_DELAY_MS;
    /* The first look comes after the survivors have been adopted, so that it passes over them. */
    timer_set(dead_owners->again, 0);
}

void dead_owners_close(struct host *host)
{
    timer_free(host->dead_owners->again);
    free(host->dead_owners->space);
    free(host->dead_owners->self);
    free(host->dead_owners);
}
