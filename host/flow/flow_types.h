/* The types that both flow.h and the rules behind it use. Callers include flow.h. */
#pragma once

#include "common/frame.h"
#include "common/instance.h"

struct forecast;

struct flow_options {
    bool suspend_on_error;
    bool ordered; /* answers take turns, so the caller must call flow_release() */
    bool strict;  /* suspend where a fault can only be suspected, and would be a warning */
    bool offers;  /* the worker takes recorded outcomes ahead of its requests */
    /* Unless NULL, the worker takes grants, and this is shared by its runs. `program` tells the
     * worker's workflows apart in it. */
    struct forecast *forecast;
    uint64_t program;
    /* The run began under an earlier host, so the flow knows nothing of where its code is. It only
     * takes rejoined tries, and a `finish` if the journal is empty. It reads no mail, and puts no
     * once step in doubt. */
    bool stranded;
    /* The run only finds out whether the code fits the journal. It begins no try and no undo, and
     * its changes are not saved. */
    bool checking;
    /* It holds about this much of unread messages, and as much of variables, and leaves the rest in
     * the store. With 0 it holds all that it is given. */
    size_t spare_bytes;
    int64_t kill_grace;
    uint64_t seed; /* for jitter */
    /* While a test holds the clock still, this counts the real time that passes. Else NULL. */
    int64_t (*held_for)(void);
    /* Told of each try that ends, unless NULL. It must not call the flow. */
    void (*on_try)(void *context, int64_t duration, bool failed);
    void *context;
};

/* One reply to a request: a directive, or the last reply. */
struct flow_answer {
    uint64_t caller;
    struct frame frame; /* without the request's id */
    bool last;
};

/* From `since` up to but not with `until`, by a clock that the flow's caller shares with the
 * worker. */
struct flow_span {
    int64_t since, until;
};

struct flow_decisions {
    uint64_t number; /* the sets count from 1 */
    struct changes changes;
    struct flow_answer *answers;
    size_t answer_count;
};
