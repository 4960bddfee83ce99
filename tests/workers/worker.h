/* The test worker. A test's service type names one of its workflows. */
#pragma once

#include <rouse.h>

/* Each is ended by a workflow without a function. */
extern const struct rouse_workflow basics_workflows[], branches_workflows[], running_workflows[];

/* Adds a line to the file `effects`. */
void worker_effect(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Steps. The first makes its argument an effect and its output; the second runs ./gate. */
int worker_note(struct rouse *at, void *text);
int worker_gate(struct rouse *at, void *argument);
