#include "tests/unit/host/fixture.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/base/budget.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/commands/recycle.h"
#include "host/commands/run_ops.h"
#include "host/commands/start_send.h"
#include "host/engine/dead_owners.h"
#include "host/engine/handover.h"
#include "host/engine/lease.h"
#include "host/engine/poll.h"
#include "host/engine/run.h"
#include "host/engine/run_grant.h"
#include "host/engine/run_mail.h"
#include "host/engine/worker_fairness.h"
#include "host/net/activator_link.h"
#include "host/net/channel.h"
#include "host/net/connection.h"
#include "tests/unit/host/fake_time.h"

#include <event2/event.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

FAKE(activator_link_send);
FAKE(connection_channel);
FAKE(connection_held_back_at);
FAKE(connection_set_worker);
FAKE(channel_send);
FAKE(channel_finish);
FAKE(channel_hung_up);

/* A worker's process. Its address also stands in for its connection and its channel. */
struct process {
    char secret[ID_SIZE];
    bool retired, killed, reaped;
};

/* What a worker knows of an instance's latest run. */
struct held {
    struct process *process; /* NULL once the run is over */
    char token[RUN_TOKEN_SIZE];
    json_int_t try; /* the handle of its running step, or 0 */
    bool told_to_unload;
};

static struct host host;
static struct caller *caller;
static char folder[] = "/tmp/rouse-engine-XXXXXX";
static struct process processes[16];
static int process_count;
static struct held held['z' + 1];

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool says(const json_t *object, const char *key, const char *text)
{
    return strcmp(text_at(object, key), text) == 0;
}

static struct held *run_of(char id)
{
    return &held[(unsigned char)id];
}

static struct process *process_of(int worker)
{
    cr_assert_lt(worker, process_count, "worker %d was never asked for", worker);
    return &processes[worker];
}

void fake_activator_link_send(struct host *sender, const char *op, json_t *fields)
{
    (void)sender;
    if (strcmp(op, "activate") == 0) {
        cr_assert_lt(process_count, (int)COUNT_OF(processes));
        memcpy(processes[process_count++].secret, text_at(fields, "worker"), ID_SIZE);
    }
    for (int i = 0; i < process_count; i++)
        if (says(fields, "worker", processes[i].secret)) {
            processes[i].retired |= strcmp(op, "retire") == 0;
            processes[i].killed |= strcmp(op, "kill") == 0;
        }
    json_decref(fields);
}

void fake_channel_send(struct channel *channel, json_t *header, struct blob *payload)
{
    (void)payload;
    struct process *process = (struct process *)channel;
    if (says(header, "push", "ping"))
        worker_answered_ping(worker_by_secret(&host, process->secret));
    if (says(header, "push", "run")) {
        struct held *run = run_of(text_at(header, "instance")[0]);
        cr_assert_null(run->process, "an instance was loaded twice at once");
        *run = (struct held){.process = process};
        (void)snprintf(run->token, sizeof(run->token), "%s", text_at(header, "token"));
    }
    for (size_t i = 0; says(header, "push", "unload") && i < COUNT_OF(held); i++)
        held[i].told_to_unload |= says(header, "token", held[i].token);
    json_decref(header);
}

struct channel *fake_connection_channel(const struct connection *connection)
{
    return (struct channel *)connection;
}

int64_t fake_connection_held_back_at(const struct connection *connection)
{
    (void)connection;
    return 0;
}

void fake_connection_set_worker(struct connection *connection, struct worker *worker)
{
    (void)connection, (void)worker;
}

void fake_channel_finish(struct channel *channel)
{
    (void)channel;
}

bool fake_channel_hung_up(const struct channel *channel)
{
    (void)channel;
    return false;
}

static void settle(void)
{
    for (;;) {
        while (runs_settle(&host) || pools_settle(&host) || budget_settle(&host))
            continue;
        store_client_flush(&host);
        if (!store_client_busy(&host))
            return;
        event_base_loop(host.base, EVLOOP_ONCE);
    }
}

