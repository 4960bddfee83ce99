#include "host/jobs/folder_cleanup.h"

#include "common/memory.h"
#include "host/base/store_client.h"
#include "host/net/activator_link.h"

#include <stdlib.h>

struct sweep {
    bool listing;
    json_t *asked; /* by name; one that cannot be removed stays here, and is not asked for again */
};

static void on_listed(struct store_op *op, void *context)
{
    struct host *host = context;
    host->sweep->listing = false;
    const char *name;
    json_t *type;
    json_object_foreach (op->folders.folders, name, type) {
        if (!json_object_get(host->sweep->asked, name))
            link_send(host, "remove_folder", json_pack("{s:O,s:s}", "type", type, "name", name));
        json_object_set_new(host->sweep->asked, name, json_true());
    }
}

void sweep_now(struct host *host)
{
    if (host->sweep->listing || host->stopping)
        return;
    host->sweep->listing = true;
    storage_submit(host, store_op_new(STORE_FOLDERS), on_listed, host);
}

static void on_forgotten(struct store_op *op, void *context)
{
    struct host *host = context;
    json_object_del(host->sweep->asked, op->forget_folder.name);
    if (op->error.code == ERROR_NONE)
        sweep_now(host);
}

void sweep_removed(struct host *host, const char *name)
{
    struct store_op *op = store_op_new(STORE_FORGET_FOLDER);
    op->forget_folder.name = memory_string(name);
    storage_submit(host, op, on_forgotten, host);
}

void sweep_open(struct host *host)
{
    host->sweep = memory_zeroed(sizeof(*host->sweep));
    host->sweep->asked = json_object();
}

void sweep_close(struct host *host)
{
    json_decref(host->sweep->asked);
    free(host->sweep);
}
