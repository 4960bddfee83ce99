/* The schemes by which a webhook's sender proves itself, and by which a repeat is known. */
#pragma once

#include "common/error.h"
#include "config/types.h"

struct evhttp_request;
struct evkeyvalq;

/* Checks what can be checked before the body has come: that a signature is there, its timestamp,
 * and a token. A refusal is ERROR_DENIED. */
bool signature_check_head(const struct config_webhook *webhook, const struct evkeyvalq *headers,
                          struct error *error);

/* Checks a whole request, without copying its body. */
bool signature_check(const struct config_webhook *webhook, struct evhttp_request *request,
                     struct error *error);

/* Whether the header of that name may prove a sender, under any scheme. */
bool signature_is_proof(const char *name);

/* How a repeat is known. The delivery's id is in a header or else in a field of the body. The body
 * is a mark too if the id is not signed, or stands in for a field that is missing. */
struct signature_marks {
    const char *header, *field;
    bool body;
};

struct signature_marks signature_marks(const struct config_webhook *webhook);
