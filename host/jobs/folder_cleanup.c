#include "host/jobs/folder_cleanup.h"

#include "common/memory.h"
#include "host/base/store_client.h"
#include "host/net/activator_link.h"

#include <stdlib.h>

struct folder_cleanup {
    bool listing;
    json_t *asked; /* names sent to the activator; one that fails stays, so it is not sent again */
};

static void on_listed(struct store_op *op, void *context)
{
    struct host *host = context;
    host->folder_cleanup->listing = false;
    const char *name;
    json_t *type;
    json_object_foreach (op->folders.folders, name, type) {
        if (!json_object_get(host->folder_cleanup->asked, name))
            activator_link_send(host, "remove_folder",
                                json_pack("{s:O,s:s}", "type", type, "name", name));
        json_object_set_new(host->folder_cleanup->asked, name, json_true());
    }
}

void folder_cleanup_now(struct host *host)
{
    if (host->folder_cleanup->listing || host->stopping)
        return;
    host->folder_cleanup->listing = true;
    store_client_submit(host, store_op_new(STORE_FOLDERS), on_listed, host);
}

static void on_forgotten(struct store_op *op, void *context)
{
    struct host *host = context;
    json_object_del(host->folder_cleanup->asked, op->forget_folder.name);
    if (op->error.code == ERROR_NONE)
        folder_cleanup_now(host);
}

void folder_cleanup_removed(struct host *host, const char *name)
{
    struct store_op *op = store_op_new(STORE_FORGET_FOLDER);
    op->forget_folder.name = memory_string(name);
    store_client_submit(host, op, on_forgotten, host);
}

void folder_cleanup_open(struct host *host)
{
    host->folder_cleanup = memory_zeroed(sizeof(*host->folder_cleanup));
    host->folder_cleanup->asked = json_object();
}

void folder_cleanup_close(struct host *host)
{
    json_decref(host->folder_cleanup->asked);
    free(host->folder_cleanup);
}
