/* Connects to the daemon's socket. */
#pragma once

#include "common/error.h"

/* A blocking descriptor, or -1. */
int dial_daemon(const char *path, struct error *error);
