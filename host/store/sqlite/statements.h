/* The named statements, in SQLite's dialect where the shared text does not suit it. */
#pragma once

#include "host/store/statement.h"

const char *statements_text(enum statement statement);
