#include "common/rewind.h"

#include <stdlib.h>

void rewind_clear(struct rewind *rewind)
{
    for (size_t i = 0; i < rewind->record_count; i++)
        blob_unref(rewind->records[i].entry);
    for (size_t i = 0; i < rewind->value_count; i++)
        free(rewind->values[i].name);
    free(rewind->records);
    free(rewind->values);
    free(rewind->step);
    json_decref(rewind->keys);
    *rewind = (struct rewind){0};
}
