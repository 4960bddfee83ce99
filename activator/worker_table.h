/* All the activations and templates. Events only note what has happened; roster_review() then
 * decides afresh what to start, kill and report. */
#pragma once

#include "activator/activation.h"
#include "common/map.h"

struct roster {
    const struct setup *setup;
    struct templates templates;
    TAILQ_HEAD(, activation) activations; /* oldest first */
    struct map by_secret;
    struct map targets; /* by address_key() */
    int64_t deadline;
    int64_t stopping_since; /* or NEVER */
    bool room_asked;
    int leaving; /* at the last review */
};

void roster_open(struct roster *roster, const struct setup *setup);

/* It must be empty. */
void roster_close(struct roster *roster);

void roster_activate(struct roster *roster, const char *secret, const struct address *address);
void roster_refuse(struct roster *roster, const char *secret, const char *reason);
struct activation *roster_find(const struct roster *roster, const char *secret);

/* `pid` need not be a worker's. */
void roster_reaped(struct roster *roster, pid_t pid, int status, int64_t now);

/* Nothing starts any more, and each worker is killed once its stop_timeout has passed. A second
 * call kills the templates. */
void roster_stop(struct roster *roster, int64_t now);
void roster_kill_all(struct roster *roster, const char *reason);

/* Tells a new host of every service that is not ok. */
void roster_announce(struct roster *roster);

/* Both are for every address of `type`: forget its failed starts; drop its templates. */
void roster_reset(struct roster *roster, const char *type);
void roster_recycle(struct roster *roster, const char *type, int64_t now);

/* The setup has a new config. */
void roster_reconfigure(struct roster *roster, int64_t now);

/* The children that are neither the roster's nor orphans; 0 where there is none. */
struct roster_others {
    pid_t host, janitor;
};

/* Whether `child` is one of those, a worker or a template. */
bool roster_knows(const struct roster *roster, struct roster_others others, pid_t child);

/* Returns when to call again. */
int64_t roster_review(struct roster *roster, struct roster_others others, int64_t now);

/* Templates own nothing in the store, so only the second waits for them. */
bool roster_workers_gone(const struct roster *roster);
bool roster_empty(const struct roster *roster);
