#include "cli/commands/check_program.h"

#include "cli/base/output.h"
#include "common/executable.h"
#include "common/launch.h"
#include "common/memory.h"
#include "common/process_tree.h"
#include "common/release.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPEN_FOLDERS 16

/* How long the daemon has to report the end of a worker that had registered. */
#define LAST_WORD_MS 500

struct location {
    char *program, *folder;
};

/* Resolves the links in the path's folder only, since a program may go by the name it is called. */
static char *absolute(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *folder = slash ? memory_format("%.*s/", (int)(slash - path), path) : memory_string(".");
    char *real = realpath(folder, NULL);
    char *whole = real ? memory_format("%s/%s", real, slash ? slash + 1 : path) : NULL;
    free(real);
    free(folder);
    return whole;
}

static bool check_under(const char *path, const char *root, struct error *error)
{
    char *real = realpath(path, NULL), *site = realpath(root, NULL);
    size_t length = site && strcmp(site, "/") != 0 ? strlen(site) : 0;
    bool under = real && site && strncmp(real, site, length) == 0 && real[length] == '/';
    free(real);
    free(site);
    return under ||
           error_set(error, ERROR_INVALID, "%s is not under the type's site, %s", path, root);
}

/* A program that has the service's name is taken for another release of the application, and runs
 * in that release's folder. */
static bool locate(const char *path, const json_t *offer, struct location *location,
                   struct error *error)
{
    const json_t *address = json_object_get(offer, "address");
    const char *root = output_field(offer, "root"), *service = output_field(address, "service");
    location->folder = memory_format("%s/%s", root, output_field(address, "application"));
    const char *starts[] = {".", location->folder, root};
    for (size_t i = 0; i < COUNT_OF(starts) && !location->program; i++) {
        char *tried = *path == '/' ? memory_string(path) : memory_format("%s/%s", starts[i], path);
        if (access(tried, F_OK) == 0)
            location->program = absolute(tried);
        free(tried);
    }
    if (!location->program) {
        error_set(error, ERROR_INVALID, "cannot find %s, here or under %s", path, root);
        return false;
    }
    size_t length = strlen(location->program), tail = strlen(service) + 1;
    if (length > tail && location->program[length - tail] == '/' &&
        strcmp(location->program + length - tail + 1, service) == 0) {
        free(location->folder);
        location->folder = memory_format("%.*s", (int)(length - tail), location->program);
    }
    return check_under(location->program, root, error);
}

static bool prepare(struct check_program *program, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char *folders =
        memory_format("%s/rouse-check-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    if (!mkdtemp(folders)) {
        error_set(error, ERROR_FAILED, "cannot make %s: %m", folders);
        free(folders);
        return false;
    }
    program->folders = folders;
    sigset_t watched;
    sigemptyset(&watched);
    const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&watched, signals[i]);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    program->signals = signalfd(-1, &watched, SFD_CLOEXEC);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return true;
}

static bool launch(struct check_program *program, const struct location *location,
                   const json_t *offer, const char *socket, struct error *error)
{
    char *bin = realpath("/proc/self/exe", NULL);
    if (!bin)
        return error_set(error, ERROR_FAILED, "cannot read /proc/self/exe: %m");
    *strrchr(bin, '/') = '\0';
    const json_t *address = json_object_get(offer, "address"),
                 *args = json_object_get(offer, "args");
    char *script_worker = memory_format("%s/../libexec/rouse/rouse-script-worker", bin);
    char **argv = (char **)memory_zeroed((json_array_size(args) + 3) * sizeof(*argv)),
         **next = argv;
    if (strcmp(output_field(address, "kind"), "script") == 0)
        *next++ = script_worker;
    *next++ = location->program;
    for (size_t i = 0; i < json_array_size(args); i++)
        *next++ = (char *)json_string_value(json_array_get(args, i));

    char *whole_socket = absolute(socket);
    const char *search = getenv("PATH");
    const char *shell = json_string_value(json_object_get(offer, "shell"));
    char *variables[] = {
        memory_format("PATH=%s:%s", search ? search : "/usr/bin:/bin", bin),
        memory_format("ROUSE_SOCKET=%s", whole_socket ? whole_socket : socket),
        memory_format("ROUSE_TYPE=%s", output_field(address, "type")),
        memory_format("ROUSE_MACHINE=%s", output_field(offer, "machine")),
        memory_format("ROUSE_FOLDERS=%s", program->folders),
        memory_format("ROUSE_WORKER=%s", output_field(offer, "worker")),
        memory_format(RELEASE_NAMED_VARIABLE "=%s", location->folder),
        shell ? memory_format("ROUSE_SHELL=%s", shell) : memory_string("ROUSE_SHELL"),
        memory_string("CREDENTIALS_DIRECTORY"),
        memory_string("ROUSE_RUN"),
        memory_string("ROUSE_HANDLE"),
        NULL,
    };
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct command command = {
        .argv = argv, .variables = variables, .folder = location->folder, .root = true};
    program->pid =
        launch_command(&command, (int[]){nothing, STDERR_FILENO, STDERR_FILENO}, true, error);
    close(nothing);
    for (char **variable = variables; *variable; variable++)
        free(*variable);
    free(whole_socket);
    free((void *)argv);
    free(script_worker);
    free(bin);
    return program->pid > 0;
}

static bool check_runnable(const char *path, struct error *error)
{
    if (access(path, X_OK) == 0)
        return executable_check(path, error);
    executable_explain(path, errno, error);
    return false;
}

bool check_program_start(struct check_program *program, const json_t *offer, const char *socket,
                         struct error *error)
{
    struct location location = {0};
    bool found = locate(program->path, offer, &location, error);
    bool started = found && check_runnable(location.program, error) && prepare(program, error) &&
                   launch(program, &location, offer, socket, error);
    if (found && !started)
        error->code = ERROR_FAILED;
    free(location.program);
    free(location.folder);
    return started;
}

bool check_program_watch(struct check_program *program, const struct client *client,
                         struct error *error)
{
    while (program->folders && !frame_reader_midway(&client->reader)) {
        struct pollfd watched[] = {{client->fd, POLLIN}, {program->signals, POLLIN}};
        if (poll(watched, COUNT_OF(watched), program->ended ? LAST_WORD_MS : -1) == 0)
            return error_set(error, ERROR_FAILED, "the check failed: %s ended before it registered",
                             program->path);
        struct signalfd_siginfo heard;
        if (!watched[1].revents || read(program->signals, &heard, sizeof(heard)) <= 0)
            break;
        if (heard.ssi_signo != SIGCHLD) {
            program->signal = (int)heard.ssi_signo;
            return error_set(error, ERROR_INTERRUPTED, "the check was interrupted");
        }
        for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
            program->ended |= pid == program->pid;
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file, (void)kind, (void)walk;
    (void)remove(path);
    return 0;
}

void check_program_stop(struct check_program *program)
{
    if (!program->folders)
        return;
    for (bool any = true; any;) {
        struct process_tree tree = {0};
        process_tree_add_children(&tree, getpid(), NULL);
        process_tree_refresh(&tree);
        any = process_tree_kill(&tree) && wait(NULL) > 0;
        process_tree_clear(&tree);
    }
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    nftw(program->folders, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    free(program->folders);
    close(program->signals);
    if (program->signal)
        (void)raise(program->signal);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
