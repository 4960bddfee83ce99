/* One request of a run, from sending it to its last reply. It lives on its caller's stack. */
#pragma once

#include "workers/c/attempt.h"

#define EXCHANGE_KEY_SIZE 24

/* What becomes of a request when its run is stranded. */
enum exchange_kind {
    EXCHANGE_ORDINARY, /* it ends or is not sent, unless it is a step whose try is owed */
    EXCHANGE_LASTING,  /* it is sent to the next host, unless a directive has answered it */
};

struct exchange {
    struct run *run;
    struct request *request;
    enum exchange_kind kind;
    struct attempt attempt; /* of a step */
    char key[EXCHANGE_KEY_SIZE];
    struct link_sleeper sleeper;
    STAILQ_HEAD(, exchange_frame) frames;
    size_t helpers;
    LIST_ENTRY(exchange) siblings;
};

enum exchange_event {
    EXCHANGE_DIRECTIVE,
    EXCHANGE_REPLY,
    EXCHANGE_STOPPED, /* the run is stopped or stranded, and no frame is given */
};

/* Both send a request that has passed request_check(), unless the run is stopped. That of
 * an exchange must last until it is closed. */
void exchange_tell(struct run *run, struct request *request);
void exchange_open(struct exchange *exchange, struct run *run, struct request *request,
                   enum exchange_kind kind);

/* The same for a step that has a grant. It takes `directive`, which becomes the first frame. */
void exchange_open_granted(struct exchange *exchange, struct run *run, struct request *request,
                           json_t *directive);

/* Waits for the next frame, which the caller then owns. */
enum exchange_event exchange_next(struct exchange *exchange, struct frame *frame);

/* Calls `job` on another thread. If there can be none, it abandons the run and returns false. */
bool exchange_delegate(struct exchange *exchange, void (*job)(void *argument), void *argument);

/* Waits for those jobs. */
void exchange_close(struct exchange *exchange);

/* With the lock: what a new host must hear of the run's exchanges. The first names the tries, whose
 * handles mean nothing to it until then. The second sends their outcomes and the lasting requests.
 */
void exchange_rejoin(struct run *run);
void exchange_resend(struct run *run);

/* For the reading thread, with the lock. Takes the contents of a frame that somebody waits for. */
void exchange_deliver(struct session *session, struct frame *frame);
