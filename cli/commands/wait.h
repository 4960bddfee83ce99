/* `wait`: an instance's result. */
#pragma once

#include "cli/base/client.h"

/* Prints the answer to a wait that `client` has already asked for, and returns the exit status. */
int wait_for_answer(const struct invocation *invocation, struct client *client, const char *id);

/* How to find out why an answer is taking its time. `tell` gets the `show` object of the instance
 * `id`, or the daemon's status if that is NULL. It returns true once it has printed a cause. */
struct inquiry {
    const char *id;
    bool (*tell)(const json_t *found, const void *context);
    const void *context;
};

/* Receives the answer to the last request, and meanwhile makes the inquiry now and then. */
bool wait_receive(struct client *client, const struct inquiry *inquiry, struct frame *reply,
                  struct error *error);

/* A `tell` that says so if no worker can be started for the instance, or its type is paused. */
bool wait_tell_of_obstacle(const json_t *instance, const void *context);

/* `described` is the instance `id`, or a service if that is NULL. Returns whether it is paused. */
bool wait_tell_of_pause(const json_t *described, const char *id);
