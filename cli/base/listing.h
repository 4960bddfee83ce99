/* A paged answer, printed as a table or, with --json, as one object to a line. */
#pragma once

#include "cli/base/invocation.h"
#include "cli/base/table.h"

struct listing {
    const struct invocation *invocation;
    const char *key;             /* under which each page has its objects */
    const char *const *headings; /* one for each column of the table */
    struct table table;
    void (*add_rows)(struct listing *listing, const json_t *object);
    bool begun; /* the headings have been added */
};

/* Takes `request`, prints every page of its answer, and returns the command's exit status. */
int listing_print(struct listing *listing, json_t *request);
