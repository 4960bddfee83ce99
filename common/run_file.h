/* How the script worker and the `rouse` commands of one run know of each other without the host.
 *
 * The worker makes a file in memory for each run, and names it in the environment. A process says
 * what it is doing by holding a lock on one byte of it, so a mark goes when its holder dies. The
 * file is empty until the script's first operation. After that it has one newline, and then a line
 * "ID STEP" for each process or process group that a successful step has left running. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define RUN_FILE_VARIABLE "ROUSE_RUN_FILE"
#define RUN_FILE_MOST_BYTES ((size_t)64 << 10)

enum run_mark {
    RUN_MARK_TRYING,   /* a `rouse step` may have a try whose outcome is not yet on disk */
    RUN_MARK_PARKED,   /* a `rouse` has found that the run is over, and waits to be killed */
    RUN_MARK_STRANDED, /* the worker has lost the host, and will end the run when no try is left */
    RUN_MARK_STOPPING, /* the worker is ending the run's processes */
    RUN_MARK_CALLING,  /* plus a pid: that `rouse` is a call of the script, and gets no SIGTERM */
};

/* These do nothing if `file` is -1. */
void run_file_mark(int file, off_t mark);
void run_file_unmark(int file, off_t mark);
void run_file_note_operation(int file);
void run_file_note_leftover(int file, pid_t id, const char *step);

/* Whether another process holds the mark. */
bool run_file_is_marked(int file, off_t mark);

bool run_file_has_operations(int file);

/* The lines about leftovers as a new string, or NULL if there are none. */
char *run_file_leftovers(int file);
