#include "cli/base/run_env.h"

#include "cli/base/output.h"
#include "common/memory.h"
#include "common/process_tree.h"
#include "common/run_file.h"
#include "common/shared_fd.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ABANDON_SECONDS 10

const char *run_env_token(void)
{
    const char *token = getenv("ROUSE_RUN");
    return token && *token ? token : NULL;
}

int64_t run_env_handle(void)
{
    const char *handle = getenv("ROUSE_HANDLE");
    return handle ? strtoll(handle, NULL, 10) : 0;
}

bool run_env_in_step(void)
{
    return getenv("ROUSE_STEP_KEY") != NULL;
}

int run_env_file(void)
{
    static bool opened;
    static int file;
    if (!opened)
        file = shared_fd_open(RUN_FILE_VARIABLE);
    opened = true;
    return file;
}

bool run_env_goes_on(void)
{
    int file = shared_fd_open(RUN_FILE_VARIABLE);
    if (file < 0)
        return false;
    bool stopping = run_file_is_marked(file, RUN_MARK_STOPPING);
    close(file);
    return !stopping;
}

/* The rest of the first record in /proc/PID/FILE that starts with `prefix`, or NULL. */
static char *read_record(pid_t pid, const char *file, int separator, const char *prefix)
{
    char *path = memory_format("/proc/%d/%s", pid, file);
    FILE *stream = fopen(path, "re");
    free(path);
    if (!stream)
        return NULL;
    char *record = NULL;
    char *rest = NULL;
    size_t capacity = 0;
    while (!rest && getdelim(&record, &capacity, separator, stream) > 0)
        if (strncmp(record, prefix, strlen(prefix)) == 0)
            rest = memory_string(record + strlen(prefix));
    free(record);
    fclose(stream);
    return rest;
}

static int64_t read_number(pid_t pid, const char *file, int separator, const char *prefix)
{
    char *text = read_record(pid, file, separator, prefix);
    int64_t number = text ? strtoll(text, NULL, 10) : 0;
    free(text);
    return number;
}

static bool belongs(pid_t pid, bool whole_run)
{
    char *token = read_record(pid, "environ", '\0', "ROUSE_RUN=");
    bool same_run = token && strcmp(token, run_env_token()) == 0;
    free(token);
    return same_run &&
           (whole_run || read_number(pid, "environ", '\0', "ROUSE_HANDLE=") == run_env_handle());
}

/* Only processes that were started with this run's token are touched, so a stale copy of the
 * environment harms nothing. The outermost goes first: no shell sees its child die and goes on. */
static _Noreturn void end_ancestors(bool whole_run, int number)
{
    pid_t *ancestors = NULL;
    size_t count = 0;
    for (pid_t pid = getppid(); pid > 1 && belongs(pid, whole_run);
         pid = (pid_t)read_number(pid, "status", '\n', "PPid:"))
        *APPEND(ancestors, count) = pid;
    if (whole_run) {
        struct process_tree tree = {0};
        process_tree_add(&tree, count > 0 ? ancestors[count - 1] : getpid());
        process_tree_refresh(&tree);
        process_tree_kill(&tree);
        process_tree_clear(&tree);
    }
    while (!whole_run && count > 0)
        kill(ancestors[--count], number);
    free(ancestors);
    raise(number);
    _exit(error_exit_status(ERROR_INTERRUPTED));
}

void run_env_abandon(const char *reason)
{
    int file = run_env_file();
    run_file_mark(file, RUN_MARK_CALLING + getpid());
    run_file_mark(file, RUN_MARK_PARKED);
    run_file_unmark(file, RUN_MARK_TRYING);
    do
        sleep(ABANDON_SECONDS);
    while (run_file_is_marked(file, RUN_MARK_STRANDED) ||
           run_file_is_marked(file, RUN_MARK_STOPPING));
    output_message("the run in ROUSE_RUN is over, and its script cannot go on: %s", reason);
    end_ancestors(true, SIGKILL);
}

void run_env_stop_scope(void)
{
    output_message("ending code that keeps calling after its interruption");
    end_ancestors(false, SIGRTMIN);
}
