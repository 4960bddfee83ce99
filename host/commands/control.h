/* Answers the commands by which an operator controls instances and their locks, such as `cancel`
 * and `recover`. */
#pragma once

#include "host/base/call.h"

void control_suspend(struct call *call, const struct frame *request);
void control_resume(struct call *call, const struct frame *request);
void control_cancel(struct call *call, const struct frame *request);
void control_terminate(struct call *call, const struct frame *request);
void control_delete(struct call *call, const struct frame *request);
void control_unload(struct call *call, const struct frame *request);
void control_wake(struct call *call, const struct frame *request);
void control_retry(struct call *call, const struct frame *request);
void control_resolve(struct call *call, const struct frame *request);
void control_recover(struct call *call, const struct frame *request);
