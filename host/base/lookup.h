/* Asks the user database or a site's disk a question on a thread of its own, because either may
 * hang. The loop waits a moment for the answer. A source that has kept it waiting in vain is asked
 * nothing more until it has answered and has had a rest. */
#pragma once

#include <stdbool.h>

struct lookup_work {
    void (*answer)(void *question); /* runs on the other thread, and may use nothing else */
    void (*release)(void *question);
};

/* Returns true if `question` has been answered in time. Otherwise it is no longer the caller's, and
 * gets released. `source` names what may be slow. Only the loop's thread may call this. */
bool lookup_ask(const char *source, const struct lookup_work *work, void *question);
