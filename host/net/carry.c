#include "host/net/carry.h"

#include "common/memory.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_IN_A_MESSAGE 253 /* the kernel's limit */

struct carry {
    json_t *about;
    struct evbuffer *text;
    int *descriptors;
    size_t count;
};

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(MOST_IN_A_MESSAGE * sizeof(int))];
};

static void add_line(struct carry *carry, const json_t *json)
{
    char *line = json_dumps(json, JSON_COMPACT);
    evbuffer_add_printf(carry->text, "%s\n", line);
    free(line);
}

static struct carry *new_empty(void)
{
    struct carry *carry = memory_zeroed(sizeof(*carry));
    carry->text = evbuffer_new();
    return carry;
}

struct carry *carry_new(json_t *about)
{
    struct carry *carry = new_empty();
    carry->about = about;
    add_line(carry, about);
    return carry;
}

static json_t *size_of(const struct evbuffer *bytes)
{
    return json_integer(bytes ? (json_int_t)evbuffer_get_length(bytes) : 0);
}

void carry_add(struct carry *carry, struct carried connection)
{
    json_object_set_new(connection.about, "unread", size_of(connection.unread));
    json_object_set_new(connection.about, "unsent", size_of(connection.unsent));
    add_line(carry, connection.about);
    json_decref(connection.about);
    if (connection.unread)
        evbuffer_add_buffer(carry->text, connection.unread);
    if (connection.unsent)
        evbuffer_add_buffer(carry->text, connection.unsent);
    *APPEND(carry->descriptors, carry->count) = connection.fd;
}

static bool send_descriptors(int socket, const int *descriptors, size_t count)
{
    union control control = {.space = ""};
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
    memcpy(control.space + CMSG_LEN(0), descriptors, count * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){(char *)"", 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(count * sizeof(int))};
    return sendmsg(socket, &message, MSG_DONTWAIT) > 0;
}

bool carry_send(struct carry *carry, int socket)
{
    int file = memfd_create("roused-connections", MFD_CLOEXEC);
    if (file < 0)
        return false;
    bool sent = true;
    while (sent && evbuffer_get_length(carry->text) > 0)
        sent = evbuffer_write(carry->text, file) > 0;
    sent = sent && lseek(file, 0, SEEK_SET) == 0 && send_descriptors(socket, &file, 1);
    close(file);
    for (size_t done = 0; sent && done < carry->count; done += MOST_IN_A_MESSAGE)
        sent = send_descriptors(socket, carry->descriptors + done,
                                MIN(carry->count - done, MOST_IN_A_MESSAGE));
    return sent;
}

static bool receive_descriptors(int socket, struct carry *carry)
{
    union control control = {.space = ""};
    char byte;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    if (recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) <= 0)
        return false;
    for (size_t at = CMSG_LEN(0); at < control.header.cmsg_len; at += sizeof(int))
        memcpy(APPEND(carry->descriptors, carry->count), control.space + at, sizeof(int));
    return true;
}

static json_t *take_line(struct carry *carry)
{
    size_t size;
    char *line = evbuffer_readln(carry->text, &size, EVBUFFER_EOL_LF);
    json_t *json = line ? json_loadb(line, size, 0, NULL) : NULL;
    free(line);
    return json;
}

struct carry *carry_receive(int socket)
{
    struct carry *carry = new_empty();
    if (!receive_descriptors(socket, carry) || carry->count == 0) {
        carry_free(carry);
        return NULL;
    }
    int file = carry->descriptors[0];
    carry->count = 0;
    char piece[BUFSIZ];
    for (ssize_t size; (size = read(file, piece, sizeof(piece))) > 0;)
        evbuffer_add(carry->text, piece, (size_t)size);
    close(file);
    while (receive_descriptors(socket, carry))
        continue;
    carry->about = take_line(carry);
    return carry;
}

const json_t *carry_about(const struct carry *carry)
{
    return carry->about;
}

static struct evbuffer *take_bytes(struct carry *carry, const json_t *about, const char *key)
{
    struct evbuffer *bytes = evbuffer_new();
    evbuffer_remove_buffer(carry->text, bytes,
                           (size_t)json_integer_value(json_object_get(about, key)));
    return bytes;
}

void carry_each(struct carry *carry, void (*take)(const struct carried *connection, void *context),
                void *context)
{
    for (size_t i = 0; i < carry->count; i++) {
        struct carried connection = {.fd = carry->descriptors[i], .about = take_line(carry)};
        connection.unread = take_bytes(carry, connection.about, "unread");
        connection.unsent = take_bytes(carry, connection.about, "unsent");
        if (connection.about)
            take(&connection, context);
        else
            close(connection.fd);
        evbuffer_free(connection.unread);
        evbuffer_free(connection.unsent);
        json_decref(connection.about);
    }
}

void carry_free(struct carry *carry)
{
    if (!carry)
        return;
    json_decref(carry->about);
    evbuffer_free(carry->text);
    free(carry->descriptors);
    free(carry);
}
