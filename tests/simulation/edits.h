/* Changes the program between loads, as a deploy does under an instance that waits. */
#pragma once

#include "tests/simulation/program.h"

struct edits {
    struct program *program;
    struct program before; /* as it was before the last edit */
    uint64_t chance;
    int count;
    bool can_take_back;
    bool trace;
};

/* Gives each step, scope and parallel a name of its own, and makes more steps once steps. Under a
 * shared name, an edit would turn one step into another, and no rule could tell whose undo ran. */
void edits_prepare(struct edits *edits);

/* Makes an edit at a random place, if one suits it. Returns whether it did. */
bool edits_make(struct edits *edits);

/* Puts the code back as it was before the last edit. Returns false if that has been done. */
bool edits_take_back(struct edits *edits);
