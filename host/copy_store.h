/* `roused --copy-store`, an entry point beside the host's own. */
#pragma once

/* Reports on stderr, and returns the exit status. */
int copy_store_main(const char *from, const char *to);
