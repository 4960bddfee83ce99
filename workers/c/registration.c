#include "workers/c/registration.h"

#include "common/memory.h"
#include "common/syscalls.h"
#include "workers/c/dial.h"
#include "workers/c/exchange.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A host that hangs up at once must not make its workers spin. */
#define REDIAL_MS 10

/* Lists the types that the daemon has started the worker for, less those that it cannot run. */
static json_t *offered_types(const struct session_options *options)
{
    char *lines = options->secret ? memory_string(getenv("ROUSE_TYPES")) : NULL;
    json_t *types = lines ? json_array() : NULL;
    for (char *rest = lines, *type; (type = strsep(&rest, "\n"));)
        if (!options->serves || options->serves(type, options->argument))
            json_array_append_new(types, json_string(type));
    free(lines);
    return types;
}

static struct request introduction(struct session *session)
{
    const struct session_options *options = session->options;
    struct request request = request_new("register");
    request_integer(&request, "protocol", PROTOCOL_VERSION);
    request_integer(&request, "id", ++session->last_id);
    request_name(&request, "type", "the service type", options->type);
    request_text(&request, "worker", options->secret);
    request_text(&request, "application", options->application);
    request_text(&request, "service", options->service);
    request_flag(&request, "rejoins", options->rejoins && options->secret);
    request_flag(&request, "offers", options->takes_offers);
    request_flag(&request, "grants", options->takes_grants);
    if (session->types)
        json_object_set(request.header, "types", session->types);
    json_object_set_new(request.header, "input", json_boolean(options->wants_input));
    return request;
}

bool registration_make(struct session *session, struct error *error)
{
    session->types = offered_types(session->options);
    struct request request = introduction(session);
    struct frame reply = {0};
    session->registered = request_check(&request, error) &&
                          frame_write(session->link.fd, request.header, NULL, 0, error) &&
                          frame_read(session->link.fd, &session->reader, &reply, error) &&
                          frame_check(reply.header, error);
    const char *machine = json_string_value(json_object_get(reply.header, "machine"));
    session->machine = memory_string(machine ? machine : "");
    if (json_is_true(json_object_get(reply.header, "rejoins")))
        session->daemon_fd =
            sys_pidfd_open((pid_t)json_integer_value(json_object_get(reply.header, "daemon")));
    frame_clear(&reply);
    request_clear(&request);
    return session->registered;
}

/* Waits for `fd`, which may be -1, for at most `timeout`. Returns false if the daemon is gone. */
static bool await(const struct session *session, int fd, int timeout, struct error *error)
{
    struct pollfd watched[] = {{.fd = session->daemon_fd, .events = POLLIN},
                               {.fd = fd, .events = POLLIN}};
    TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), timeout));
    return !watched[0].revents || error_set(error, ERROR_UNAVAILABLE, "roused is gone");
}

static void add_token(const char *token, void *run, void *tokens)
{
    (void)run;
    json_array_append_new(tokens, json_string(token));
}

enum answer {
    TAKEN,
    REFUSED,
    DROPPED
};

static enum answer apply(struct session *session, int fd, struct error *error)
{
    struct request request = introduction(session);
    json_t *tokens = json_array();
    link_lock(&session->link);
    map_each(&session->runs, add_token, tokens);
    link_unlock(&session->link);
    json_object_set_new(request.header, "runs", tokens);
    bool sent = frame_write(fd, request.header, NULL, 0, error);
    request_clear(&request);

    if (!await(session, fd, sent ? -1 : 0, error))
        return REFUSED;
    struct frame reply = {0};
    frame_reader_clear(&session->reader);
    if (!sent || !frame_read(fd, &session->reader, &reply, error))
        return DROPPED;
    bool taken = frame_check(reply.header, error);
    frame_clear(&reply);
    return taken ? TAKEN : REFUSED;
}

/* Returns the connection to a host that has taken the worker, or -1. */
static int find_host(struct session *session, struct error *error)
{
    for (int pause = 0; await(session, -1, pause, error); pause = REDIAL_MS) {
        int fd = dial_daemon(session->options->socket, error);
        if (fd < 0)
            break;
        enum answer answer = apply(session, fd, error);
        if (answer == TAKEN)
            return fd;
        close(fd);
        if (answer == REFUSED)
            break;
    }
    return -1;
}

static void strand(const char *token, void *run, void *unused)
{
    (void)token;
    (void)unused;
    run_strand(run);
}

static void resend(const char *token, void *run, void *unused)
{
    (void)token;
    (void)unused;
    exchange_resend(run);
}

static void rejoin(const char *token, void *run, void *unused)
{
    (void)token;
    (void)unused;
    exchange_rejoin(run);
}

static void rejoin_all(void *argument)
{
    struct session *session = argument;
    map_each(&session->runs, rejoin, NULL);
}

/* With the lock. The lines that a try logged meanwhile go between its name and its outcome. */
static void catch_up(struct session *session)
{
    link_resume(&session->link, rejoin_all, session);
    map_each(&session->runs, resend, NULL);
}

/* By the time that this runs, the connection may have been lost again, and even renewed. */
static void resume(void *argument)
{
    struct session *session = argument;
    link_lock(&session->link);
    if (session->registered && session->link.held)
        catch_up(session);
    link_unlock(&session->link);
}

bool registration_renew(struct session *session, struct error *error)
{
    /* Any other error is the reason of a host that lives, and has hung up on purpose. */
    if (session->daemon_fd < 0 || error->code != ERROR_UNAVAILABLE)
        return false;
    link_lock(&session->link);
    session->registered = false;
    map_each(&session->runs, strand, NULL);
    link_hold(&session->link);
    link_unlock(&session->link);

    int fd = find_host(session, error);
    if (fd < 0)
        return false;
    link_lock(&session->link);
    session->link.fd = fd;
    session->registered = true;
    /* Another thread writes, or a large outcome could keep this one from reading. */
    if (pool_run(&session->pool, resume, session) != 0)
        catch_up(session);
    link_unlock(&session->link);
    return true;
}
