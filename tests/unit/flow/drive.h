/* Plays the worker and the store for one flow, in a test's own process. Every decision is committed
 * at once. JSON is written with ' for ". */
#pragma once

#include "host/flow/flow.h"
#include "tests/unit/flow/stored.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define TOP 0
#define PAIR "'op':'parallel','name':'p','count':2"
#define WAIT "'op':'receive','name':'never'"

/* One request, and the answers that it has had. */
struct call {
    struct frame *directives;
    size_t directive_count;
    struct frame reply;
};

struct drive {
    struct stored stored;
    struct flow *flow;
    struct flow_options options;
    int64_t now;
    struct standing standing; /* as of standing() */
    size_t writes;            /* of records */
    size_t note_writes;
    struct changes warned; /* holds every warning so far */
    struct action_list *action_lists;
    size_t action_list_count;
    struct changes *kept; /* what `action_lists` point into */
    size_t kept_count;
    struct call **calls;
    size_t call_count;
    int64_t seen;
    bool loads_little; /* as stored_load_little() does, with one message */
    bool store_stalls; /* nothing that the flow wants is supplied */
    size_t fetches, fetched_messages;
};

extern struct drive drive;

void drive_start(void);
void drive_stop(void);

/* Both drop the flow and load it again. */
void reload(void);
void crash(void);

/* Loads a stranded flow, as a new host does. */
void restart(void);

void pass(int64_t ms);
void cancel(void);
void cancel_now(void);
void send_message(const char *name, const char *data);

/* The inbox is delivered by the next call of these, or by a reload. */
void post(enum mail_kind kind, const char *name, const char *data);
void deliver(void);

/* Answers the action list with that index. */
void outcome(size_t index, enum error_code code, const char *data);

/* `fields` is a printf format for the inside of the header. */
struct call *request(int64_t handle, const char *fields, ...) __attribute__((format(printf, 2, 3)));
struct call *request_with(int64_t handle, const char *payload, const char *fields);
void end(int64_t handle, int status, const char *output);

/* Rejoins the try of `call`'s newest directive. `fields` are those of its request. */
struct call *rejoin(const struct call *call, const char *fields);

/* Opens a step, and ends its try if it gets one. */
struct call *step(int64_t handle, const char *name, const char *output);
struct call *step_with_undo(int64_t handle, const char *name);
struct call *failing_step(int64_t handle, const char *name, int status);
struct call *finish(int status);

/* The handle of a directive, which must have come; and that of the newest. */
int64_t handle_of(const struct call *call, size_t index);
int64_t newest_handle(const struct call *call);

/* A text field of the newest directive, or "". */
const char *newest_text(const struct call *call, const char *key);

/* The `undo` of the newest directive, or "". */
const char *undo_of(const struct call *call);

/* "open", "ok", or the error's name. */
const char *result_of(const struct call *call);
const char *payload_of(const struct call *call);
const char *text_in(const struct frame *frame, const char *key);
int64_t number_in(const struct frame *frame, const char *key);

const struct standing *standing(void);

#define assert_result(call, expected) cr_assert_str_eq(result_of(call), expected)
#define assert_status(expected) cr_assert_str_eq(instance_status_name(standing()->status), expected)
#define assert_mentions(text, part) cr_assert(strstr(text, part), "no %s in: %s", part, text)
