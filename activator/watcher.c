#include "activator/watcher.h"

#include "activator/descriptors.h"
#include "activator/identity.h"
#include "activator/watched_folders.h"
#include "common/clock.h"
#include "common/limits.h"
#include "common/syscalls.h"

#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define RETRY_MS 1000
#define STALE_REST 4   /* the least time between scans, as a multiple of the time that one takes */
#define USUAL_REST 100 /* the same, when nothing has called for a scan */

struct watcher {
    int channel;
    struct watched_files files;
    struct watched_folders folders;
    char report[WATCH_REPORT_BYTES];
    size_t size, count; /* the report's bytes and files so far */
    char told[LIMIT_REASON_BYTES];
    int64_t told_at;
    size_t taken; /* since all the files were last named */
};

static const char *trouble_of(const struct watcher *watcher)
{
    return watcher->folders.trouble ?: "";
}

static void put(struct watcher *watcher, const char *text)
{
    memcpy(watcher->report + watcher->size, text, strlen(text) + 1);
    watcher->size += strlen(text) + 1;
}

static void begin_report(struct watcher *watcher)
{
    if (watcher->size > 0)
        return;
    *(char *)mempcpy(watcher->told, trouble_of(watcher),
                     strnlen(trouble_of(watcher), sizeof(watcher->told) - 1)) = '\0';
    put(watcher, watcher->told);
}

/* Returns once the report is stored. The store ignores a file that it has already, so sending one
 * again is safe. */
static void send_report(struct watcher *watcher)
{
    begin_report(watcher);
    for (char answer = 0; answer != WATCHER_STORED;) {
        if (answer)
            poll(NULL, 0, RETRY_MS);
        if (send(watcher->channel, watcher->report, watcher->size, MSG_NOSIGNAL) < 0 ||
            recv(watcher->channel, &answer, 1, 0) != 1)
            _exit(EPIPE);
    }
    watcher->size = watcher->count = 0;
    watcher->told_at = clock_monotonic();
}

/* Returns true if that filled the report, which has then been sent. */
static bool add_file(struct watcher *watcher, const char *mark, const char *path)
{
    begin_report(watcher);
    put(watcher, mark);
    put(watcher, path);
    bool full = ++watcher->count == WATCH_REPORT_FILES ||
                watcher->size + WATCH_MARK_SIZE + PATH_MAX > WATCH_REPORT_BYTES;
    if (full)
        send_report(watcher);
    return full;
}

/* Keeps the store from forgetting the files that stay while many others come and go. See
 * STORE_TAKE_FILES for how often that is needed. */
static void name_all(struct watcher *watcher)
{
    const struct watched_file *file;
    TAILQ_FOREACH (file, &watcher->files.all, in_all)
        add_file(watcher, file->mark, "");
    watcher->taken = 0;
}

/* Sends at most one report, so that events are read in between. */
static void report_settled(struct watcher *watcher)
{
    int64_t now = clock_monotonic();
    for (const struct watched_file *file; (file = watched_files_take(&watcher->files, now));) {
        watcher->taken++;
        if (add_file(watcher, file->mark, file->path))
            return;
    }
    if (watcher->count > 0 || now - watcher->told_at >= WATCH_REPORT_PERIOD_MS ||
        strncmp(watcher->told, trouble_of(watcher), sizeof(watcher->told) - 1) != 0)
        send_report(watcher);
}

static _Noreturn void serve(struct watcher *watcher, int64_t period)
{
    struct watched_folders *folders = &watcher->folders;
    int64_t if_stale = 0, anyway = 0; /* the time of the next scan */
    for (;;) {
        int64_t now = clock_monotonic();
        if (now >= (folders->stale ? if_stale : anyway)) {
            watched_folders_scan(folders);
            int64_t took = clock_monotonic() - now + 1;
            if_stale = now + STALE_REST * took;
            anyway = clock_after(now, MAX(period, USUAL_REST * took));
        }
        if (watcher->taken >= LIMIT_WATCHED_FILES)
            name_all(watcher);
        report_settled(watcher);
        int64_t due = watched_files_next_due(&watcher->files);
        due = MIN(due, folders->stale ? if_stale : anyway);
        due = MIN(due, watcher->told_at + WATCH_REPORT_PERIOD_MS) - clock_monotonic();
        struct pollfd events = {.fd = folders->inotify, .events = POLLIN};
        if (poll(&events, 1, (int)MAX(due, 0)) > 0)
            watched_folders_read_events(folders);
    }
}

/* Of root's powers only CAP_LEASE is kept, which shows whether another user's file is being
 * written. The process has a copy of the activator's memory, so its user must not look into it. */
static bool drop_rights(const struct config_identity *identity)
{
    if (identity->inherited)
        return true;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct had[_LINUX_CAPABILITY_U32S_3] = {0},
                                  kept[_LINUX_CAPABILITY_U32S_3] = {0};
    if (prctl(PR_SET_KEEPCAPS, 1) != 0 || !identity_assume(identity) ||
        prctl(PR_SET_DUMPABLE, 0) != 0 || syscall(SYS_capget, &header, had) != 0)
        return false;
    kept[0].permitted = kept[0].effective = had[0].permitted & CAP_TO_MASK(CAP_LEASE);
    return identity->uid == 0 || syscall(SYS_capset, &header, kept) == 0;
}

_Noreturn void watcher_become(const struct config *config, const struct config_service *service,
                              int channel, pid_t parent)
{
    static struct watcher watcher = {0};
    descriptors_close_all_but(&channel, 1);
    prctl(PR_SET_NAME, WATCHER_NAME);
    (void)signal(SIGIO, SIG_IGN); /* which comes if a file is opened during the moment of a lease */
    if (setsid() < 0 || !drop_rights(service->identity) || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        _exit(errno);
    if (getppid() != parent)
        _exit(ESRCH);
    watcher.channel = channel;
    send_report(&watcher); /* so that the host notices if the very first scan hangs */
    watcher.taken = LIMIT_WATCHED_FILES;
    watched_files_open(&watcher.files, &service->paths);
    watched_folders_open(&watcher.folders, &watcher.files);
    serve(&watcher, config->detection_period);
}
