/* One fork that a template has been asked for, until the new worker has its secret. Before that
 * the worker runs none of the user's code, so a fork can be given up at any time. */
#pragma once

#include "activator/template.h"

/* A zeroed one has not been asked for. */
struct fork_request {
    int hello, go;
    struct event *readable; /* NULL until asked for */
    pid_t pid;              /* of whoever said hello; 0 if nobody has */
    bool answered;          /* so the worker, if there is one, has fallen to the activator */
};

/* Takes `output`, the worker's stdout and stderr. */
bool fork_request_ask(struct fork_request *request, struct template_process *template, int output,
                      struct error *error);

/* Lets the worker go on; or exit, if `secret` is NULL. Leaves `request` zeroed. */
void fork_request_end(struct fork_request *request, const char *secret);
