#include "workers/c/exchange.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct exchange_frame {
    struct frame frame;
    STAILQ_ENTRY(exchange_frame) next;
};

struct helper {
    struct exchange *exchange;
    void (*job)(void *argument);
    void *argument;
};

static void key_of(json_int_t id, char key[EXCHANGE_KEY_SIZE])
{
    snprintf(key, EXCHANGE_KEY_SIZE, "%" JSON_INTEGER_FORMAT, id);
}

/* With the lock: whether the exchange goes on with the next host. */
static bool outlasts(const struct exchange *exchange)
{
    return exchange && (exchange->kind == EXCHANGE_LASTING || exchange->attempt.owed);
}

/* Takes the contents of `frame`. */
static void push(struct exchange *exchange, struct frame *frame)
{
    struct exchange_frame *queued = memory_zeroed(sizeof(*queued));
    queued->frame = *frame;
    *frame = (struct frame){0};
    STAILQ_INSERT_TAIL(&exchange->frames, queued, next);
}

/* Registers `exchange`, if there is one, before a reply can come. `granted` is its first frame, if
 * it has a header and the request is sent. */
static void send_request(struct run *run, struct request *request, struct exchange *exchange,
                         struct frame granted)
{
    struct session *session = run->session;
    size_t length;
    char *line = frame_line(request->header, request->payload.size, &length);

    link_lock(&session->link);
    if (exchange) {
        map_put(&session->exchanges, exchange->key, exchange);
        LIST_INSERT_HEAD(&run->exchanges, exchange, siblings);
    }
    if (run_may_send(run, outlasts(exchange))) {
        link_queue(&session->link, line, length);
        link_queue(&session->link, request->payload.data, request->payload.size);
        if (granted.header && attempt_hear(&exchange->attempt, granted.header))
            push(exchange, &granted);
    }
    link_unlock(&session->link);
    frame_clear(&granted);
    free(line);
}

void exchange_tell(struct run *run, struct request *request)
{
    send_request(run, request, NULL, (struct frame){0});
}

static void prepare(struct exchange *exchange, struct run *run, struct request *request,
                    enum exchange_kind kind)
{
    *exchange = (struct exchange){.run = run, .request = request, .kind = kind};
    attempt_open(&exchange->attempt, run);
    STAILQ_INIT(&exchange->frames);
    json_int_t id = ++run->session->last_id;
    key_of(id, exchange->key);
    request_integer(request, "id", id);
}

void exchange_open(struct exchange *exchange, struct run *run, struct request *request,
                   enum exchange_kind kind)
{
    prepare(exchange, run, request, kind);
    send_request(run, request, exchange, (struct frame){0});
}

void exchange_open_granted(struct exchange *exchange, struct run *run, struct request *request,
                           json_t *directive)
{
    prepare(exchange, run, request, EXCHANGE_ORDINARY);
    send_request(run, request, exchange, (struct frame){.header = directive});
}

void exchange_rejoin(struct run *run)
{
    struct exchange *exchange;
    LIST_FOREACH (exchange, &run->exchanges, siblings)
        if (!run->stopped && exchange->attempt.owed)
            attempt_rejoin(&exchange->attempt, exchange->request->header);
}

void exchange_resend(struct run *run)
{
    struct exchange *exchange;
    LIST_FOREACH (exchange, &run->exchanges, siblings) {
        if (!run->stopped && exchange->attempt.owed)
            attempt_resend_end(&exchange->attempt);
        if (run->stopped || exchange->kind != EXCHANGE_LASTING)
            continue;
        size_t length;
        char *line =
            frame_line(exchange->request->header, exchange->request->payload.size, &length);
        link_queue(&run->session->link, line, length);
        free(line);
        link_queue(&run->session->link, exchange->request->payload.data,
                   exchange->request->payload.size);
    }
}

static void pop(struct exchange *exchange, struct frame *frame)
{
    struct exchange_frame *first = STAILQ_FIRST(&exchange->frames);
    STAILQ_REMOVE_HEAD(&exchange->frames, next);
    *frame = first->frame;
    free(first);
}

enum exchange_event exchange_next(struct exchange *exchange, struct frame *frame)
{
    struct run *run = exchange->run;
    link_lock(&run->session->link);
    while (!run->stopped && STAILQ_EMPTY(&exchange->frames) &&
           (!run->stranded || outlasts(exchange)))
        link_sleep(&run->session->link, &exchange->sleeper);
    bool stopped = run->stopped || STAILQ_EMPTY(&exchange->frames);
    if (!stopped)
        pop(exchange, frame);
    link_unlock(&run->session->link);

    if (stopped)
        return EXCHANGE_STOPPED;
    return json_is_string(json_object_get(frame->header, "do")) ? EXCHANGE_DIRECTIVE
                                                                : EXCHANGE_REPLY;
}

static void help(void *argument)
{
    struct helper *helper = argument;
    struct exchange *exchange = helper->exchange;
    struct link *link = &exchange->run->session->link;
    helper->job(helper->argument);
    free(helper);

    link_lock(link);
    if (--exchange->helpers == 0)
        link_wake(link, &exchange->sleeper);
    link_unlock(link);
}

bool exchange_delegate(struct exchange *exchange, void (*job)(void *argument), void *argument)
{
    struct session *session = exchange->run->session;
    struct helper *helper = memory_zeroed(sizeof(*helper));
    *helper = (struct helper){exchange, job, argument};

    link_lock(&session->link);
    bool started = pool_run(&session->pool, help, helper) == 0;
    exchange->helpers += started;
    link_unlock(&session->link);

    if (!started) {
        free(helper);
        run_abandon(exchange->run, "crash",
                    "the worker cannot start another thread; give the parallel a limit");
    }
    return started;
}

void exchange_close(struct exchange *exchange)
{
    struct session *session = exchange->run->session;
    link_lock(&session->link);
    while (exchange->helpers > 0)
        link_sleep(&session->link, &exchange->sleeper);
    map_remove(&session->exchanges, exchange->key);
    LIST_REMOVE(exchange, siblings);
    link_unlock(&session->link);

    attempt_close(&exchange->attempt);
    while (!STAILQ_EMPTY(&exchange->frames)) {
        struct frame frame;
        pop(exchange, &frame);
        frame_clear(&frame);
    }
}

void exchange_deliver(struct session *session, struct frame *frame)
{
    char key[EXCHANGE_KEY_SIZE];
    key_of(json_integer_value(json_object_get(frame->header, "id")), key);
    struct exchange *exchange = map_get(&session->exchanges, key);

    if (!exchange || !attempt_hear(&exchange->attempt, frame->header))
        return;
    exchange->kind = EXCHANGE_ORDINARY;
    link_wake(&session->link, &exchange->sleeper);

    /* A lost run is not an answer for the workflow. Its `unload` is on the way. */
    const char *error = json_string_value(json_object_get(frame->header, "error"));
    if (error && error_from_name(error) == ERROR_OWNERSHIP_LOST)
        return;
    push(exchange, frame);
}