void advance(int64_t duration)
{
    int64_t until = clock_monotonic() + duration;
    while (fake_time_fire_next(until))
        settle();
}

static void on_reply(struct call *call, json_t *header, struct blob *payload)
{
    (void)payload;
    struct held *run = call->asker;
    cr_assert(says(header, "error", "") || says(header, "error", "timeout"), "refused: %s",
              text_at(header, "message"));
    if (says(header, "do", "try"))
        run->try = json_integer_value(json_object_get(header, "handle"));
    json_decref(header);
}

static void on_call_ended(struct call *call)
{
    (void)call;
}

/* Gives a request to its handler. Takes `header`. `run` is NULL for an operator's command. */
static void request(void (*handle)(struct call *call, const struct frame *request),
                    struct held *run, json_t *header)
{
    static const struct call_route route = {.reply = on_reply, .ended = on_call_ended};
    struct call *call = call_new(&host, caller, &route, run);
    call->has_id = true;
    struct frame frame = {.header = header};
    handle(call, &frame);
    frame_clear(&frame);
}

void start(const char *type, const char *ids)
{
    for (const char *id = ids; *id; id++)
        request(start_request, NULL, json_pack("{s:s,s:s#}", "type", type, "instance", id, 1));
    settle();
}

void send_to(char id, const char *name)
{
    request(send_request, NULL, json_pack("{s:s#,s:s}", "instance", &id, 1, "name", name));
    settle();
}

void recycle(const char *type)
{
    request(recycle_request, NULL, json_pack("{s:s}", "type", type));
    settle();
}

static void review_all(void)
{
    runs_review(&host);
    pools_review(&host);
    settle();
}

void drain(void)
{
    host.draining = true;
    review_all();
}

void stop(void)
{
    host.stopping = true;
    review_all();
}

void hint_falsely(const char *type)
{
    works_notice(&host,
                 &(struct store_notice){.address = config_service(host.config, type)->address,
                                        .due = store_client_now(&host)});
    settle();
}

void boot_with(int worker, const char *types)
{
    json_t *offered = types ? json_loads(types, 0, NULL) : NULL;
    struct process *process = process_of(worker);
    struct worker *known = worker_by_secret(&host, process->secret);
    worker_started(known, getpid());
    worker_connected(known, (struct connection *)process);
    worker_registered(known, call_new(&host, caller, NULL, NULL), (struct worker_terms){0}, false,
                      offered);
    json_decref(offered);
    settle();
}

void boot(int worker)
{
    boot_with(worker, NULL);
}

void reap(int worker)
{
    struct process *process = process_of(worker);
    process->reaped = true;
    for (size_t i = 0; i < COUNT_OF(held); i++)
        if (held[i].process == process)
            held[i].process = NULL;
    worker_exited(worker_by_secret(&host, process->secret), "it exited", false);
    settle();
}

void say_crowded(void)
{
    worker_fairness_notice(&host);
    settle();
}

static void operate(char id, json_t *header)
{
    struct held *run = run_of(id);
    cr_assert_not_null(run->process, "%c is not loaded", id);
    json_object_set_new(header, "token", json_string(run->token));
    request(run_ops_request, run, header);
    settle();
}

void begin_step(char id)
{
    operate(id, json_pack("{s:s,s:s}", "op", "step", "name", "work"));
}

void end_step(char id)
{
    json_int_t handle = run_of(id)->try;
    run_of(id)->try = 0;
    operate(id, json_pack("{s:s,s:I,s:i}", "op", "end", "handle", handle, "status", 0));
}

void step(char id)
{
    begin_step(id);
    if (run_of(id)->try)
        end_step(id);
}

void receive(char id, const char *name, int64_t timeout)
{
    operate(id, json_pack("{s:s,s:s,s:o*}", "op", "receive", "name", name, "timeout",
                          timeout == NEVER ? NULL : json_integer(timeout)));
}

