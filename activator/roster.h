/* All the activations. Events only note what has happened; roster_review() then decides afresh
 * what to start, kill and report. */
#pragma once

#include "activator/activation.h"
#include "common/map.h"

struct roster {
    struct activation_setup setup;
    TAILQ_HEAD(, activation) activations; /* oldest first */
    struct map by_secret;
    struct map targets; /* by address_key() */
    int64_t deadline;
    int64_t stopping_since; /* or NEVER */
    bool room_asked;
    int leaving; /* at the last review */
};

void roster_open(struct roster *roster, const struct activation_setup *setup);

/* It must be empty. */
void roster_close(struct roster *roster);

void roster_activate(struct roster *roster, const char *secret, const struct address *address);
void roster_refuse(struct roster *roster, const char *secret, const char *reason);
struct activation *roster_find(const struct roster *roster, const char *secret);

/* `pid` need not be a worker's. */
void roster_reaped(struct roster *roster, pid_t pid, int status, int64_t now);

/* Nothing starts any more, and each worker is killed once its stop_timeout has passed. */
void roster_stop(struct roster *roster, int64_t now);
void roster_kill_all(struct roster *roster, const char *reason);

/* Tells a new host of every service that is not ok. */
void roster_announce(struct roster *roster);

/* `host` is the one child that is neither a worker nor an orphan. Returns when to call again. */
int64_t roster_review(struct roster *roster, pid_t host, int64_t now);

bool roster_empty(const struct roster *roster);
