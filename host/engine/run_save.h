/* Writes a run's decisions to the store, and holds its answers back meanwhile. A worker is told
 * nothing before all that led to it is on disk. */
#pragma once

#include "host/engine/run.h"

/* Sets up `run->saved` for a run that has just been loaded. */
void run_save_begin(struct run *run, const struct store_loaded *loaded);

/* Saves all that a live run's flow has decided. If that answers `finish`, the same save releases
 * the lock, and the run is no longer live. */
void run_save_decisions(struct run *run);

/* Releases the lock as `run->release` says. Takes the contents of `standing` and `changes`. */
void run_save_release(struct run *run, struct standing *standing, struct changes *changes);

/* Takes the room of a request that the flow has been given, and keeps it until that is saved. */
void run_save_hold(struct run *run, struct budget_hold *request);
