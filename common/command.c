#include "common/command.h"

#include "common/clock.h"
#include "common/duration.h"
#include "common/launch.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/quiet.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KILL_AFTER_MS 5000
#define LINGER_MS 1000
#define CHUNK_BYTES ((size_t)64 << 10)
#define TAIL_BYTES 800 /* escaped, it still fits LIMIT_REASON_BYTES */

enum watched {
    WATCH_STDOUT,
    WATCH_STDERR,
    WATCH_EXIT,
    WATCH_STOP,
    WATCH_COUNT
};

struct watch {
    const struct command *command;
    bool quiet;
    pid_t target; /* for kill(): it stays ours, because the command is reaped last */
    struct pollfd fds[WATCH_COUNT];
    enum command_end end; /* COMMAND_EXITED until we end it ourselves */
    int64_t deadline;
    char *output;
    size_t size, capacity;
    char tail[TAIL_BYTES];
    size_t tail_size;
};

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        }
    }
    return true;
}

/* A file, not a pipe: the command may read as little as it likes, and nobody has to feed it. */
static int open_input(const struct blob *input)
{
    if (blob_size(input) == 0)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd >= 0 && (!write_all(fd, blob_data(input), blob_size(input)) || lseek(fd, 0, SEEK_SET)))
        close_once(&fd);
    return fd;
}

static bool open_pipe(int *ours, int *theirs)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

static pid_t launch(const struct watch *watch, const int streams[3], bool own_group,
                    struct error *error)
{
    struct command command = *watch->command;
    if (!command.quiet)
        return launch_command(&command, streams, own_group, error);
    char **variables = NULL;
    size_t count = 0;
    *APPEND(variables, count) = quiet_variable(watch->fds[WATCH_STDERR].fd);
    for (char *const *given = command.variables; given && *given; given++)
        *APPEND(variables, count) = *given;
    *APPEND(variables, count) = NULL;
    command.variables = variables;
    pid_t pid = launch_command(&command, streams, own_group, error);
    free(variables[0]);
    free(variables);
    return pid;
}

static bool start(struct watch *watch, const struct command *command, struct error *error)
{
    bool timed = command->timeout > 0 && command->timeout != NEVER;
    bool own_group = timed || command->stop || command->root;
    int input = command->inherit_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                       : open_input(command->input);
    int output = -1, errors = -1;
    pid_t pid = -1;

    if (input >= 0 && open_pipe(&watch->fds[WATCH_STDERR].fd, &errors) &&
        (command->output != COMMAND_CAPTURE || open_pipe(&watch->fds[WATCH_STDOUT].fd, &output))) {
        int outputs[] = {[COMMAND_CAPTURE] = output,
                         [COMMAND_INHERIT] = STDOUT_FILENO,
                         [COMMAND_TO_STDERR] = errors};
        pid = launch(watch, (int[]){input, outputs[command->output], errors}, own_group, error);
    } else {
        error_set(error, ERROR_LIMIT, "cannot run %s: %s", command->argv[0], strerror(errno));
    }
    close_once(&input);
    close_once(&output);
    close_once(&errors);
    if (pid < 0)
        return false;

    watch->target = own_group ? -pid : pid;
    watch->deadline = timed ? clock_after(clock_monotonic(), command->timeout) : NEVER;
    watch->fds[WATCH_STOP].fd = command->stop ? *command->stop : -1;
    watch->fds[WATCH_EXIT].fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (watch->fds[WATCH_EXIT].fd >= 0)
        return true;
    error_set(error, ERROR_LIMIT, "cannot watch %s: %s", command->argv[0], strerror(errno));
    kill(watch->target, SIGKILL);
    waitpid(pid, NULL, 0);
    return false;
}

static size_t read_some(int *fd, char *buffer)
{
    ssize_t size = TEMP_FAILURE_RETRY(read(*fd, buffer, CHUNK_BYTES));
    if (size > 0)
        return (size_t)size;
    close_once(fd);
    return 0;
}

static void read_stdout(struct watch *watch)
{
    if (watch->capacity - watch->size < CHUNK_BYTES) {
        watch->capacity = watch->capacity * 2 + CHUNK_BYTES;
        watch->output = memory_resize(watch->output, watch->capacity);
    }
    watch->size += read_some(&watch->fds[WATCH_STDOUT].fd, watch->output + watch->size);
}

/* Returns the size of `chunk` without its marks. */
static size_t pass_on(struct watch *watch, char *chunk, size_t size)
{
    const struct command *command = watch->command;
    size_t mark = SIZE_MAX, from = 0;
    if (command->quiet)
        size = quiet_strip(chunk, size, &mark);
    if (watch->quiet && mark == SIZE_MAX)
        return size;
    if (watch->quiet) {
        watch->quiet = false;
        from = mark;
        quiet_end(); /* whoever reads our own stderr must listen too */
    }
    if (command->listen)
        command->listen(chunk + from, size - from, command->listener);
    else
        write_all(STDERR_FILENO, chunk + from, size - from);
    return size;
}

static void read_stderr(struct watch *watch)
{
    char chunk[CHUNK_BYTES];
    size_t size = pass_on(watch, chunk, read_some(&watch->fds[WATCH_STDERR].fd, chunk));

    size_t fresh = size < TAIL_BYTES ? size : TAIL_BYTES;
    size_t kept = watch->tail_size + fresh > TAIL_BYTES ? TAIL_BYTES - fresh : watch->tail_size;
    memmove(watch->tail, watch->tail + watch->tail_size - kept, kept);
    memcpy(watch->tail + kept, chunk + size - fresh, fresh);
    watch->tail_size = kept + fresh;
}

