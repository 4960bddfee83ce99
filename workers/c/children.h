/* Ends the processes below this one, whatever group or session they have moved to. Parents go
 * first, so none lives to report a child's death as a failure. One that may not be signalled, such
 * as a child of sudo, is left. */
#pragma once

/* Kills and reaps the children of the main thread, and then theirs. In a subreaper whose main
 * thread starts nothing, those are exactly the orphans. One call at a time. */
void children_end_orphans(void);

/* The same for every thread's children, just before the process exits. */
void children_end_all(void);
