#include "host/jobs/paths.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/watch_report.h"
#include "host/base/budget.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/net/activator_link.h"

#include <stdlib.h>
#include <string.h>

#define SILENT_MS (INT64_C(6) * WATCH_REPORT_PERIOD_MS)

struct taking {
    struct host *host;
    int64_t watcher;
    struct budget_hold hold;
};

static void answer(struct host *host, int64_t watcher, bool stored)
{
    activator_link_send(host, "watch_on",
                        json_pack("{s:I,s:b}", "watcher", (json_int_t)watcher, "stored", stored));
}

static void on_taken(struct store_op *op, void *context)
{
    struct taking *taking = context;
    service_watch(taking->host, op->take_files.address.type)->heard = clock_monotonic();
    answer(taking->host, taking->watcher, op->error.code == ERROR_NONE);
    budget_set(&taking->hold, 0);
    free(taking);
}

/* A blob is followed by a NUL, so no string here runs past its end. */
static bool read_files(const struct blob *report, struct store_take_files *take)
{
    const char *at = blob_data(report), *end = at + blob_size(report);
    for (at += strlen(at) + 1; at < end; at += strlen(at) + 1) {
        const char *mark = at;
        if (strspn(mark, "0123456789abcdef") != WATCH_MARK_SIZE - 1 || mark[WATCH_MARK_SIZE - 1] ||
            take->mark_count == WATCH_REPORT_FILES || end - at <= WATCH_MARK_SIZE)
            return false;
        at += WATCH_MARK_SIZE;
        *APPEND(take->marks, take->mark_count) = memory_string(mark);
        *APPEND(take->paths, take->path_count) = memory_string(at);
    }
    return true;
}

void paths_take_report(struct host *host, const char *type, int64_t watcher,
                       const struct blob *report)
{
    const struct config_service *service = config_service(host->config, type);
    if (!service || host->stopping || host->handing_over)
        return;
    struct store_op *op = store_op_new(STORE_TAKE_FILES);
    bool sound = read_files(report, &op->take_files);
    paths_set_trouble(host, type, sound ? blob_data(report) : "the watcher makes no sense");
    if (!sound || op->take_files.mark_count == 0) {
        answer(host, watcher, sound);
        store_op_free(op);
        return;
    }
    op->take_files.address = service_address(service);
    op->take_files.most_present = LIMIT_WATCHED_FILES;
    struct taking *taking = memory_zeroed(sizeof(*taking));
    *taking = (struct taking){.host = host, .watcher = watcher};
    budget_assign(&taking->hold, budget_of_service(host, type, BUDGET_PASSING));
    budget_set(&taking->hold, blob_size(report));
    store_client_share(op, service_counters(host, type), NULL);
    store_client_submit(host, op, on_taken, taking);
}

void paths_set_trouble(struct host *host, const char *type, const char *trouble)
{
    struct service_watch *watch = service_watch(host, type);
    char *text = *trouble ? text_printable(trouble, strnlen(trouble, LIMIT_REASON_BYTES)) : NULL;
    if (text && (!watch->trouble || strcmp(text, watch->trouble) != 0))
        log_warning("%s: paths: %s", type, text);
    else if (!text && watch->trouble)
        log_info("%s: paths: watching again", type);
    free(watch->trouble);
    *watch = (struct service_watch){.trouble = text, .heard = clock_monotonic()};
}

const char *paths_trouble(const struct host *host, const char *type)
{
    const struct config_service *service = config_service(host->config, type);
    const struct service_watch *watch = &service_record(host, type)->watch;
    if (!service || service->paths.count == 0 || host->stopping)
        return NULL;
    if (watch->heard && clock_monotonic() - watch->heard > SILENT_MS && !store_client_trouble(host))
        return "the watcher has been silent for a minute; its disk may hang";
    return watch->trouble;
}
