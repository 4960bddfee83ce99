#include "host/commands/backup.h"

#include "common/field.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/store/snapshot.h"

#include <event2/event.h>
#include <inttypes.h>
#include <stdlib.h>

#define PIECE_BYTES ((size_t)1 << 20)

/* Only one backup is made at a time, since each takes as much disk space as the store. */
struct backup {
    struct call *call; /* the first request, which stays open; NULL when there is none */
    struct snapshot *snapshot;
    struct event *copied; /* NULL once the copy has been made */
    int64_t size;
};

/* Frees the backup's copy, and returns its call for the caller to end. */
static struct call *release(struct backup *backup)
{
    struct call *call = backup->call;
    if (backup->copied)
        event_free(backup->copied);
    snapshot_free(backup->snapshot);
    *backup = (struct backup){0};
    return call;
}

static void on_abandoned(struct call *call)
{
    call_drop(release(call->host->backup));
}

static void on_copied(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct backup *backup = host->backup;
    event_free(backup->copied);
    backup->copied = NULL;
    struct error error;
    if (!snapshot_finish(backup->snapshot, &backup->size, &error)) {
        call_fail(release(backup), &error);
        return;
    }
    log_info("backing up %" PRId64 " bytes for %s", backup->size,
             access_name(backup->call->caller));
    call_more(backup->call,
              json_pack("{sb sI so}", "more", true, "bytes", (json_int_t)backup->size, "store",
                        text_json(host->config->store)),
              NULL);
}

static void begin(struct call *call)
{
    struct host *host = call->host;
    struct backup *backup = host->backup;
    struct error error;
    if (backup->call) {
        call_refuse(call, ERROR_CONFLICT, "another backup is under way");
        return;
    }
    backup->snapshot = snapshot_begin(host->config->store, &error);
    if (!backup->snapshot) {
        call_fail(call, &error);
        return;
    }
    backup->call = call;
    call->abandoned = on_abandoned;
    backup->copied = event_new(host->base, snapshot_fd(backup->snapshot), EV_READ, on_copied, host);
    event_add(backup->copied, NULL);
}

static void hand_out(struct call *call, int64_t offset)
{
    struct backup *backup = call->host->backup;
    if (!backup->call || backup->copied || backup->call->asker != call->asker) {
        call_refuse(call, ERROR_CONFLICT, "this connection has no backup that is ready");
        return;
    }
    struct blob *piece;
    struct error error;
    if (!snapshot_read(backup->snapshot, offset, PIECE_BYTES, &piece, &error)) {
        call_fail(call, &error);
        return;
    }
    call_reply(call, NULL, piece);
    if (offset >= backup->size - (int64_t)blob_size(piece))
        call_reply(release(backup), NULL, NULL);
    blob_unref(piece);
}

void backup_request(struct call *call, const struct frame *request)
{
    int64_t offset = -1;
    struct error error;
    if (!field_integer(request->header, "offset", 0, INT64_MAX, &offset, &error))
        call_fail(call, &error);
    else if (offset < 0)
        begin(call);
    else
        hand_out(call, offset);
}

bool backup_under_way(const struct host *host)
{
    return host->backup->call != NULL;
}

void backup_open(struct host *host)
{
    host->backup = memory_zeroed(sizeof(*host->backup));
}

void backup_close(struct host *host)
{
    if (host->backup->call)
        call_drop(release(host->backup));
    free(host->backup);
}
