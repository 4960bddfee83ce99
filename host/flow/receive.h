/* The inbox: messages queue by name, and so do the receives that wait for them. Of a long queue,
 * only the front is in memory. */
#pragma once

#include "host/flow/parse.h"

void receive_init(struct inbox *inbox, const struct instance *instance);

bool receive_parse(struct parsed_request *parsed, int64_t now, struct error *error);
void receive_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
void receive_interrupt(struct flow *flow, struct node *node);
void receive_expire(struct flow *flow, struct node *node);

/* Takes the contents of `item`, which is a message. */
void receive_deliver(struct flow *flow, struct mail *item);

/* Puts back every message that was taken inside a branch that lost this race, except a
 * question that has been answered. */
void receive_give_back(struct flow *flow, const struct node *race);

/* Says whether the store must be asked before this receive is opened. `node` is NULL for a new one,
 * and otherwise is waiting. `want` borrows its name from `parsed`. */
bool receive_want(struct flow *flow, const struct node *node, const struct parsed_request *parsed,
                  struct want *want);
void receive_supply(struct flow *flow, const struct want *want, struct supply *supply);

/* Gives `standing` the names that are waited for, up to `most` of them. */
void receive_awaited(const struct inbox *inbox, size_t most, struct standing *standing);

void receive_clear(struct inbox *inbox);

/* Returns a new standing.filters. */
json_t *receive_filters(const struct inbox *inbox);
