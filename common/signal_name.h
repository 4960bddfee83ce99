#pragma once

/* Such as "SIGTERM", or NULL for a signal that has only a number. */
const char *signal_name(int number);
