/* The inbox: messages queue by name, and so do the receives that wait for them. */
#pragma once

#include "host/flow/parse.h"

bool receive_parse(struct parsed_request *parsed, int64_t now, struct error *error);
void receive_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
void receive_interrupt(struct flow *flow, struct node *node);
void receive_expire(struct flow *flow, struct node *node);

/* Takes the contents of `item`, which is a message. */
void receive_deliver(struct flow *flow, struct mail *item);

/* Puts back every message that was taken inside a branch that lost this race. */
void receive_give_back(struct flow *flow, const struct node *race);

/* A new array of the names that are waited for, or NULL. */
json_t *receive_awaited(const struct inbox *inbox);

void receive_clear(struct inbox *inbox);
