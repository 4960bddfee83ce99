#include "host/commands/check.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/commands/check_report.h"
#include "host/commands/saved_history.h"
#include "host/net/connection.h"

#include <stdlib.h>
#include <string.h>

#define MOST_CHECKS 8
#define PAGE_INSTANCES 32
#define DEFAULT_PATIENCE_MS 30000
#define PROGRESS_MS 200

struct check {
    struct host *host;
    struct call *call; /* NULL once it has been answered */
    char *type;
    bool own_worker;
    int64_t patience, told_at;
    struct check_worker *worker;
    struct check_report report;

    /* The instances that have been read and not yet replayed, which all have one address. */
    struct store_loaded *page;
    size_t page_count, taken;
    struct address address;
    int64_t age;
    struct store_cursor next;
    bool reading, more;
    LIST_ENTRY(check) in_all;
};

struct checks {
    LIST_HEAD(, check) all;
    int count;
};

static void drop_page(struct check *check)
{
    for (size_t i = 0; i < check->page_count; i++)
        instance_clear(&check->page[i].instance);
    free(check->page);
    check->page = NULL;
    check->page_count = check->taken = 0;
    address_clear(&check->address);
}

static void dismiss_worker(struct check *check)
{
    if (check->worker)
        check_worker_dismiss(check->worker);
    check->worker = NULL;
}

static void release(struct check *check)
{
    LIST_REMOVE(check, in_all);
    check->host->checks->count--;
    drop_page(check);
    check_report_clear(&check->report);
    free(check->type);
    free(check);
}

static struct call *end(struct check *check)
{
    struct call *call = check->call;
    check->call = NULL;
    dismiss_worker(check);
    return call;
}

static void on_abandoned(struct call *call)
{
    call_drop(end(call->holder));
}

static void conclude(struct check *check, const char *problem)
{
    json_t *document = check_report_json(&check->report, check->type, problem);
    call_reply_document(end(check), document);
}

static void start_worker(struct check *check, const struct address *address,
                         const struct config_service *service)
{
    struct check_worker_setup setup = {.address = address,
                                       .service = service,
                                       .starter = check->own_worker ? check->call->caller->pid : 0,
                                       .patience = check->patience,
                                       .handlers = &check_report_handlers,
                                       .context = &check->report};
    dismiss_worker(check);
    check->worker = check_worker_start(check->host, &setup);
    if (!check->own_worker)
        return;
    json_t *args = json_array();
    for (size_t i = 0; i < service->args.count; i++)
        json_array_append_new(args, text_json(service->args.items[i]));
    call_more(check->call,
              json_pack("{s:b,s:s,s:o,s:o,s:o,s:s,s:o*}", "more", true, "worker",
                        check_worker_secret(check->worker), "address", address_json(address),
                        "root", text_json(service->site_root), "args", args, "machine",
                        check->host->config->machine, "shell",
                        service->shell ? text_json(service->shell) : NULL),
              NULL);
}

/* The configured program is started even if no instance needs it, to show that it can start. */
static bool begin(struct check *check, const char *type)
{
    struct error error;
    const struct config_service *service = service_find(check->host, type, &error);
    if (!service) {
        call_fail(end(check), &error);
        return false;
    }
    check->type = memory_string(type);
    struct address address = service_address(service);
    start_worker(check, &address, service);
    address_clear(&address);
    return true;
}

static void on_read(struct store_op *op, void *context)
{
    struct check *check = context;
    struct store_peek *peek = &op->peek;
    check->reading = false;
    if (!check->call)
        return;
    if (op->error.code != ERROR_NONE) {
        call_fail(end(check), &op->error);
        return;
    }
    if (peek->id && !begin(check, peek->address.type))
        return;
    drop_page(check);
    check->page = peek->instances;
    check->page_count = peek->instance_count;
    peek->instances = NULL;
    peek->instance_count = 0;
    check->address = peek->address;
    peek->address = (struct address){0};
    check->next = peek->next;
    check->more = peek->next.address != 0;
}

static void read_page(struct check *check, const char *id)
{
    struct store_op *op = store_op_new(STORE_PEEK);
    op->peek.id = memory_string(id);
    op->peek.type = memory_string(check->type);
    op->peek.after = check->next;
    op->peek.limit = PAGE_INSTANCES;
    check->reading = true;
    store_client_share(op, check, id);
    store_client_submit(check->host, op, on_read, check);
}

