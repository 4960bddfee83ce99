/* The test's store as another program sees it, with the settings that a daemon has. */
#pragma once

#include "host/store/postgres/transaction.h"

#include <jansson.h>

struct outside {
    struct driver driver;
    struct server server;
    PGconn *connection;
};

/* Leaves it in a transaction that writes, which it may leave waiting for `lease` / 4. */
void outside_open(struct outside *outside, int64_t lease);
void outside_close(struct outside *outside);

/* The first value of the result, as a new string; NULL if there is none. */
char *outside_ask(struct outside *outside, const char *sql);
void outside_run(struct outside *outside, const char *sql);

/* The top node of the plan that a daemon would get for the statement, as a new object. */
json_t *outside_plan(struct outside *outside, const char *text);
