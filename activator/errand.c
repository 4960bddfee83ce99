#include "activator/errand.h"

#include "activator/descriptors.h"
#include "activator/spawn.h"
#include "common/log.h"
#include "common/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child that waits on a dead disk may outlast SIGKILL, and such children must not pile up. */
#define MOST_CHILDREN 1024

static _Noreturn void become_errand(int fd, pid_t parent, errand_work *work, const void *context)
{
    log_open("activator");
    FILE *answer = fdopen(fd, "w");
    if (!answer || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    work(context, answer);
    log_flush();
    _exit(fclose(answer) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* With `bare`, the child closes what it inherits, so that one that hangs holds no lock or socket.
 */
static bool launch(struct errand *errand, bool bare, errand_work *work, const void *context,
                   struct error *error)
{
    int fd = memfd_create("roused-answer", MFD_CLOEXEC);
    pid_t parent = getpid(), pid = fd < 0 ? -1 : fork();
    if (pid == 0) {
        if (bare)
            descriptors_close_all_but(&fd, 1);
        become_errand(fd, parent, work, context);
    }
    if (pid > 0) {
        *errand = (struct errand){.pid = pid, .answer = fd};
        return true;
    }
    error_set(error, ERROR_UNAVAILABLE, "cannot start a process: %m");
    if (fd >= 0)
        close(fd);
    return false;
}

static char *read_answer(const struct errand *errand, struct error *error)
{
    if (errand->status != 0) {
        char *end = spawn_describe_end(errand->status);
        error_set(error, ERROR_FAILED, "the process that was to work on the files %s", end);
        free(end);
        return NULL;
    }
    struct stat file = {0};
    fstat(errand->answer, &file);
    char *text = memory_zeroed((size_t)file.st_size + 1);
    if (pread(errand->answer, text, (size_t)file.st_size, 0) == file.st_size)
        return text;
    error_set(error, ERROR_FAILED, "cannot read a process's answer: %m");
    free(text);
    return NULL;
}

bool errand_start(struct errands *errands, struct errand *errand, errand_work *work,
                  const void *context, struct error *error)
{
    if (errands->containment->spared_count >= MOST_CHILDREN)
        return error_set(error, ERROR_UNAVAILABLE, "%d processes are still waiting for files",
                         MOST_CHILDREN);
    if (!launch(errand, true, work, context, error))
        return false;
    containment_spare(errands->containment, errand->pid);
    LIST_INSERT_HEAD(&errands->all, errand, in_all);
    return true;
}

void errands_reaped(struct errands *errands, pid_t pid, int status)
{
    struct errand *errand;
    LIST_FOREACH (errand, &errands->all, in_all) {
        if (errand->pid == pid && !errand->over) {
            errand->over = true;
            errand->status = status;
        }
    }
}

char *errand_take(struct errand *errand, struct error *error)
{
    char *text = read_answer(errand, error);
    errand_drop(errand);
    return text;
}

void errand_drop(struct errand *errand)
{
    if (!errand->pid)
        return;
    if (!errand->over)
        kill(errand->pid, SIGKILL);
    close(errand->answer);
    LIST_REMOVE(errand, in_all);
    *errand = (struct errand){0};
}

char *errand_run(errand_work *work, const void *context, struct error *error)
{
    struct errand errand = {0};
    if (!launch(&errand, false, work, context, error))
        return NULL;
    waitpid(errand.pid, &errand.status, 0);
    char *text = read_answer(&errand, error);
    close(errand.answer);
    return text;
}
