#include "tests/workers/worker.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_WORKFLOWS 64

void worker_effect(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    int fd = open("effects", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    dprintf(fd, "%s\n", line);
    close(fd);
}

int worker_note(struct rouse *at, void *text)
{
    worker_effect("%s", (const char *)text);
    return rouse_outputf(at, "%s", (const char *)text);
}

int worker_gate(struct rouse *at, void *argument)
{
    return system("./gate") == 0 ? ROUSE_OK : rouse_fail(at, "the gate broke");
}

static int after_fork(void *argument)
{
    if (getenv("NOTE_STARTS"))
        worker_effect("worker %d", getpid());
    return getenv("BAD_HOOK") ? 7 : ROUSE_OK;
}

static void *idle(void *argument)
{
    pause();
    return NULL;
}

/* By hand, an argument is the service to register as. */
int main(int argc, char **argv)
{
    const struct rouse_workflow *tables[] = {basics_workflows, branches_workflows,
                                             running_workflows, NULL};
    struct rouse_workflow workflows[MOST_WORKFLOWS];
    size_t count = 0;
    for (const struct rouse_workflow **table = tables; *table; table++)
        for (const struct rouse_workflow *workflow = *table; workflow->function; workflow++)
            workflows[count++] = *workflow;
    if (getenv("NOTE_STARTS"))
        worker_effect("loaded");
    if (getenv("THREAD"))
        pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    return rouse_serve(workflows, count,
                       &(struct rouse_serve_options){.service = argv[1], .after_fork = after_fork});
}
