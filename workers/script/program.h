/* The program of one load: the release that it runs in, and the copy of its text. */
#pragma once

#include "common/words.h"

struct program {
    char **argv;
    char *folder; /* NULL: the worker's own */
    int copy;     /* must stay open until the load's last undo has ended; or -1 */
};

/* Follows the application's links and reads the script, both as they are now. Adds what the load
 * needs in its environment to `variables`. What is wrong with the program shows when it is run. */
void program_open(struct program *program, char *const *argv, struct words *variables);
void program_close(struct program *program);
