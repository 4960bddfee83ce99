/* How to make a new instance from part of a finished one. The flow rules work it out from the
 * entries alone, and the store carries it out, so the journal's payloads never leave the store. */
#pragma once

#include "common/blob.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A record of the new journal, whose number is its index plus one. */
struct rewind_record {
    struct blob *entry;
    int64_t source; /* the original's record that has its payload */
};

enum {
    REWIND_AS_ROUND_BEGAN = 0,
    REWIND_NOT_SET = -1,
};

/* A variable or label that goes back to an earlier value. All others are copied as they are. */
struct rewind_value {
    char *name;
    bool is_label;
    int64_t source; /* the original's record whose payload is the value, or a constant above */
};

struct rewind {
    char *step; /* describes the operation from which the new instance goes on */
    struct rewind_record *records;
    size_t record_count;
    struct rewind_value *values;
    size_t value_count;
    json_t *keys; /* an object whose own keys are those that the copied records bound, or NULL */
};

void rewind_clear(struct rewind *rewind);
