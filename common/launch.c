#include "common/launch.h"

#include "common/executable.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
    const struct command *command;
    const int *streams;
    bool own_group;
    char *path;
    char **environment;
    pid_t parent;
};

struct failure {
    int cause;
    bool bad_folder;
};

static bool is_changed(const char *entry, char *const *variables)
{
    size_t length = strcspn(entry, "=");
    for (; variables && *variables; variables++)
        if (strcspn(*variables, "=") == length && strncmp(*variables, entry, length) == 0)
            return true;
    return false;
}

/* A new array of borrowed strings. */
static char **merge_environment(const struct command *command)
{
    char **merged = NULL;
    size_t count = 0;
    for (char *const *entry = command->environment ? command->environment : environ; *entry;
         entry++)
        if (!is_changed(*entry, command->variables))
            *APPEND(merged, count) = *entry;
    for (char *const *entry = command->variables; entry && *entry; entry++)
        if (strchr(*entry, '='))
            *APPEND(merged, count) = *entry;
    *APPEND(merged, count) = NULL;
    return merged;
}

static const char *search_path(char *const *environment)
{
    for (; *environment; environment++)
        if (strncmp(*environment, "PATH=", 5) == 0)
            return *environment + 5;
    return NULL;
}

/* In the child. Returns only on failure, with errno set. */
static void execute(const struct launch *launch, struct failure *failure)
{
    const struct command *command = launch->command;
    if (launch->own_group && setpgid(0, 0) != 0)
        return;
    if (command->root && (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
                          prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launch->parent))
        return;
    for (int fd = 0; fd < 3; fd++)
        if (launch->streams[fd] == fd ? fcntl(fd, F_SETFD, 0) < 0
                                      : dup2(launch->streams[fd], fd) < 0)
            return;
    if (command->folder && chdir(command->folder) != 0) {
        failure->bad_folder = true;
        return;
    }

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    execve(launch->path, command->argv, launch->environment);
}

/* posix_spawn() cannot make a subreaper, and fork() would copy the page tables on every step. The
 * failure comes back through a pipe, because emulators and debugging tools make vfork() a fork().
 */
__attribute__((noinline)) static pid_t spawn(const struct launch *launch, int report)
{
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t pid = vfork();
    if (pid == 0) {
        struct failure failure = {0};
        execute(launch, &failure);
        failure.cause = errno;
        _exit(write(report, &failure, sizeof(failure)) < 0 ? 126 : 127);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    return pid;
}

static pid_t spawn_or_explain(const struct launch *launch, struct error *error)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        executable_explain(launch->path, errno, error);
        return -1;
    }
    pid_t pid = spawn(launch, report[1]);
    struct failure failure = {.cause = pid < 0 ? errno : 0};
    close(report[1]);
    if (pid > 0 && TEMP_FAILURE_RETRY(read(report[0], &failure, sizeof(failure))) > 0)
        waitpid(pid, NULL, 0);
    close(report[0]);

    if (failure.bad_folder)
        error_set(error, ERROR_INVALID, "cannot enter the folder %s: %s", launch->command->folder,
                  strerror(failure.cause));
    else if (failure.cause)
        executable_explain(launch->path, failure.cause, error);
    return failure.cause ? -1 : pid;
}

pid_t launch_command(const struct command *command, const int streams[3], bool own_group,
                     struct error *error)
{
    struct launch launch = {
        .command = command,
        .streams = streams,
        .own_group = own_group,
        .environment = merge_environment(command),
        .parent = getpid(),
    };
    const char *name = command->argv[0];
    launch.path = executable_find(name, search_path(launch.environment), command->folder);

    pid_t pid = -1;
    if (!launch.path)
        error_set(error, ERROR_NOT_FOUND, "cannot run %s: command not found in PATH", name);
    else if (executable_check(launch.path, error))
        pid = spawn_or_explain(&launch, error);
    free(launch.path);
    free(launch.environment);
    return pid;
}
