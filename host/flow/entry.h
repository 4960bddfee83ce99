/* What the journal says about one operation, and its stored form, which docs/internals/flow.md has.
 */
#pragma once

#include "common/instance.h"
#include "host/flow/kind.h"
#include "host/flow/state.h"

/* The values are stored. */
enum interruption {
    INTERRUPTION_NONE = 0,
    INTERRUPTION_CANCEL = 1,
    INTERRUPTION_SIBLING = 2,
    INTERRUPTION_RACE = 3,
    INTERRUPTION_TIMEOUT = 4,
    INTERRUPTION_ABANDONED = 5, /* the code that opened the operation ended without waiting */
    INTERRUPTION_DEADLINE = 6,
    INTERRUPTION_WITHDRAWN = 7, /* the code took back this one operation: see withdraw.h */
};

/* The values are stored. */
enum entry_flag {
    ENTRY_BEGUN = 1 << 0, /* a scope, parallel or wait got past its start */
    ENTRY_ATOMIC = 1 << 1,
    ENTRY_COMMITTING = 1 << 2, /* an atomic scope waits for the outcome of its actions */
    ENTRY_ANY = 1 << 3,
    ENTRY_EACH = 1 << 4,
    ENTRY_ONCE = 1 << 5,
    ENTRY_FRESH = 1 << 6,
    ENTRY_RETURNED = 1 << 7,  /* the message went back to the inbox */
    ENTRY_SUSPENDED = 1 << 8, /* its failure suspended the instance */
    ENTRY_SKIPPABLE = 1 << 9, /* changed code may pass over it */
    ENTRY_REPLACED = 1 << 10, /* changed code has another kind of operation under its key */
    ENTRY_UNCLEAN = 1 << 11,  /* a step's try has failed, and its cleanup has yet to succeed */
    /* A step or scope has one of these two, unless release 1.0 recorded it. */
    ENTRY_UNDO = 1 << 12,
    ENTRY_NO_UNDO = 1 << 13,
    ENTRY_ONCE_WAIVED = 1 << 14,     /* an operator has forced the code past this once step */
    ENTRY_UNDO_WAIVED = 1 << 15,     /* an operator has given up its undo */
    ENTRY_REFUSED = 1 << 16,         /* another operation was open in its scope */
    ENTRY_OTHER_ARGUMENTS = 1 << 17, /* its digest has differed, and is not compared any more */
    ENTRY_LAST_CALL = 1 << 18,       /* its code ended on its failure, though later records exist */
    ENTRY_VALUE_KEPT = 1 << 20,      /* its payload is what it wrote, which only a rerun needs */
    ENTRY_COPIED = 1 << 21,          /* it was done by the instance that this one is a rerun of */
    ENTRY_SECRET = 1 << 22,          /* its arguments and its payload are never shown */
    /* The call before it was refused without a record, and must not be given its outcome. */
    ENTRY_AFTER_REFUSAL = 1 << 23,
};

/* Where a scope is with its lock on a key. The values are stored. */
enum lock_stage {
    LOCK_NONE = 0,
    LOCK_ASKED = 1, /* the store has not answered yet */
    LOCK_QUEUED = 2,
    LOCK_HELD = 3,
    LOCK_LENT = 4, /* it shares the hold that another scope has for its undos */
    LOCK_OWED = 5, /* it has ended, and changed code went past it before its undos had run */
};

struct entry {
    enum kind kind;
    enum state state; /* changed only by journal_set_state() */
    int64_t flags;

    /* The key. */
    int64_t parent;
    char *name; /* NULL for a sleep */
    /* This counts from 0. A branch has its index here, and an undo the record that it undoes. */
    int64_t occurrence;

    int64_t began, ended;
    int64_t until;     /* its timer, or NEVER */
    int64_t duration;  /* what a sleep was asked for; 0 if there is none to compare */
    int64_t end_order; /* its place among the steps, scopes and branches that have ended */
    /* The turns of its last reply and of its body's directive, or 0; see order.h. */
    int64_t turn, begin_turn;
    int64_t ordered; /* 1 on the first record of a journal that has had turns from its start */
    int64_t resets;  /* how often an operator has reset it */

