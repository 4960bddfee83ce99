/* The client: one blocking request at a time, on a connection of its own. */
#include "workers/c/rouse.h"

#include "common/frame.h"
#include "common/memory.h"
#include "common/rundir.h"
#include "workers/c/dial.h"
#include "workers/c/request.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct rouse_client {
    char *socket;
    int fd;
    struct frame_reader reader;
    struct blob *result;
    struct error error;
    char ending[16]; /* the status of an instance that did not complete */
};

struct rouse_client *rouse_client_new(const char *socket)
{
    struct rouse_client *client = memory_zeroed(sizeof(*client));
    client->socket = memory_string(socket);
    client->fd = -1;
    return client;
}

static void disconnect(struct rouse_client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    client->fd = -1;
    frame_reader_clear(&client->reader);
}

void rouse_client_free(struct rouse_client *client)
{
    if (!client)
        return;
    disconnect(client);
    blob_unref(client->result);
    free(client->socket);
    free(client);
}

static bool ensure_connection(struct rouse_client *client, struct request *request)
{
    /* Between requests the daemon says nothing, so anything to read means that it has gone. */
    if (client->fd >= 0 && poll(&(struct pollfd){.fd = client->fd, .events = POLLIN}, 1, 0) == 0)
        return true;
    disconnect(client);
    char *socket = client->socket ? memory_string(client->socket) : rundir_find_socket();
    client->fd = dial_daemon(socket, &client->error);
    free(socket);
    request_integer(request, "protocol", PROTOCOL_VERSION);
    return client->fd >= 0;
}

static bool read_last_reply(struct rouse_client *client, struct frame *reply)
{
    do {
        frame_clear(reply);
        if (!frame_read(client->fd, &client->reader, reply, &client->error))
            return false;
    } while (json_is_true(json_object_get(reply->header, "more")));
    return true;
}

/* Takes the request. The caller clears `reply`, whatever the status. */
static int ask(struct rouse_client *client, struct request *request, struct frame *reply)
{
    struct error *error = &client->error;
    error->code = ERROR_NONE;
    error->message[0] = client->ending[0] = '\0';
    request_integer(request, "id", 1);

    if (request_check(request, error) && ensure_connection(client, request)) {
        if (frame_write(client->fd, request->header, request->payload.data, request->payload.size,
                        error) &&
            read_last_reply(client, reply))
            frame_check(reply->header, error);
        else
            disconnect(client);
    }
    request_clear(request);
    return error->code == ERROR_NONE ? ROUSE_OK : error_exit_status(error->code);
}

static int ask_for_id(struct rouse_client *client, struct request *request, struct rouse_id *id)
{
    struct frame reply = {0};
    int status = ask(client, request, &reply);
    request_read_id(reply.header, id);
    frame_clear(&reply);
    return status;
}

static int ask_for_result(struct rouse_client *client, struct request *request,
                          struct rouse_bytes *result)
{
    struct frame reply = {0};
    int status = ask(client, request, &reply);
    const char *ending = json_string_value(json_object_get(reply.header, "status"));
    const char *reason = json_string_value(json_object_get(reply.header, "reason"));
    if (status == ROUSE_OK && ending && strcmp(ending, "completed") != 0) {
        snprintf(client->ending, sizeof(client->ending), "%s", ending);
        error_set(&client->error, ERROR_FAILED, "%s", reason && *reason ? reason : ending);
        status = ROUSE_FAILED;
    }

    blob_unref(client->result);
    client->result = blob_ref(reply.payload);
    if (result)
        *result = (struct rouse_bytes){blob_data(client->result), blob_size(client->result)};
    frame_clear(&reply);
    return status;
}

int rouse_client_start_sized(struct rouse_client *client, const char *type,
                             struct rouse_bytes input, struct rouse_id *id,
                             const struct rouse_start_options *options, size_t size)
{
    struct request request = request_start("start", type, input, options, size);
    return ask_for_id(client, &request, id);
}

int rouse_client_send_sized(struct rouse_client *client, const char *instance, const char *name,
                            struct rouse_bytes data, const struct rouse_send_options *options,
                            size_t size)
{
    struct request request = request_send(instance, name, data, options, size);
    return ask_for_id(client, &request, options ? options->receiver : NULL);
}

int rouse_client_wait(struct rouse_client *client, const char *instance, int64_t timeout,
                      struct rouse_bytes *result)
{
    struct request request = request_new("wait");
    request_name(&request, "instance", "the instance id", instance);
    if (timeout != ROUSE_FOREVER)
        request_integer(&request, "timeout", timeout);
    return ask_for_result(client, &request, result);
}

int rouse_client_call_sized(struct rouse_client *client, const char *type, struct rouse_bytes input,
                            struct rouse_bytes *result, const struct rouse_start_options *options,
                            size_t size)
{
    struct request request = request_start("start", type, input, options, size);
    request_flag(&request, "wait", true);
    return ask_for_result(client, &request, result);
}

const char *rouse_client_error(const struct rouse_client *client)
{
    return client->error.message;
}

const char *rouse_client_error_name(const struct rouse_client *client)
{
    if (client->ending[0] || client->error.code == ERROR_NONE)
        return client->ending;
    return error_name(client->error.code);
}
