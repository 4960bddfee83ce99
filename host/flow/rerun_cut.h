/* Decides what becomes of each record when a journal is rewound to just before one operation. */
#pragma once

#include "host/flow/model.h"

enum fate {
    FATE_COPIED,   /* it stands as it is */
    FATE_REOPENED, /* it is a scope, parallel or branch, or the workflow, and goes on again */
    FATE_DROPPED,
};

/* Returns a new array of fates by record number, in which 0 is the workflow. */
enum fate *rerun_cut(const struct flow *flow, const struct node *from);
