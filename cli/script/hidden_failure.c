#include "cli/script/hidden_failure.h"

#include "cli/base/client.h"
#include "cli/base/run_env.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LOOKS 50
#define LOOK_GAP_MS 2

/* Whether the process has the reading end of the pipe, which /proc calls `name`. */
static bool reads(pid_t pid, const char *name)
{
    char *path = memory_format("/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    free(path);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        char target[64] = "";
        struct stat link;
        found = readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) > 0 &&
                strcmp(target, name) == 0 &&
                fstatat(dirfd(folder), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                (link.st_mode & S_IRUSR);
    }
    closedir(folder);
    return found;
}

/* Returns the process's parent, or 0. */
static pid_t look_at(pid_t pid, bool *asleep)
{
    char *path = memory_format("/proc/%d/stat", pid);
    FILE *stream = fopen(path, "re");
    free(path);
    char line[256];
    const char *name_end = stream && fgets(line, sizeof(line), stream) ? strrchr(line, ')') : NULL;
    if (stream)
        fclose(stream);
    if (!name_end || strlen(name_end) < strlen(") S 1"))
        return 0;
    *asleep = name_end[2] == 'S';
    return (pid_t)strtol(name_end + 4, NULL, 10);
}

/* The output of $(...), of a branch and of the script is read by an ancestor, which also gets the
 * status. The next stage of a pipeline is no ancestor. */
static bool feeds_pipeline(void)
{
    char name[64] = "";
    if (readlink("/proc/self/fd/1", name, sizeof(name) - 1) < 0 || strncmp(name, "pipe:", 5) != 0)
        return false;
    int looks = 0;
    for (pid_t pid = getppid(); pid > 0;) {
        bool asleep = true;
        pid_t parent = look_at(pid, &asleep);
        if (!reads(pid, name))
            pid = parent;
        else if (asleep || ++looks == MOST_LOOKS)
            return false;
        else /* A shell that is still starting a pipeline has not yet closed its own copy. */
            poll(NULL, 0, LOOK_GAP_MS);
    }
    return true;
}

/* Whether the shell that made this call was started with `-o pipefail`, as a service's `shell` may
 * be. An option that a script sets for itself cannot be seen from here. */
static bool caller_has_pipefail(void)
{
    char *path = memory_format("/proc/%d/cmdline", getppid()), *word = NULL;
    FILE *stream = fopen(path, "re");
    free(path);
    if (!stream)
        return false;
    size_t size = 0;
    bool after_option = false, found = false;
    while (!found && getdelim(&word, &size, '\0', stream) > 0) {
        found = after_option && strcmp(word, "pipefail") == 0;
        after_option = word[0] == '-' && word[strlen(word) - 1] == 'o';
    }
    free(word);
    fclose(stream);
    return found;
}

/* Takes `message`. */
static void attach(const struct invocation *invocation, const char *kind, char *message)
{
    json_t *request =
        json_pack("{ss ss so}", "op", "warn", "kind", kind, "message", text_json(message));
    struct frame reply;
    struct error error;
    client_call_once(invocation, client_operation(request), NULL, &reply, &error);
    frame_clear(&reply);
    free(message);
}

void hidden_failure_check(const struct invocation *invocation, int status)
{
    /* An interruption cannot be lost, because every later call meets it again. */
    if (status == 0 || status == error_exit_status(ERROR_INTERRUPTED) || run_env_in_step() ||
        caller_has_pipefail() || !feeds_pipeline())
        return;
    attach(invocation, "hidden_failure",
           memory_format("%s %s failed with status %d on the left of a pipe, where a shell without "
                         "pipefail goes on; put the pipeline in a step with --sh, or assign the "
                         "output to a variable first",
                         invocation->command->name, invocation->operands[0], status));
}

void hidden_failure_patched(const struct invocation *invocation, const struct error *error)
{
    attach(invocation, "hidden_failure",
           memory_format("patched %s was refused, which an `if` takes for the old path: %s",
                         invocation->operands[0], error->message));
}

void hidden_failure_refused(const struct invocation *invocation)
{
    attach(invocation, "output_refused",
           memory_format("step %s printed more than %zu MiB, so it failed and none of its output "
                         "was passed on; send it to a file with --output",
                         invocation->operands[0], LIMIT_PAYLOAD_BYTES >> 20));
}
