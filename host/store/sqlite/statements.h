/* The named statements, where need be in SQLite's dialect. */
#pragma once

#include "host/store/statement.h"

const char *statements_text(enum statement statement);
