/* The tree of nodes: reads it from records, finds a node by its key, and turns the nodes that have
 * changed back into records. */
#pragma once

#include "host/flow/model.h"

/* Makes the root and a node for each record. On failure journal_clear() is still due. */
bool journal_load(struct flow *flow, const struct instance *instance, struct error *error);
void journal_clear(struct journal *journal);

/* Operations of all kinds share their keys; branches, undos and the finish each have their own. */
struct node *journal_find(const struct flow *flow, const struct node *parent, enum kind kind,
                          const char *name, int64_t occurrence);
struct node *journal_record(const struct flow *flow, int64_t number);

/* A new node, visited, and not recorded before journal_save(). */
struct node *journal_add(struct flow *flow, struct node *parent, enum kind kind, const char *name,
                         int64_t occurrence);

/* Whether replay must come to this node, for the code to fit. */
bool journal_expects(const struct node *node);
void journal_visit(struct node *node);

/* Has the node written with the next save, as it is by then. */
void journal_save(struct flow *flow, struct node *node);

/* The one place where an entry's state changes. It logs the move at debug level, and aborts if
 * state.c does not allow it. It does not save the node. */
void journal_set_state(const struct flow *flow, struct node *node, enum state state);

/* Gives the node its outcome, and saves it. */
void journal_conclude(struct flow *flow, struct node *node, enum state state);

/* Shares `data`. */
void journal_set_data(struct node *node, struct blob *data);

struct group *journal_group(struct node *node);

/* The group of the atomic scope that an open operation is in, or NULL. */
struct group *journal_atomic_around(const struct node *node);

/* Whether `count` more records fit beneath `parent`. Undos have room beyond the limits. */
bool journal_has_room(const struct flow *flow, const struct node *parent, int64_t count,
                      struct error *error);

void journal_take(struct flow *flow, struct changes *changes);
