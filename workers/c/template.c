#include "workers/c/template.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PACKET_BYTES 1024

enum given {
    GIVEN_OUTPUT,
    GIVEN_HELLO,
    GIVEN_GO,
    GIVEN_COUNT
};

struct packet {
    char text[PACKET_BYTES];
    int fds[GIVEN_COUNT];
    size_t fd_count;
};

/* Each thread is a folder in there. */
static long count_threads(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 ? (long)tasks.st_nlink - 2 : 1;
}

static bool receive(int socket, struct packet *packet)
{
    *packet = (struct packet){0};
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(packet->fds))];
    struct msghdr message = {.msg_iov = &(struct iovec){packet->text, sizeof(packet->text) - 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) <= 0)
        return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_type == SCM_RIGHTS) {
        packet->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(packet->fds, CMSG_DATA(rights), packet->fd_count * sizeof(int));
    }
    return true;
}

/* True in the worker. Its parent exits at once, so that the daemon adopts it. */
static bool fork_twice(void)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0 && fork() != 0)
        _exit(EXIT_SUCCESS);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return child == 0;
}

static void become_worker(const int given[GIVEN_COUNT])
{
    if (dup2(given[GIVEN_OUTPUT], STDOUT_FILENO) < 0 ||
        dup2(given[GIVEN_OUTPUT], STDERR_FILENO) < 0 ||
        TEMP_FAILURE_RETRY(write(given[GIVEN_HELLO], "", 1)) != 1)
        _exit(EXIT_FAILURE);
    close(given[GIVEN_OUTPUT]);
    close(given[GIVEN_HELLO]);

    char secret[PACKET_BYTES] = "";
    size_t size = 0;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(
                           read(given[GIVEN_GO], secret + size, sizeof(secret) - 1 - size))) > 0;)
        size += (size_t)got;
    close(given[GIVEN_GO]);
    if (size == 0)
        _exit(EXIT_FAILURE);

    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    setenv("ROUSE_WORKER", secret, 1);
    unsetenv("ROUSE_TEMPLATE");
}

static enum template_role refuse(int socket, const struct error *error)
{
    char text[PACKET_BYTES];
    snprintf(text, sizeof(text), "refuse %.1000s", error->message);
    send(socket, text, strlen(text), MSG_NOSIGNAL);
    return TEMPLATE_REFUSED;
}

enum template_role template_serve(struct error *error)
{
    const char *number = getenv("ROUSE_TEMPLATE");
    if (!number)
        return TEMPLATE_WORKER;
    int socket = (int)strtol(number, NULL, 10);
    long threads = count_threads();
    if (error->code == ERROR_NONE && threads > 1)
        error_set(error, ERROR_INVALID,
                  "%s has %ld threads, and a template must have one: start them in after_fork, or "
                  "use activation = \"spawn\"",
                  program_invocation_name, threads);
    if (error->code != ERROR_NONE)
        return refuse(socket, error);

    send(socket, "ready", strlen("ready"), MSG_NOSIGNAL);
    for (struct packet packet; receive(socket, &packet);) {
        if (strcmp(packet.text, "fork") == 0 && packet.fd_count == GIVEN_COUNT && fork_twice()) {
            close(socket);
            become_worker(packet.fds);
            return TEMPLATE_WORKER;
        }
        for (size_t i = 0; i < packet.fd_count; i++)
            close(packet.fds[i]);
    }
    return TEMPLATE_FINISHED;
}
