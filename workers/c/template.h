/* This process as a fork template, as "Templates" in docs/protocol.md has it. */
#pragma once

#include "common/error.h"

enum template_role {
    TEMPLATE_WORKER,   /* it was forked just now, or was never a template */
    TEMPLATE_FINISHED, /* the daemon has no more use for it */
    TEMPLATE_REFUSED,  /* the daemon has been told `*error` */
};

/* Returns at once unless the daemon started this process as a template, and otherwise in each new
 * worker and at last in the template. An `*error` that is already set is a reason to refuse. */
enum template_role template_serve(struct error *error);
