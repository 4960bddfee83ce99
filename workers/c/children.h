/* Ends the processes below this one, whatever group or session they have moved to. Parents go
 * first, so none lives to report a child's death as a failure. One that may not be signalled, such
 * as a child of sudo, is left. */
#pragma once

/* Kills and reaps every thread's children, and then theirs, just before the process exits. */
void children_end_all(void);
