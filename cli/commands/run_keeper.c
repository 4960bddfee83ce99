#include "cli/commands/run_keeper.h"

#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/commands/run_config.h"
#include "common/memory.h"
#include "common/stored_command.h"
#include "common/syscalls.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The daemon stays this long after its last work, for the caller's next command. */
#define LINGER_MS 500

static volatile sig_atomic_t daemon_pid;

static void pass_on_stop(int number)
{
    (void)number;
    if (daemon_pid > 0)
        kill(daemon_pid, SIGTERM);
}

static pid_t start_daemon(const char *bin, const char *config, const char *log)
{
    pid_t keeper = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    char *older = memory_format("%s.1", log), *roused = memory_format("%s/roused", bin);
    (void)rename(log, older);
    int fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    /* The worker finds this installation's `rouse` first. */
    setenv("PATH", bin, 1);
    /* Without its keeper the daemon would never leave. */
    if (dup2(fd, STDOUT_FILENO) >= 0 && dup2(fd, STDERR_FILENO) >= 0 && setsid() > 0 &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == keeper)
        execv(roused, (char *[]){roused, "-c", (char *)config, NULL});
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", roused);
    _exit(EXIT_FAILURE);
}

/* Returns once one instance that has this status is over, or false if there is none. */
static bool outwait_one(struct client *client, const char *status)
{
    struct error error;
    json_t *page = client_query(
        client, json_pack("{ss ss si}", "op", "list", "status", status, "limit", 1), &error);
    const char *id = output_field(json_array_get(json_object_get(page, "instances"), 0), "id");
    struct frame reply = {0};
    bool waited = *id && client_call(client, json_pack("{ss ss}", "op", "wait", "instance", id),
                                     NULL, &reply, &error);
    frame_clear(&reply);
    json_decref(page);
    return waited;
}

/* Of all instances if `status` is NULL. Returns -1 if the daemon does not say. */
static int64_t count(struct client *client, const char *status)
{
    struct error error;
    json_t *answer = client_query(
        client, json_pack("{ss sb ss*}", "op", "list", "count", true, "status", status), &error);
    int64_t found = answer ? json_integer_value(json_object_get(answer, "count")) : -1;
    json_decref(answer);
    return found;
}

/* Those at rest are counted, because one that went from idle to executing between two counts would
 * be in neither. A suspended instance needs no daemon until a command comes, which starts one. */
static bool all_rest(struct client *client, int64_t *total)
{
    static const char *const statuses[] = {"completed", "failed", "cancelled", "terminated",
                                           "suspended"};
    int64_t resting = 0;
    *total = count(client, NULL);
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        resting += count(client, statuses[i]);
    return *total >= 0 && resting == *total && count(client, NULL) == *total;
}

static bool is_orphan(struct client *client, const char *home)
{
    struct stored_command command;
    struct error error;
    json_t *answer = NULL;
    if (stored_command_read(home, &command, &error))
        answer = client_query(client, json_pack("{ss ss*}", "op", "show", "instance", command.id),
                              &error);
    bool orphan = !answer && (error.code == ERROR_NOT_FOUND || error.code == ERROR_INVALID);
    json_decref(answer);
    stored_command_clear(&command);
    return orphan;
}

static int is_home(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Removes the commands and output of deleted instances. */
static void sweep(struct client *client, const struct local *local, int64_t instances)
{
    struct dirent **entries = NULL;
    int homes = scandir(local->commands, &entries, is_home, NULL);
    for (int i = 0; i < homes; i++) {
        char *home = memory_format("%s/%s", local->commands, entries[i]->d_name);
        if (homes != instances && is_orphan(client, home))
            stored_command_remove(home);
        free(home);
        free(entries[i]);
    }
    free((void *)entries);
}

/* If this returns true, the clients' lock is held, and no command can begin. */
static bool may_leave(struct client *client, const struct local *local, int clients)
{
    /* Nobody can reach a daemon whose folder was removed. */
    struct stat lock;
    if (fstat(clients, &lock) == 0 && lock.st_nlink == 0)
        return true;
    if (flock(clients, LOCK_EX | LOCK_NB) != 0)
        return false;
    int64_t total;
    if (!all_rest(client, &total)) {
        flock(clients, LOCK_UN);
        return false;
    }
    sweep(client, local, total);
    return true;
}

/* Returns the daemon's wait status. */
static int watch(const struct local *local, pid_t pid, int clients)
{
    struct client client = {.path = memory_string(local->socket), .fd = -1};
    struct pollfd ended = {.fd = sys_pidfd_open(pid), .events = POLLIN};
    while (poll(&ended, 1, LINGER_MS) <= 0) {
        if (may_leave(&client, local, clients)) {
            kill(pid, SIGTERM);
            break;
        }
        while (outwait_one(&client, "executing") || outwait_one(&client, "idle"))
            continue;
    }
    client_clear(&client);
    waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    daemon_pid = 0;
    int how = 0;
    waitpid(pid, &how, 0);
    close(ended.fd);
    return how;
}

static int complain(const char *log)
{
    FILE *file = fopen(log, "re");
    char line[512] = "", last[sizeof(line)] = "";
    while (file && fgets(line, sizeof(line), file))
        memcpy(last, line, sizeof(last));
    if (file)
        fclose(file);
    output_message("your private daemon has failed, and %s ends: %.*s", log,
                   (int)strcspn(last, "\n"), last);
    return error_exit_status(ERROR_UNAVAILABLE);
}

static int keep(const struct local *local, const char *bin, int clients)
{
    char *config = memory_format("%s/roused.conf", local->folder);
    char *log = memory_format("%s/roused.log", local->folder);
    struct error error;
    int status = 0;
    if (!run_config_write(config, local, bin, &error)) {
        status = output_failure(&error);
    } else if ((daemon_pid = start_daemon(bin, config, log)) < 0) {
        error_set(&error, ERROR_UNAVAILABLE, "cannot start your private daemon: %m");
        status = output_failure(&error);
    } else {
        signal(SIGTERM, pass_on_stop);
        signal(SIGINT, pass_on_stop);
        int how = watch(local, daemon_pid, clients);
        /* A daemon that was killed has no complaint, and whoever waits for it starts another. */
        status = WIFSIGNALED(how) ? EXIT_FAILURE : WEXITSTATUS(how) != 0 ? complain(log) : 0;
    }
    free(log);
    free(config);
    return status;
}

int run_keeper(const struct local *local)
{
    signal(SIGPIPE, SIG_IGN);
    umask(077);
    struct error error;
    int clients = local_open_lock(local, LOCAL_CLIENTS_LOCK, &error);
    int keeper = clients < 0 ? -1 : local_open_lock(local, "keeper.lock", &error);
    if (keeper < 0)
        return output_failure(&error);
    if (flock(keeper, LOCK_EX | LOCK_NB) != 0)
        return 0;
    char *bin = realpath("/proc/self/exe", NULL);
    if (!bin)
        return output_misuse("cannot read /proc/self/exe; is /proc mounted?");
    *strrchr(bin, '/') = '\0';
    int status = keep(local, bin, clients);
    free(bin);
    close(keeper);
    close(clients);
    return status;
}
