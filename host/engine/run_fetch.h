/* Brings a run what its flow has left in the store. */
#pragma once

#include "host/engine/run.h"

/* Asks the store for what the flow waits for, if anything. Call it after the run's decisions have
 * been queued, so that the store's answer allows for them. */
void run_fetch(struct run *run);
