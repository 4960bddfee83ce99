#include "host/commands/program_changes.h"

#include "common/log.h"
#include "common/memory.h"
#include "host/base/store_client.h"

#include <stdlib.h>

struct program_changes {
    json_t *found; /* the types of the last review */
    bool asked;    /* that review had a question for the store */
};

struct waiter {
    json_t *found;
    void (*done)(void *context, json_t *types);
    void *context;
};

static void on_peeked(struct store_op *op, void *context)
{
    json_t *found = context;
    if (op->error.code == ERROR_NONE && (op->peek.instance_count > 0 || op->needs > 0)) {
        log_warning("%s: its program has changed under unfinished instances; see `rouse check`",
                    op->peek.type);
        json_array_append_new(found, json_string(op->peek.type));
    }
    json_decref(found);
}

void program_changes_review(struct host *host, const struct config *old)
{
    struct program_changes *changes = host->program_changes;
    json_decref(changes->found);
    changes->found = json_array();
    changes->asked = false;
    for (size_t i = 0; i < host->config->service_count; i++) {
        const struct address *address = &host->config->services[i].address;
        const struct config_service *before = config_service(old, address->type);
        if (!before || !before->program_stamp ||
            before->program_stamp == host->config->services[i].program_stamp)
            continue;
        struct store_op *op = store_op_new(STORE_PEEK);
        op->peek.type = memory_string(address->type);
        op->peek.only = address_copy(address);
        op->peek.limit = 1;
        op->room = 1; /* it only matters whether there is one */
        store_client_submit(host, op, on_peeked, json_incref(changes->found));
        changes->asked = true;
    }
}

static void on_caught_up(struct store_op *op, void *context)
{
    (void)op;
    struct waiter *waiter = context;
    waiter->done(waiter->context, waiter->found);
    free(waiter);
}

void program_changes_await(struct host *host, void (*done)(void *context, json_t *types),
                           void *context)
{
    const struct program_changes *changes = host->program_changes;
    if (!changes->asked) {
        done(context, json_array());
        return;
    }
    /* The store answers in order, so any cheap read comes back after the review's own. */
    struct waiter *waiter = memory_zeroed(sizeof(*waiter));
    *waiter = (struct waiter){json_incref(changes->found), done, context};
    store_client_submit(host, store_op_new(STORE_MACHINES), on_caught_up, waiter);
}

void program_changes_open(struct host *host)
{
    host->program_changes = memory_zeroed(sizeof(*host->program_changes));
}

void program_changes_close(struct host *host)
{
    json_decref(host->program_changes->found);
    free(host->program_changes);
}
