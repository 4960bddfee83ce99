#include "common/moves.h"

#include "common/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void moves_check(const struct moves_row *table, unsigned from, unsigned to, const char *subject,
                 ...)
{
    bool allowed = table[from].moves & MOVE_TO(to);
    if (allowed && !log_debugging())
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, subject);
    (void)vsnprintf(text, sizeof(text), subject, arguments);
    va_end(arguments);
    if (!allowed) {
        log_error("%s may not go from %s to %s", text, table[from].name, table[to].name);
        abort();
    }
    log_debug("%s: %s -> %s", text, table[from].name, table[to].name);
}
