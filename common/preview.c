#include "common/preview.h"

#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"

#include <stdlib.h>
#include <sys/param.h>

void preview_set(json_t *object, const char *key, struct preview preview)
{
    const char *bytes = blob_data(preview.head);
    /* Text that is cut short must stay text. */
    size_t size = utf8_cut(bytes, MIN(blob_size(preview.head), (size_t)PREVIEW_READ_BYTES - 1));
    text_set_bytes(object, key, bytes, size);
    char *size_key = memory_format("%s_size", key);
    json_object_set_new(object, size_key, json_integer(preview.size));
    free(size_key);
}

void preview_clear(struct preview *preview)
{
    blob_unref(preview->head);
    *preview = (struct preview){0};
}
