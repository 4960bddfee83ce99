/* The conversation of one `rouse step` with the host, which outlives that host while there is a
 * try.
 *
 * When the connection is lost, the try goes on. The link connects again, rejoins the try and hands
 * in its outcome. Once that is on disk the process parks: the answer comes from a later replay. */
#pragma once

#include "cli/base/client.h"

struct step_link {
    struct client client;
    json_t *request;
    int64_t handle;     /* of the latest try or cleanup */
    json_t *rejoin;     /* what names the latest try, or NULL if a cleanup has followed it */
    char *progress;     /* the last that it reported */
    bool progress_owed; /* the host has not been sent that */
    json_t *end;        /* its outcome, or NULL while it runs */
    struct blob *output;
    bool stranded;    /* the host that began it is gone */
    int64_t ask_at;   /* when to send the request again, or NEVER */
    int64_t check_at; /* when to look whether the run goes on, or NEVER */
    char *over;       /* why the run is over, or NULL */
    int stop_status;  /* with `stop_cause`: the running code must end */
    char *stop_cause;
};

/* Takes `request`. It is sent by the first step_link_next(). */
void step_link_open(struct step_link *link, const struct invocation *invocation, json_t *request);
void step_link_close(struct step_link *link);

/* Waits for a try, a cleanup or the last reply, and returns false if that is an error. Clear
 * `frame` either way. If the run is over, it does not return. */
bool step_link_next(struct step_link *link, struct frame *frame, struct error *error);

/* While the code runs, call this when the client's descriptor is readable, and when the time has
 * come that it last returned. It does not wait for the host. */
int64_t step_link_tend(struct step_link *link, bool readable);

/* Takes `text`, which step_link_tend() or step_link_end() then sends. */
void step_link_progress(struct step_link *link, char *text);

/* Takes `end`, and reports it. */
void step_link_end(struct step_link *link, json_t *end, struct blob *output);
