#include "common/repeatable.h"

#include "common/id.h"

#include <string.h>

void repeatable_make(json_t *request)
{
    const char *op = json_string_value(json_object_get(request, "op"));
    if (!op || (strcmp(op, "start") != 0 && strcmp(op, "send") != 0 && strcmp(op, "emit") != 0 &&
                strcmp(op, "ask") != 0))
        return;
    const char *field = strcmp(op, "start") == 0 ? "instance" : "dedupe";
    if (json_object_get(request, field))
        return;
    char name[ID_SIZE];
    id_ordered(name);
    json_object_set_new(request, field, json_string(name));
}
