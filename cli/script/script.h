/* The entry points of the commands that a workflow's script calls. Each has a row in
 * cli/catalog.c, and returns the exit status. */
#pragma once

#include "cli/base/invocation.h"

int emit_command(const struct invocation *invocation);
int operation_bind(const struct invocation *invocation);
int operation_join(const struct invocation *invocation);
int operation_cancel_child(const struct invocation *invocation);
int operation_call(const struct invocation *invocation);
int operation_continue(const struct invocation *invocation);
int operation_dir(const struct invocation *invocation);
int operation_reply(const struct invocation *invocation);
int operation_get(const struct invocation *invocation);
int operation_input(const struct invocation *invocation);
int operation_warn(const struct invocation *invocation);
int operation_label(const struct invocation *invocation);
int operation_patched(const struct invocation *invocation);
int operation_receive(const struct invocation *invocation);
int operation_set(const struct invocation *invocation);
int operation_sleep(const struct invocation *invocation);
int parallel_command(const struct invocation *invocation);
int progress_command(const struct invocation *invocation);
int scope_command(const struct invocation *invocation);
int step_command(const struct invocation *invocation);
