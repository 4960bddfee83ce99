/* libpq is loaded at first use, because linking it and its own libraries would slow every start of
 * roused. */
#pragma once

#include "common/error.h"

#include <libpq-fe.h>

/* clang-format off */
#define LIBPQ_FUNCTIONS(X)                                                                         \
    X(backendPID) X(clear) X(cmdTuples) X(conninfoFree) X(conninfoParse) X(connectdbParams)        \
    X(consumeInput) X(enterPipelineMode) X(errorMessage) X(exitPipelineMode) X(finish) X(flush)    \
    X(freemem) X(ftype) X(getResult) X(getisnull) X(getlength) X(getvalue) X(isBusy) X(nfields)    \
    X(notifies) X(ntuples) X(pipelineSync) X(resultErrorField) X(resultStatus) X(sendPrepare)      \
    X(sendQuery) X(sendQueryParams) X(sendQueryPrepared) X(serverVersion) X(setNoticeReceiver)     \
    X(setnonblocking) X(socket) X(status) X(transactionStatus)
/* clang-format on */

/* pq.clear is PQclear, and so on. */
struct libpq {
#define DECLARE(name) __typeof__(PQ##name) *(name);
    LIBPQ_FUNCTIONS(DECLARE)
#undef DECLARE
};

extern struct libpq pq;

bool libpq_load(struct error *error);