/* Replays or reports the page's next instance. Returns false if that has to wait for the worker. */
static bool take_next(struct check *check)
{
    struct instance *instance = &check->page[check->taken].instance;
    const struct config *config = check->host->config;
    const struct config_service *service = config_service(config, check->type);
    bool stored = check->address.type != NULL, resolves = true;
    struct error error;
    if (stored && !check->own_worker &&
        !address_equal(&check->address, check_worker_address(check->worker))) {
        const struct config_service *former = config_resolve(config, &check->address, &error);
        resolves = former != NULL;
        if (resolves && !check_worker_idle(check->worker))
            return false;
        if (resolves)
            start_worker(check, &check->address, former);
    }
    if (resolves && !check_worker_has_room(check->worker))
        return false;
    if (stored && !(service && address_equal(&check->address, &service->address)))
        check_report_elsewhere(&check->report, &check->address);
    if (resolves)
        check_worker_replay(check->worker, instance, check->age);
    else
        check_report_handlers.judged(&check->report, instance->id, CHECK_FAILED, error.message,
                                     NULL);
    check->taken++;
    return true;
}

static void tell_progress(struct check *check)
{
    if (clock_monotonic() - check->told_at < PROGRESS_MS)
        return;
    check->told_at = clock_monotonic();
    call_more(check->call,
              json_pack("{s:b,s:I}", "more", true, "checked", (json_int_t)check->report.checked),
              NULL);
}

static void review(struct check *check)
{
    const struct host *host = check->host;
    if (host->stopping || host->restarting || host->handing_over) {
        call_refuse(end(check), ERROR_UNAVAILABLE,
                    "the daemon is stopping or restarting, so the check was not finished");
        return;
    }
    if (!check->worker)
        return;
    if (check_worker_problem(check->worker)) {
        conclude(check, check_worker_problem(check->worker));
        return;
    }
    while (check->taken < check->page_count && take_next(check))
        continue;
    tell_progress(check);
    if (check->reading || check->taken < check->page_count)
        return;
    if (check->more)
        read_page(check, NULL);
    else if (check_worker_idle(check->worker))
        conclude(check, NULL);
}

void checks_review(struct host *host)
{
    for (struct check *check = LIST_FIRST(&host->checks->all), *next; check; check = next) {
        next = LIST_NEXT(check, in_all);
        if (check->call)
            review(check);
        if (!check->call && !check->reading)
            release(check);
    }
}

static void begin_saved(struct check *check, const char *type, const struct blob *text)
{
    struct saved_history saved;
    struct error error;
    if (!saved_history_read(text, &saved, &error)) {
        call_fail(end(check), &error);
        return;
    }
    APPEND(check->page, check->page_count)->instance = saved.instance;
    check->age = store_client_now(check->host) - saved.at;
    begin(check, type ? type : saved.type);
    free(saved.type);
}

void check_request(struct call *call, const struct frame *request)
{
    struct checks *checks = call->host->checks;
    const char *type = NULL, *id = NULL;
    bool own_worker = false, saved = blob_size(request->payload) > 0;
    int64_t patience = DEFAULT_PATIENCE_MS;
    struct error error;
    if (!field_name(request->header, "type", &type, &error) ||
        !field_name(request->header, "instance", &id, &error) ||
        !field_flag(request->header, "own_worker", &own_worker, &error) ||
        !field_integer(request->header, "timeout", 1, INT64_MAX, &patience, &error)) {
        call_fail(call, &error);
        return;
    }
    if (!id == !(type || saved)) {
        call_refuse(call, ERROR_INVALID, "check takes a type, an instance or a saved history");
        return;
    }
    if (own_worker && (!connection_of(call) || call->caller->pid <= 0)) {
        call_refuse(call, ERROR_INVALID,
                    "a check's own worker must be started on the daemon's machine and in its "
                    "process namespace");
        return;
    }
    if (checks->count >= MOST_CHECKS) {
        call_refuse(call, ERROR_LIMIT, "too many checks are under way; wait for one to end");
        return;
    }
    struct check *check = memory_zeroed(sizeof(*check));
    *check = (struct check){.host = call->host,
                            .call = call,
                            .own_worker = own_worker,
                            .patience = patience,
                            .told_at = clock_monotonic()};
    LIST_INSERT_HEAD(&checks->all, check, in_all);
    checks->count++;
    call->holder = check;
    call->abandoned = on_abandoned;
    if (id)
        read_page(check, id);
    else if (saved)
        begin_saved(check, type, request->payload);
    else
        check->more = begin(check, type);
}

void checks_open(struct host *host)
{
    host->checks = memory_zeroed(sizeof(*host->checks));
}

/* Every call has been abandoned by now, and the store has answered. */
void checks_close(struct host *host)
{
    checks_review(host);
    free(host->checks);
}
