/* What an instance is made of, in the terms that the flow rules and the store share. Every struct
 * owns its strings, arrays and references, and its _clear function releases them and zeroes it. */
#pragma once

#include "common/address.h"
#include "common/blob.h"
#include "common/error.h"
#include "common/precondition.h"
#include "common/principal.h"
#include "common/stream.h"

#include <stdint.h>

enum instance_status {
    INSTANCE_EXECUTING,
    INSTANCE_IDLE,
    INSTANCE_SUSPENDED,
    INSTANCE_COMPLETED,
    INSTANCE_FAILED,
    INSTANCE_CANCELLED,
    INSTANCE_TERMINATED,
};

const char *instance_status_name(enum instance_status status);
bool instance_status_parse(const char *name, enum instance_status *status, struct error *error);
bool instance_status_finished(enum instance_status status);

/* Why an instance is suspended, which decides what may resume it. */
enum suspension {
    SUSPENSION_NONE,
    SUSPENSION_OPERATOR,
    SUSPENSION_IN_DOUBT,     /* a once step; only `resolve` goes on */
    SUSPENSION_CHANGED_CODE, /* the code no longer fits the journal */
    SUSPENSION_CRASHES,      /* max_attempts */
    SUSPENSION_ERROR,        /* on_error = "suspend" */
    SUSPENSION_UNDO_FAILED,
};

/* "operator", "in_doubt" and so on; NULL for SUSPENSION_NONE, and back. */
const char *suspension_name(enum suspension suspension);
enum suspension suspension_from_name(const char *name);

/* One operation in the journal. The store gives `entry` no meaning. */
struct record {
    int64_t number;     /* from 1, in the order in which operations were first recorded */
    struct blob *entry; /* a JSON object, written and read by the flow rules */
    struct blob *data;  /* the operation's payload */
    size_t left_bytes;  /* unless 0, `data` is left in the store, and has this size */
};

/* The entry of a step in doubt holds this text, and no other entry does, since a quote within a
 * JSON string is escaped. It is all that the store knows of entries. */
#define RECORD_IN_DOUBT "\"s\":\"in_doubt\""

void record_clear(struct record *record);

struct variable {
    char *name;
    struct blob *value;
};

void variable_clear(struct variable *variable);

/* Everything that reaches an instance from outside is mail, and stays until a save consumes it.
 * The values are stored. */
enum mail_kind {
    MAIL_MESSAGE = 0,       /* name, sender, data */
    MAIL_OUTCOME = 1,       /* of an action list or a child: record, code, name, data */
    MAIL_WAKE = 2,          /* expire the timers that were set by the time `sent` */
    MAIL_RESOLVE_DONE = 3,  /* step `record` (0: the oldest in doubt) did happen, and gave `data` */
    MAIL_RESOLVE_AGAIN = 4, /* it did not */
    MAIL_ACCEPT_CHANGES = 5, /* go on although the code no longer fits */
    MAIL_RETRY = 6,          /* go on from the step or undo that failed */
    MAIL_REVIVE = 7,         /* the same, for an instance that had ended as failed */
    MAIL_FORCE_CHANGES = 8,  /* accept them even where a once step or an undo is lost */
    MAIL_LOCK = 16,          /* see ACTION_LOCK: record, code, data, and the attempt as `name` */
};

/* How a message was addressed. The values are stored. */
enum route {
    ROUTE_ID = 0,
    ROUTE_KEY = 1,
    ROUTE_KEY_OR_START = 2, /* its sender asked for an instance to be started if there was none */
};

/* The `record` of a message whose sender waits for a reply. */
#define MAIL_ASKED 1

struct mail {
    int64_t number; /* rises with each delivery to the instance, and is never used twice */
    enum mail_kind kind;
    int64_t sent;
    char *name; /* in an outcome: the id of the last instance started or sent to, or NULL */
    char *sender;
    char *headers;        /* of a webhook's message, as the text of a JSON object; else NULL */
    char *trace;          /* of a message: see common/trace.h */
    int64_t record;       /* in a message: MAIL_ASKED or 0 */
    char *principal;      /* of a message, unless release 1.0 stored it */
    enum error_code code; /* in an outcome: unless ERROR_NONE, `data` is the message */
    enum route route;     /* of a message */
    struct blob *data;
    size_t left_bytes; /* as in a record; only an outcome in a load may have any */
};

struct mail mail_copy(const struct mail *mail);
size_t mail_bytes(const struct mail *mail); /* of its data, its headers and its trace */
void mail_clear(struct mail *mail);

/* A try of a step that is under way, or that was when its run was lost. It is kept beside the
 * journal, since it is no progress and binds no changed code. */
struct try_note {
    char *key; /* the step's, which is unique within the instance */
    char *name;
    char *path;      /* the names of the scopes around it, as a JSON array */
    char *arguments; /* or NULL */
    int64_t parent;  /* the number of the record around it, or 0 */
    int64_t number;  /* of the step's own record, or 0 while it has none */
    int64_t attempt, began;
    char *progress; /* the last that this try or an earlier one reported, or NULL */
    bool ended;     /* the try is over, and the note stays only for its progress */
};

