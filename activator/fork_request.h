/* One fork that a template has been asked for. It lasts until the new worker is given its secret.
 * The worker runs none of the user's code before then, so the request can be given up at any
 * time. */
#pragma once

#include "activator/template.h"

/* A zeroed struct means that no fork has been asked for. */
struct fork_request {
    int hello, go;
    struct event *readable; /* NULL until asked for */
    pid_t pid;              /* of whoever said hello; 0 if nobody has */
    bool answered;          /* `hello` is closed, so any new worker is the activator's child */
};

/* Takes `output`, the worker's stdout and stderr. */
bool fork_request_ask(struct fork_request *request, struct template_process *template, int output,
                      struct error *error);

/* Lets the new worker run, or makes it exit if `secret` is NULL. Leaves `request` zeroed. */
void fork_request_end(struct fork_request *request, const char *secret);
