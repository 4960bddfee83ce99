/* Reads a request for an operation, and refuses one that is wrong no matter what the journal
 * holds. */
#pragma once

#include "host/flow/model.h"

#define DIGEST_BYTES 64

/* Its pointers all point into the request, so it has nothing to free. */
struct parsed_request {
    enum kind kind;
    const char *name;
    const struct frame *request;
    bool concurrent;
    int64_t flags;    /* for the entry */
    int64_t until;    /* a sleep's end, or a timeout's; NEVER without one */
    int64_t duration; /* a sleep's; 0 if it gave a time instead */
    json_t *undo;

    const char *arguments;
    char digest[DIGEST_BYTES + 1]; /* empty without one */
    const char *preview;
    struct step_policy policy;
    const char *value; /* a label's */
    json_t *sync;
    struct sender_filter filter; /* a receive's */
    json_t *others;              /* a receive's names after the first, or NULL */
    const char *lock;
    int64_t slots;
    int64_t count, limit, undo_limit;

    /* What is wrong with its payload. A recorded operation no longer needs one, so this fails only
     * a new operation, and is recorded as its outcome. */
    struct error problem;
};

/* `parsed->name` is set as soon as it is known, so that a refusal can use it. */
bool parse_request(struct parsed_request *parsed, enum kind kind, const struct frame *request,
                   const struct body *body, int64_t now, struct error *error);

/* The rest are for each kind's own parser. */

/* Adds `flag` to `parsed->flags` if the field is true. */
bool parse_flag(struct parsed_request *parsed, const char *key, enum entry_flag flag,
                struct error *error);

/* Leaves `*ms` as it is if the field is absent. */
bool parse_duration(const struct parsed_request *parsed, const char *key, int64_t *ms,
                    struct error *error);

/* Sets `parsed->until` from the field `timeout`. */
bool parse_timeout(struct parsed_request *parsed, int64_t now, struct error *error);

/* Sets `parsed->undo`, and the flag that records whether there is one. */
void parse_undo(struct parsed_request *parsed);

/* Refuses a time that is too late for a timer. */
bool parse_check_time(int64_t time, struct error *error);

/* Returns NULL if the field is absent or null. */
json_t *parse_optional(const struct parsed_request *parsed, const char *key);