void sleep_for(char id, int64_t duration)
{
    operate(id, json_pack("{s:s,s:I}", "op", "sleep", "duration", (json_int_t)duration));
}

void finish(char id)
{
    operate(id, json_pack("{s:s,s:i}", "op", "finish", "status", 0));
    run_of(id)->process = NULL;
}

void end_run(char id)
{
    cr_assert(told_to_unload(id), "%c was not told to unload", id);
    run_of(id)->process = NULL;
    run_ended(run_by_token(&host, run_of(id)->token));
    settle();
}

int workers_asked_for(void)
{
    return process_count;
}

bool retired(int worker)
{
    return process_of(worker)->retired;
}

bool killed(int worker)
{
    return process_of(worker)->killed;
}

const char *runs_in(int worker)
{
    static char ids[COUNT_OF(held)];
    const struct process *process = process_of(worker);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(held); i++)
        if (held[i].process == process)
            ids[count++] = (char)i;
    ids[count] = '\0';
    return ids;
}

bool told_to_unload(char id)
{
    cr_assert(run_of(id)->token[0], "%c was never loaded", id);
    return run_of(id)->told_to_unload;
}

static void on_shown(struct store_op *op, void *context)
{
    cr_assert_eq(json_unpack(op->show.description, "{s:i}", "attempts", (int *)context), 0);
}

int attempts_of(char id)
{
    int attempts = -1;
    struct store_op *op = store_op_new(STORE_SHOW);
    op->show.id = memory_format("%c", id);
    store_client_submit(&host, op, on_shown, &attempts);
    settle();
    return attempts;
}

static void on_committed(struct host *self, const struct store_op *op)
{
    for (size_t i = 0; i < op->notice_count; i++) {
        works_notice(self, &op->notices[i]);
        run_mail_notice(self, &op->notices[i]);
    }
}

static void on_detected(struct host *self, const struct store_detect *detect)
{
    (void)self, (void)detect;
}

static void on_tick(struct host *self)
{
    (void)self;
}

static void write_file(const char *path, const char *text, mode_t mode)
{
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0 && chmod(path, mode) == 0);
}

void fixture_open(const char *services)
{
    static const struct store_client_handlers of_store = {.committed = on_committed,
                                                          .recovered = poll_now};
    static const struct poll_handlers of_poll = {.detected = on_detected, .tick = on_tick};
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    /* The poll and the lease are slow, so that neither makes up for a timer that was not set. */
    char *text = memory_format("store = \"rouse.db\"; run_dir = \".\"; machine = \"here\";\n"
                               "detection_period = \"1h\"; lease = \"4h\"; services = (%s);\n",
                               services);
    write_file("rouse.conf", text, 0600);
    free(text);
    write_file("program", "#!/bin/sh\n", 0700);
    host = (struct host){.config = config_load("rouse.conf", stderr),
                         .activator = getpid(),
                         .base = event_base_new()};
    cr_assert_not_null(host.config);
    caller = access_of_token(host.config);
    caller->pid = getpid();
    struct error error;
    cr_assert(store_client_open(&host, fake_time_wall, &of_store, &error), "%s", error.message);
    budget_open(&host);
    services_open(&host);
    pools_open(&host);
    workers_open(&host);
    worker_fairness_open(&host);
    runs_open(&host);
    run_grants_open(&host);
    handover_open(&host);
    lease_open(&host);
    dead_owners_open(&host);
    poll_open(&host, &of_poll);
    settle();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void fixture_close(void)
{
    stop();
    for (int i = 0; i < process_count; i++)
        if (!processes[i].reaped)
            reap(i);
    poll_close(&host);
    dead_owners_close(&host);
    lease_close(&host);
    handover_close(&host);
    run_grants_close(&host);
    runs_close(&host);
    worker_fairness_close(&host);
    workers_close(&host);
    pools_close(&host);
    services_close(&host);
    store_client_close(&host);
    budget_close(&host);
    event_base_free(host.base);
    config_free(host.config);
    access_unref(caller);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
