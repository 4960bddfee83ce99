#include "host/flow/kind.h"

#include <string.h>

bool kind_from_name(const char *name, enum kind *kind)
{
    for (int i = 0; name && i < KIND_COUNT; i++) {
        if (kind_table[i].name && strcmp(kind_table[i].name, name) == 0) {
            *kind = (enum kind)i;
            return true;
        }
    }
    return false;
}

bool kind_is_operation(enum kind kind)
{
    return kind_table[kind].open != NULL;
}
