/* The one table of requests: who may make each, and which part of the host answers it. */
#pragma once

#include "host/base/call.h"

/* Below FOR_ADMINS, a handler checks the caller against the type that the request concerns. */
enum audience {
    FOR_ADMINS,
    FOR_USERS, /* of at least one type */
    FOR_ALL,
};

struct table_row {
    const char *op;
    void (*handle)(struct call *call, const struct frame *request);
    enum audience audience;

    /* Over HTTP it is /v1/OP, unless `method` is NULL. docs/openapi.json must say the same. */
    const char *method;
    const char *fields; /* words: NAME for text, or NAME:FORM with a form of host/http/query.c */
    bool takes_payload;
    /* A reply's payload that is not a document is the whole response, with this type; or else goes
     * into the reply's JSON under this key. */
    const char *payload_type, *payload_key;
};

/* NULL if there is none. */
const struct table_row *table_find(const char *op);

/* Takes `call`. */
void table_handle(struct call *call, const struct frame *request);
