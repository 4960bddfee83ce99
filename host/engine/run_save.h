/* A run's writes to the store, and the answers that wait for them: nothing is told to a worker
 * before all that led to it is on disk. */
#pragma once

#include "host/engine/run.h"

/* Saves all that a live run's flow has decided. If that answers `finish`, the same save releases
 * the lock, and the run is no longer live. */
void run_save_decisions(struct run *run);

/* Releases the lock as `run->release` says. */
void run_save_release(struct run *run);
