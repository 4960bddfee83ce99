/* The notes of tries under way, which the store keeps beside the journal. They show an operator
 * what is running, and tell the next run which tries were cut off and how far they had come. */
#pragma once

#include "host/flow/model.h"

/* Takes the instance's notes, and keeps each until its step is opened. */
void try_note_load(struct flow *flow, struct instance *instance);
void try_note_unload(struct flow *flow);

/* Fills in what the step's note says, if an earlier run left one. */
void try_note_recall(struct flow *flow, struct node *node);

/* Writes the note of a running try. */
void try_note_write(struct flow *flow, struct node *node);

/* For a step that has no try running: keeps its progress, if it has any, and nothing else. */
void try_note_rest(struct flow *flow, struct node *node);

/* Removes the step's note, if it has one. The step need not be open. */
void try_note_remove(struct flow *flow, struct node *node);