static void note_exit(struct watch *watch)
{
    close_once(&watch->fds[WATCH_EXIT].fd);
    if (watch->end != COMMAND_EXITED)
        return;
    siginfo_t how = {0};
    waitid(P_PID, (id_t)abs(watch->target), &how, WEXITED | WNOWAIT);
    /* The children of a killed command have nothing to add to its output. */
    watch->deadline = clock_monotonic() + (how.si_code == CLD_EXITED ? LINGER_MS : 0);
}

static void wait_for_events(struct watch *watch)
{
    int64_t left = watch->deadline - clock_monotonic();
    for (int i = 0; i < WATCH_COUNT; i++)
        watch->fds[i] = (struct pollfd){.fd = watch->fds[i].fd, .events = POLLIN};
    poll(watch->fds, WATCH_COUNT, left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left);
}

/* Returns whether there is more to wait for. */
static bool advance(struct watch *watch)
{
    wait_for_events(watch);
    if (watch->fds[WATCH_STDOUT].revents)
        read_stdout(watch);
    if (watch->fds[WATCH_STDERR].revents)
        read_stderr(watch);
    if (watch->fds[WATCH_EXIT].revents)
        note_exit(watch);
    if (watch->fds[WATCH_STOP].revents || watch->size > LIMIT_PAYLOAD_BYTES) {
        watch->end = watch->fds[WATCH_STOP].revents ? COMMAND_STOPPED : COMMAND_OVERFLOWED;
        return false;
    }

    bool alive = watch->fds[WATCH_EXIT].fd >= 0;
    if (clock_monotonic() < watch->deadline)
        return alive || watch->fds[WATCH_STDOUT].fd >= 0 || watch->fds[WATCH_STDERR].fd >= 0;
    if (!alive || watch->end == COMMAND_TIMED_OUT)
        return false;
    watch->end = COMMAND_TIMED_OUT;
    watch->deadline = clock_monotonic() + KILL_AFTER_MS;
    kill(watch->target, SIGTERM);
    kill(watch->target, SIGCONT);
    return true;
}

/* Takes `cause`. */
static char *with_tail(char *cause, const struct watch *watch)
{
    const char *first = watch->tail, *last = watch->tail + watch->tail_size;
    while (last > first && isspace((unsigned char)last[-1]))
        last--;
    const char *newline = memchr(first, '\n', (size_t)(last - first));
    if (watch->tail_size == TAIL_BYTES && newline)
        first = newline + 1;
    if (first == last)
        return cause;

    char *tail = text_from_bytes(first, (size_t)(last - first));
    char *message = memory_format("%s: %s", cause, tail);
    free(tail);
    free(cause);
    return message;
}

static struct command_result judge(const struct watch *watch, int how, int64_t timeout)
{
    struct command_result result = {.end = watch->end};
    char text[DURATION_TEXT_SIZE];
    if (watch->end == COMMAND_TIMED_OUT) {
        result.status = error_exit_status(ERROR_TIMEOUT);
        result.message = memory_format("timed out after %s", duration_format(timeout, text));
    } else if (watch->end == COMMAND_STOPPED || (WIFSIGNALED(how) && WTERMSIG(how) == SIGRTMIN)) {
        result.end = COMMAND_STOPPED;
        result.status = error_exit_status(ERROR_INTERRUPTED);
        result.message = memory_string("stopped");
    } else if (watch->end == COMMAND_OVERFLOWED) {
        result.status = error_exit_status(ERROR_LIMIT);
        result.message =
            memory_format("its output is past the limit of %zu MiB", LIMIT_PAYLOAD_BYTES >> 20);
    } else if (WIFSIGNALED(how)) {
        result.end = COMMAND_SIGNALLED;
        result.status = 128 + WTERMSIG(how);
        result.message =
            memory_format("killed by signal %d (%s)", WTERMSIG(how), strsignal(WTERMSIG(how)));
    } else if (WEXITSTATUS(how) != 0) {
        result.status = WEXITSTATUS(how);
        result.message = memory_format("exit status %d", result.status);
    }
    if (result.message)
        result.message = with_tail(result.message, watch);
    if (watch->size > 0 && watch->size <= LIMIT_PAYLOAD_BYTES)
        result.output = blob_copy(watch->output, watch->size);
    return result;
}

struct command_result command_run(const struct command *command)
{
    struct watch watch = {.command = command,
                          .quiet = command->quiet,
                          .fds = {{.fd = -1}, {.fd = -1}, {.fd = -1}, {.fd = -1}}};
    struct command_result result;
    struct error error;

    if (start(&watch, command, &error)) {
        while (advance(&watch))
            continue;
        if (watch.end != COMMAND_EXITED)
            kill(watch.target, SIGKILL);
        int how = W_EXITCODE(1, 0);
        TEMP_FAILURE_RETRY(waitpid(abs(watch.target), &how, 0));
        result = judge(&watch, how, command->timeout);
    } else {
        result = (struct command_result){.end = COMMAND_UNRUNNABLE,
                                         .status = error.code == ERROR_NOT_FOUND ? 127 : 126,
                                         .message = memory_string(error.message)};
    }
    for (int i = 0; i < WATCH_STOP; i++)
        close_once(&watch.fds[i].fd);
    free(watch.output);
    return result;
}

void command_result_clear(struct command_result *result)
{
    blob_unref(result->output);
    free(result->message);
    *result = (struct command_result){0};
}
