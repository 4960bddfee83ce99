/* Builds the text of error messages and reasons, which name an operation and say what became of it.
 * Every result is a new string. */
#pragma once

#include "host/flow/model.h"

/* Names an operation, as in: step "pay" in order/1. `name` may be NULL. */
char *explain_operation(const struct node *parent, const char *op, const char *name);
char *explain_node(const struct node *node);

/* Joins the names of the node and of those around it with slashes. Returns NULL for the
 * workflow. */
char *explain_path(const struct node *node);

/* Puts the last line of a message of several lines in front of it, because that line is the error
 * in a command's stderr and in a Python traceback. NULL stays NULL. */
char *explain_lead(const char *message);

char *explain_cleanup_failure(const struct node *node, int64_t status, const char *message);

/* Says what an interruption came from. This result is a constant. */
const char *explain_cause(enum interruption interruption);

/* Says why the node's call fails, from its entry. */
char *explain_failure(const struct node *node);

/* `operation` is from explain_operation(). */
char *explain_interruption(const char *operation, enum interruption interruption);

/* Says why a body that ended with a status other than 0 failed. If it only passed on the failure of
 * its last call, this is that call's message. */
char *explain_body_failure(const struct body *body);

/* Returns as much of the end of a worker's message as a reason has room for, or NULL if it is
 * blank. Of a stack that opens with its error, it keeps the beginning. */
char *explain_keep_end(const char *message);

/* The `cause` in the reply to a call or join whose instance ended without a result. */
json_t *explain_ending(const struct entry *entry);
