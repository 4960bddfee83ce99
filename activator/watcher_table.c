#include "activator/watcher_table.h"

#include "activator/spawn.h"
#include "activator/watcher.h"
#include "common/backoff.h"
#include "common/clock.h"
#include "common/id.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/watch_report.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RESTART_FIRST_MS 100
#define RESTART_LONGEST_MS 30000

struct watcher_process {
    struct watcher_table *table;
    struct config *config; /* a reference, which `service` is in */
    const struct config_service *service;
    pid_t pid; /* 0 while it waits for `start_at` */
    int channel;
    struct event *readable;
    int64_t number, start_at, failures;
    LIST_ENTRY(watcher_process) in_all;
};

static void on_report(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    const struct watcher_process *process = context;
    char *report = memory_resize(NULL, WATCH_REPORT_BYTES);
    ssize_t size = recv(fd, report, WATCH_REPORT_BYTES, MSG_DONTWAIT);
    if (size > 0)
        host_link_send_bytes(process->table->setup->link, "watched",
                             json_pack("{s:s,s:I}", "type", process->service->address.type,
                                       "watcher", (json_int_t)process->number),
                             report, (size_t)size);
    else if (size < 0 && errno == EAGAIN)
        event_add(process->readable, NULL);
    free(report);
}

/* Takes `reason`. */
static void fail(struct watcher_process *process, char *reason)
{
    host_link_send(process->table->setup->link, "unwatched",
                   json_pack("{s:s,s:o}", "type", process->service->address.type, "reason",
                             text_json(reason)));
    free(reason);
    int64_t now = clock_monotonic();
    process->failures = now - process->start_at > RESTART_LONGEST_MS ? 1 : process->failures + 1;
    process->start_at = now + backoff_delay(RESTART_FIRST_MS, RESTART_LONGEST_MS, process->failures,
                                            id_random_number());
}

static void launch(struct watcher_process *process)
{
    const struct setup *setup = process->table->setup;
    int ends[2] = {-1, -1};
    pid_t parent = getpid();
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0)
        watcher_become(process->config, process->service, ends[1], parent);
    if (pid < 0)
        fail(process, memory_format("cannot start a watcher: %m"));
    if (ends[1] >= 0)
        close(ends[1]);
    if (pid < 0) {
        if (ends[0] >= 0)
            close(ends[0]);
        return;
    }
    containment_spare(setup->containment, pid);
    process->pid = pid;
    process->number = ++process->table->started;
    process->channel = ends[0];
    process->readable = event_new(setup->base, ends[0], EV_READ, on_report, process);
    event_add(process->readable, NULL);
}

static void release(struct watcher_process *process)
{
    event_free(process->readable);
    close(process->channel);
    process->pid = 0;
}

static void drop(struct watcher_process *process)
{
    if (process->pid) {
        kill(process->pid, SIGKILL);
        release(process);
    }
    LIST_REMOVE(process, in_all);
    config_free(process->config);
    free(process);
}

/* Moves the process to `config` if it would be started the same way there. */
static bool carry_over(struct watcher_process *process, const struct config *config)
{
    const struct config_service *service = config_service(config, process->service->address.type);
    if (!service || !config_same_watcher(process->service, service) ||
        config->detection_period != process->config->detection_period)
        return false;
    struct config *former = process->config;
    process->config = config_ref(config);
    process->service = service;
    config_free(former);
    return true;
}

void watcher_table_reconfigure(struct watcher_table *table)
{
    const struct config *config = table->setup->config;
    struct map kept = {0};
    for (struct watcher_process *process = LIST_FIRST(&table->all), *next; process;
         process = next) {
        next = LIST_NEXT(process, in_all);
        if (table->on && carry_over(process, config))
            map_put(&kept, process->service->address.type, process);
        else
            drop(process);
    }
    for (size_t i = 0; table->on && i < config->service_count; i++) {
        const struct config_service *service = &config->services[i];
        if (service->paths.count == 0 || map_get(&kept, service->address.type))
            continue;
        struct watcher_process *process = memory_zeroed(sizeof(*process));
        *process = (struct watcher_process){
            .table = table, .config = config_ref(config), .service = service};
        LIST_INSERT_HEAD(&table->all, process, in_all);
    }
    map_clear(&kept, NULL);
}

void watcher_table_start(struct watcher_table *table)
{
    table->on = true;
    watcher_table_reconfigure(table);
}

void watcher_table_stop(struct watcher_table *table)
{
    table->on = false;
    watcher_table_reconfigure(table);
}

void watcher_table_answer(struct watcher_table *table, int64_t number, bool stored)
{
    const char answer = stored ? WATCHER_STORED : WATCHER_NOT_STORED;
    const struct watcher_process *process;
    LIST_FOREACH (process, &table->all, in_all)
        if (process->pid && process->number == number &&
            send(process->channel, &answer, 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1)
            event_add(process->readable, NULL);
}

void watcher_table_reaped(struct watcher_table *table, pid_t pid, int status)
{
    struct watcher_process *process;
    LIST_FOREACH (process, &table->all, in_all) {
        if (process->pid != pid)
            continue;
        release(process);
        char *end = WIFEXITED(status) ? memory_format("failed: %s", strerror(WEXITSTATUS(status)))
                                      : spawn_describe_end(status);
        fail(process, memory_format("the watcher %s", end));
        free(end);
    }
}

int64_t watcher_table_review(struct watcher_table *table, int64_t now)
{
    int64_t next = NEVER;
    struct watcher_process *process;
    LIST_FOREACH (process, &table->all, in_all) {
        if (!process->pid && process->start_at <= now) {
            process->start_at = now;
            launch(process);
        }
        if (!process->pid)
            next = MIN(next, process->start_at);
    }
    return next;
}
