#include "activator/fork_request.h"

#include "common/log.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The pid comes from the kernel's record of who wrote, so a template cannot pass off an unrelated
 * process as its worker. */
static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct fork_request *request = context;
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(struct ucred))];
    } control = {.space = ""};
    char byte;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size > 0 && control.header.cmsg_type == SCM_CREDENTIALS) {
        struct ucred writer;
        memcpy(&writer, control.space + CMSG_LEN(0), sizeof(writer));
        request->pid = writer.pid;
    } else if (size == 0 || (size < 0 && errno != EAGAIN)) {
        request->answered = true;
        event_del(request->readable);
    }
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

bool fork_request_ask(struct fork_request *request, struct template_process *template, int output,
                      struct error *error)
{
    int hello[2] = {-1, -1}, go[2] = {-1, -1};
    bool made = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, hello) == 0 &&
                setsockopt(hello[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
                socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, go) == 0;
    bool asked = made ? template_ask(template, (int[]){output, hello[1], go[1]}, error)
                      : error_set(error, ERROR_UNAVAILABLE, "cannot make a socket for a fork: %m");
    close(output);
    close_if_open(hello[1]);
    close_if_open(go[1]);
    if (!asked) {
        close_if_open(hello[0]);
        close_if_open(go[0]);
        return false;
    }
    *request = (struct fork_request){.hello = hello[0], .go = go[0]};
    request->readable =
        event_new(template->setup->base, hello[0], EV_READ | EV_PERSIST, on_readable, request);
    assert(request->readable);
    event_add(request->readable, NULL);
    return true;
}

void fork_request_end(struct fork_request *request, const char *secret)
{
    if (!request->readable)
        return;
    if (secret && send(request->go, secret, strlen(secret), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        log_debug("forked worker %d did not wait for its secret: %m", request->pid);
    event_free(request->readable);
    close(request->hello);
    close(request->go);
    *request = (struct fork_request){0};
}
