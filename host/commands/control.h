/* The operator's commands on instances and their locks. */
#pragma once

#include "host/base/call.h"

void steer_suspend(struct call *call, const struct frame *request);
void steer_resume(struct call *call, const struct frame *request);
void steer_cancel(struct call *call, const struct frame *request);
void steer_terminate(struct call *call, const struct frame *request);
void steer_delete(struct call *call, const struct frame *request);
void steer_unload(struct call *call, const struct frame *request);
void steer_wake(struct call *call, const struct frame *request);
void steer_retry(struct call *call, const struct frame *request);
void steer_resolve(struct call *call, const struct frame *request);
void steer_recover(struct call *call, const struct frame *request);
