#include "cli/base/local.h"

#include "common/clock.h"
#include "common/frame.h"
#include "common/memory.h"
#include "common/rundir.h"
#include "common/syscalls.h"
#include "common/text.h"
#include "common/unix_socket.h"
#include "common/words.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define STARTING_MS 60000
#define LOOK_GAP_MS 5
#define RESTART_GAP_MS 50

static char *find_base(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return memory_string(state);
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : NULL;
    }
    return home ? memory_format("%s/.local/state", home) : NULL;
}

/* In a user namespace the system's folders belong to whoever owns "/", and not to root. */
static bool check_folder(const char *path, struct error *error)
{
    struct stat top, name, folder;
    if (stat("/", &top) != 0 || lstat(path, &name) != 0 || stat(path, &folder) != 0)
        return error_set(error, ERROR_INVALID, "cannot make %s for your private daemon: %m", path);
    const uid_t owners[] = {name.st_uid, folder.st_uid};
    bool open = (folder.st_mode & S_IWOTH) && !(folder.st_mode & S_ISVTX);
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        open |= owners[i] != geteuid() && owners[i] != 0 && owners[i] != top.st_uid;
    return !open || error_set(error, ERROR_DENIED,
                              "another user can change %s, and so could choose what your private "
                              "daemon runs; set HOME or XDG_STATE_HOME to a folder of your own",
                              path);
}

/* Each folder on the way is checked before anything is made in it. */
static bool make_private(const char *path, struct error *error)
{
    char *part = memory_format("%s/", path);
    bool good = true;
    for (char *slash = part; good && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        good = access(part, F_OK) == 0 || mkdir(part, 0700) == 0 || errno == EEXIST
                   ? check_folder(part, error)
                   : error_set(error, ERROR_INVALID,
                               "cannot make %s for your private daemon: %m; set XDG_STATE_HOME to "
                               "a folder of your own",
                               part);
    }
    free(part);
    return good && (chmod(path, 0700) == 0 ||
                    error_set(error, ERROR_DENIED, "cannot make %s private: %m", path));
}

/* XDG_RUNTIME_DIR would not do: it goes at logout, and a job under cron has none. */
static char *choose_run_dir(const char *folder)
{
    if (strlen(folder) + strlen("/run/" RUNDIR_STATUS_SOCKET) <= UNIX_SOCKET_LONGEST_PATH)
        return memory_format("%s/run", folder);
    return memory_format("/tmp/rouse-local-%u-%016" PRIx64, geteuid(), text_hash(folder));
}

const struct local *local_find(struct error *error)
{
    static struct local local;
    if (local.socket)
        return &local;
    local.base = local.base ?: find_base();
    if (!local.base) {
        error_set(error, ERROR_INVALID, "your private daemon needs a folder: set HOME");
        return NULL;
    }
    char *named = memory_format("%s/rouse-local", local.base);
    bool made = make_private(named, error);
    if (made && !local.folder) {
        local.folder = realpath(named, NULL) ?: memory_string(named);
        local.commands = memory_format("%s/commands", local.folder);
        local.run_dir = choose_run_dir(local.folder);
    }
    free(named);
    if (!made || !make_private(local.commands, error) || !make_private(local.run_dir, error))
        return NULL;
    local.socket = memory_format("%s/" RUNDIR_SOCKET, local.run_dir);
    return &local;
}

int local_open_lock(const struct local *local, const char *name, struct error *error)
{
    char *path = memory_format("%s/%s", local->folder, name);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        error_set(error, ERROR_UNAVAILABLE, "cannot open %s: %m", path);
    free(path);
    return fd;
}

/* A daemon listens before it has opened its store, so only an answer shows that it is up. */
static bool answers(const struct local *local)
{
    int fd = unix_socket_connect(local->socket);
    if (fd < 0)
        return false;
    json_t *request =
        json_pack("{si si ss}", "protocol", PROTOCOL_VERSION, "id", 1, "op", "health");
    struct frame_reader reader = {0};
    struct frame reply = {0};
    struct error error;
    bool answered =
        frame_write(fd, request, NULL, 0, &error) && frame_read(fd, &reader, &reply, &error);
    frame_clear(&reply);
    frame_reader_clear(&reader);
    json_decref(request);
    close(fd);
    return answered;
}

/* The keeper outlives its first caller, so it gets nothing of that caller's which it can spare. */
static _Noreturn void become_keeper(const struct local *local, int report)
{
    static const char *const passed[] = {"HOME", "ROUSE_NO_CGROUP", "ROUSE_DEBUG", "ASAN_OPTIONS",
                                         "UBSAN_OPTIONS"};
    struct words environment = {0};
    words_add(&environment, memory_format("XDG_STATE_HOME=%s", local->base));
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        if (getenv(passed[i]))
            words_add(&environment, memory_format("%s=%s", passed[i], getenv(passed[i])));
    char *rouse = realpath("/proc/self/exe", NULL);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(report, STDOUT_FILENO);
    dup2(report, STDERR_FILENO);
    sys_close_range(STDERR_FILENO + 1, ~0U);
    if (rouse && chdir("/") == 0)
        execve(rouse, (char *[]){rouse, "run", "--resume", NULL}, environment.items);
    dprintf(STDERR_FILENO, "cannot start your private daemon: %m\n");
    _exit(EXIT_FAILURE);
}

/* Returns a pipe that has the keeper's complaint, or just closes if there is a keeper already. */
static int start_keeper(const struct local *local)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        if (setsid() > 0 && fork() == 0)
            become_keeper(local, ends[1]);
        _exit(EXIT_SUCCESS);
    }
    if (pid > 0)
        waitpid(pid, NULL, 0);
    close(ends[1]);
    return ends[0];
}

/* Waits a moment for the keeper. Sets `*report` to -1 once it has gone. */
static bool hear_keeper(int *report, struct error *error)
{
    if (poll(&(struct pollfd){.fd = *report, .events = POLLIN}, 1, LOOK_GAP_MS) <= 0)
        return true;
    char text[sizeof(error->message)] = "";
    ssize_t size = read(*report, text, sizeof(text) - 1);
    close(*report);
    *report = -1;
    if (size <= 0)
        return poll(NULL, 0, RESTART_GAP_MS) <= 0;
    text[strcspn(text, "\n")] = '\0';
    size_t name = strncmp(text, "rouse: ", strlen("rouse: ")) == 0 ? strlen("rouse: ") : 0;
    return error_set(error, ERROR_UNAVAILABLE, "%s", text + name);
}

static bool hold_daemon(const struct local *local, struct error *error)
{
    static int lock = -1;
    if (lock < 0 && (lock = local_open_lock(local, LOCAL_CLIENTS_LOCK, error)) < 0)
        return false;
    return flock(lock, LOCK_SH) == 0 ||
           error_set(error, ERROR_UNAVAILABLE, "cannot lock a file in %s: %m", local->folder);
}

bool local_reach(const struct local *local, struct error *error)
{
    int64_t deadline = clock_monotonic() + STARTING_MS;
    int report = -1;
    bool hopeful = hold_daemon(local, error);
    while (hopeful && !answers(local)) {
        if (report < 0)
            report = start_keeper(local);
        hopeful =
            hear_keeper(&report, error) &&
            (clock_monotonic() < deadline ||
             error_set(error, ERROR_UNAVAILABLE,
                       "your private daemon does not answer; see its log in %s", local->folder));
    }
    if (report >= 0)
        close(report);
    return hopeful;
}