void try_note_clear(struct try_note *note);

/* Something that may have gone wrong, which Rouse cannot be sure of. */
struct warning {
    char *kind; /* as `show` gives it: "cut_off", "timeout_overrun" and so on */
    char *message;
};

/* A key that at most `slots` may hold at once, over all instances and machines. */
struct lock {
    char *space; /* a type, or its lock_group; the flow rules leave this to the host */
    char *key;
    int64_t slots;
};

/* Stands in for a scope's record where the lock is the one that the instance was started with. */
#define LOCK_OF_START (-1)

struct lock_request {
    struct lock lock;
    int64_t record;  /* of the scope */
    int64_t around;  /* the record of the nearest lock that is held until the scope is over */
    int64_t attempt; /* tells the answers from those to the scope's earlier requests */
    bool breakable;  /* a timeout or another branch could end the wait */
};

/* Reads a request's `lock` and `slots`. `*key` points into the header, or is NULL. */
bool lock_from_request(const json_t *header, const char **key, int64_t *slots, struct error *error);
void lock_clear(struct lock *lock);

/* A request to start an instance. */
struct start {
    char *id;
    struct address address; /* the flow rules know only its type; the host fills in the rest */
    struct blob *input;
    json_t *labels;                    /* an object of strings, or NULL */
    int64_t not_before;                /* 0 for now */
    int priority;                      /* higher is claimed first */
    bool pinned;                       /* only this machine may run it */
    int64_t timeout;                   /* counted from its first load; 0 leaves it to its service */
    char *headers;                     /* as in mail */
    char *trace;                       /* see common/trace.h */
    char *starter_kind, *starter_name; /* who asked, or NULL; a child has its parent's */
    char *starter_uid;                 /* if that is a user */
    struct lock lock;                  /* to hold from before its first load to its end, if any */
    int64_t called_within; /* for a call, its `around` as in struct lock_request; or 0 */
    bool call_breakable;   /* for a call, its `breakable` as in struct lock_request */
};

/* A request to queue a message: for `id`, or else for the unfinished `type` bound to `key`. */
struct send {
    char *id;
    char *type;
    char *key;
    char *name;
    struct blob *data;
    char *principal;
    char *dedupe;
    char *sender;
    char *headers;          /* as in mail */
    char *trace;            /* of the message, and of an instance that it starts */
    struct start *or_start; /* with a key: what to start and bind when nothing is bound */
    struct precondition precondition;
    int64_t if_since; /* the `since` of the approval that it answers, or 0 for any wait or none */
    bool asks;        /* it is a question, and has a `dedupe` under which its reply is kept */
};

/* Read the protocol's `start` and `send` requests. `fresh_id` names the new instance when the
 * request does not, and `now` is what "after" counts from. On failure there is nothing to clear. */
bool start_from_request(struct start *start, const json_t *header, struct blob *payload,
                        const char *fresh_id, int64_t now, struct error *error);
bool send_from_request(struct send *send, const json_t *header, struct blob *payload,
                       const char *fresh_id, struct error *error);
void start_clear(struct start *start);
void send_clear(struct send *send);

/* The reply to the question that the instance received as the mail `number`. It does nothing if the
 * store has no such question, as when a rerun has copied it. */
struct reply {
    int64_t number;
    bool rejects;
    struct blob *data;
};

enum action_kind {
    ACTION_START,
    ACTION_CALL,   /* a start whose outcome is the child's end, with its result or ERROR_FAILED */
    ACTION_SEND,   /* if it `asks`, its outcome is the reply; a rejection is ERROR_FAILED */
    ACTION_REPLY,  /* `name` is the instance's own id; never refused, but only the first counts */
    ACTION_EMIT,   /* never refused */
    ACTION_SET,    /* variable */
    ACTION_BIND,   /* `name` is the key; a conflict if another unfinished instance has it */
    ACTION_LABEL,  /* variable: the label's name and value; refused past LIMIT_LABELS */
    ACTION_CANCEL, /* `name` is a child's id; never refused */
    ACTION_CANCEL_CHILD, /* the same, but refused unless `name` is a child; see `now` */
    ACTION_JOIN,         /* `name` is an id; the outcome is as for a call, or see rules/joins.h */
    ACTION_LEAVE,        /* ends the wait of `joiner`: a join of `name`, or an ask; never refused */
    ACTION_UNBIND,       /* `name` is the key; not found unless this instance has it */
    ACTION_PIN, /* to this machine, with `name` as its folder unless it has one; never refused */
    /* Queues `request`. Its answers are MAIL_LOCK: a refusal, or ERROR_NONE once the lock is held.
     * If that is not at once, ERROR_LOCKED comes first. */
    ACTION_LOCK,
    ACTION_UNLOCK, /* gives up the lock of `request.record`, or its place in the queue */
    ACTION_TRACE,  /* `name` is the instance's trace, unless it has one; never refused */
};