    /* The failure. A scope or parallel gets one as soon as it is certain to fail, while it still
     * runs. */
    enum error_code code;
    int64_t status;
    char *message;
    int64_t interruption; /* what the call returned in place of its outcome */

    char *arguments;
    char *digest;           /* of the data that a step or a child was given, or NULL */
    int64_t tries;          /* how many of a step's tries have ended */
    char *ran_with;         /* a once step's own arguments, if others have been accepted since */
    int64_t last_try_ended; /* kept only while the step waits to be tried again */
    json_t *errors; /* its last failed tries, each [attempt, at, status, message], or NULL */

    /* The number of the message that a receive took, and when that was sent. While a `fresh`
     * receive waits, the number is that of the last message that it must pass over. */
    int64_t message_number, sent;
    int64_t route;    /* of the message that a receive took, in case a lost race gives it back */
    char *principal;  /* of the message that a receive took */
    char *from_group; /* these two are a receive's filter */
    int64_t not_starter;
    json_t *others;     /* a receive's names after the first, or NULL */
    char *received;     /* the name of the message that it took, if that is one of those */
    int64_t asked;      /* MAIL_ASKED if that message is a question */
    int64_t question;   /* of a reply: the record of the receive that it answers */
    int64_t rejections; /* how often an ask was rejected before an operator reset it */

    char *counterpart; /* a message's sender; the instance started, called or sent to */
    char *headers;     /* of a message that a webhook sent */
    char *trace;       /* of a message */
    json_t *sync;      /* the variables that a scope names, or NULL */
    char *lock;        /* the key that a scope locks, or NULL */
    int64_t slots, lock_stage, lock_attempt;
    int64_t count, limit; /* of a parallel's branches */
    int64_t undo_limit;   /* how many of them may be undone at once; 0 is 1 */
    int64_t winner;       /* the index of a race's winner plus one, or 0 */

    int64_t retries; /* how many more children a call may start, after the one that it has */
    char *ending;    /* the status of the instance that a call or join saw end without a result */
};

bool entry_has(const struct entry *entry, enum entry_flag flag);
bool entry_ended(const struct entry *entry);

/* The name of the message that a receive took. */
const char *entry_message_name(const struct entry *entry);

/* The first says whether it is a synchronized or atomic scope, and the second whether it locks
 * every variable. */
bool entry_synchronized(const struct entry *entry);
bool entry_covers_all(const struct entry *entry);

/* Fills in a new entry, or one that an operator has reset, from the request that opens it. */
void entry_begin(struct entry *entry, int64_t now, int64_t flags, const char *arguments,
                 const char *digest);

/* Returns its arguments, or NULL if it has none that may be shown. */
const char *entry_shown_arguments(const struct entry *entry);

/* Hashes a step's place in the workflow. Its record's number would not do, because a try that is
 * lost in a crash may have no record, and the next try must get the same value. */
uint64_t entry_step_hash(const struct entry *entry);

/* Returns the key that a step's tries are given, as a new string. */
char *entry_step_key(const struct entry *entry, const char *incarnation);

/* Returns the `place` that they are given, by which a later host finds the step again. */
json_t *entry_step_place(const struct entry *entry);

/* Adds the failure of a step's last try to its errors, and drops the oldest if they are full. */
void entry_add_error(struct entry *entry, int64_t now, const char *message);

/* Roughly what the step's errors add to its record. */
size_t entry_errors_bytes(const struct entry *entry);

/* Copies `message`, which may be NULL. */
void entry_set_error(struct entry *entry, enum error_code code, int64_t status,
                     const char *message);

/* Takes `path`, the names of the scopes around the operation, which only `history` reads. */
struct blob *entry_encode(const struct entry *entry, json_t *path);

/* `path` may be NULL. On failure there is nothing to clear. */
bool entry_decode(const struct blob *stored, struct entry *entry, json_t **path);

/* Returns a record's entry as a saved history gives it, or NULL if it is no JSON. `*secret` says
 * whether its payload must be left out. */
json_t *entry_export(const struct record *record, bool *secret);

void entry_clear(struct entry *entry);
