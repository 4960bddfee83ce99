/* Remembers that the config's store has existed, so that a missing one is not taken for a first
 * start. The note cannot be on the store's disk, and must outlive a reboot, so it is kept beside
 * the config. Where that cannot be written, it is kept in the run_dir. */
#pragma once

#include "config/config.h"

bool known_store_recall(const struct config *config);

/* Returns a warning, as a new string, if the config has used other stores and now names a file that
 * is not there. Otherwise it returns NULL. */
char *known_store_doubt(const struct config *config);

void known_store_note(const struct config *config);