struct action {
    enum action_kind kind;
    struct start start;
    struct send send;
    struct reply reply;
    struct variable variable;
    struct lock_request request; /* a join or an ask has its `around` and `breakable` */
    char *name;
    struct emit emit;
    int64_t joiner;
    bool now; /* a cancel stops running steps too */
};

void action_clear(struct action *action);

/* Actions that take effect with a save: all of them, or none if one is refused. The instance then
 * gets MAIL_OUTCOME for `record`, in the same transaction. Because the outcome is mail, a crash can
 * neither repeat an action list nor lose its answer. */
struct action_list {
    int64_t record; /* 0 when no outcome is wanted */
    struct action *actions;
    size_t action_count;
    struct error *refusal; /* set by the host, as for an unknown type: only the outcome is sent */
};

/* What a save writes, applied in this order. */
struct changes {
    struct record *records; /* new, or replacing the one with the same number */
    size_t record_count;
    struct variable *variables;
    size_t variable_count;
    int64_t *consumed; /* mail numbers */
    size_t consumed_count;
    struct mail *restored; /* messages put back, under the numbers that they had */
    size_t restored_count;
    struct action_list *action_lists;
    size_t action_list_count;
    char **ended_tries; /* the keys of the notes to remove */
    size_t ended_try_count;
    struct try_note *tries; /* new, or replacing the one with the same key */
    size_t try_count;
    struct warning *warnings;
    size_t warning_count;
};

/* Adds a warning, and copies both texts. */
void changes_warn(struct changes *changes, const char *kind, const char *message);

bool changes_empty(const struct changes *changes);
void changes_clear(struct changes *changes);

/* Where an instance stands after a save. */
struct standing {
    enum instance_status status;
    int64_t next_timer;    /* or NEVER */
    json_t *waiting_for;   /* an array of distinct message names, or NULL */
    size_t others_awaited; /* names that are not in `waiting_for`; if any, every message wakes it */
    /* By message name, the filters of the receives that wait for it, as [from_group, not_starter].
     * A message that passes none of its name's is refused. It is NULL if no name has any. */
    json_t *filters;
    enum suspension suspension;
    char *reason;        /* why it is suspended, failed or cancelled, or waits to retry */
    struct blob *result; /* when finished */
    bool undone;         /* it has failed, and undos have run, so it cannot be retried */
    bool needs_force;    /* it is suspended for changes that accepting alone does not settle */
    bool starts_over;    /* `continue`: executing, with an empty journal and `input` */
    struct blob *input;
};

void standing_clear(struct standing *standing);

/* What is needed to begin a run of an instance. The rest is left in the store until it is wanted.
 */
struct instance {
    char *id;
    char *incarnation;
    struct starter starter;
    char *folder; /* the name that ACTION_PIN gave it, or NULL */
    struct blob *input;
    char *headers;          /* as in mail, if a webhook started it */
    char *trace;            /* see common/trace.h */
    int64_t scheduled;      /* the time for which a schedule started it, or 0 */
    int64_t deadline;       /* when its timeout passes, or 0 if it has none */
    bool cancelled;         /* a cancel was acknowledged */
    bool cancelled_now;     /* and it was to stop the running steps too */
    bool crashed;           /* some run since the last orderly unload was lost */
    struct record *records; /* by number */
    size_t record_count;
    struct variable *variables;
    size_t variable_count;
    bool variables_left; /* it has others */
    struct mail *mail;   /* by number */
    size_t mail_count;
    /* Messages with numbers past the first of these, and up to the second, are left out. */
    int64_t messages_through, messages_left_through;
    size_t largest_left; /* of the payloads that the load came across and left out */
    struct try_note *tries;
    size_t try_count;
};

void instance_clear(struct instance *instance);

/* Roughly what a loaded instance takes beside its payloads: for itself, and for each record or
 * variable. */
#define INSTANCE_BASE_BYTES 4096
#define INSTANCE_ITEM_BYTES 768

enum want_kind {
    WANT_RECORD,   /* the payload of the record `number` */
    WANT_OUTCOME,  /* the payload of the mail `number` */
    WANT_VARIABLE, /* the value of `name` */
    WANT_MESSAGES, /* the first of those called `name`, past `number` and up to `through` */
};

/* Something that was left in the store, and that a run now needs. */
struct want {
    enum want_kind kind;
    char *name;
    int64_t number, through;
    int limit;       /* the most messages to give */
    int64_t receive; /* the record of the `fresh` receive that they are for, or 0 */
};

/* The store's answer to a want. */
struct supply {
    bool found;
    struct blob *data;
    struct mail *messages; /* by number */
    size_t message_count;
    int64_t through; /* no message of that name up to this number was passed over */
};

void want_clear(struct want *want);
void supply_clear(struct supply *supply);
