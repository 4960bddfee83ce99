/* A source is what deliveries are remembered under: a webhook, or a type's `paths` on a machine. */
#pragma once

#include "host/store/rules/sql.h"

/* Returns a new string. It has a tab, which no webhook's TYPE/NAME has. */
char *source_of_files(const struct transaction *tx, const char *type);
