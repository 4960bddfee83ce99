#include "common/stream.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>

void stream_emit_clear(struct emit *emit)
{
    if (emit->next)
        stream_emit_clear(emit->next);
    free(emit->next);
    free(emit->name);
    blob_unref(emit->data);
    free(emit->step);
    free(emit->key);
    free(emit->dedupe);
    *emit = (struct emit){0};
}

bool stream_next_emitted(const struct emit *emit, struct stream_cursor *cursor)
{
    size_t left = blob_size(emit->data) - cursor->offset;
    if (emit->lines ? left == 0 : cursor->count > 0)
        return false;
    cursor->data = blob_data(emit->data) + cursor->offset;
    const char *end = emit->lines ? memchr(cursor->data, '\n', left) : NULL;
    cursor->size = end ? (size_t)(end - cursor->data) : left;
    cursor->offset += cursor->size + (end != NULL);
    if (end && cursor->size > 0 && end[-1] == '\r')
        cursor->size--;
    cursor->count++;
    return true;
}

json_t *stream_next_read(const struct frame *page, struct stream_cursor *cursor)
{
    json_t *item = json_array_get(json_object_get(page->header, "items"), cursor->count);
    size_t size = (size_t)json_integer_value(json_object_get(item, "size"));
    if (!item || size > blob_size(page->payload) - cursor->offset)
        return NULL;
    cursor->data = blob_data(page->payload) + cursor->offset;
    cursor->size = size;
    cursor->offset += size;
    cursor->count++;
    return item;
}

json_t *stream_item_json(json_t *description, const struct stream_cursor *cursor)
{
    json_t *item = json_copy(description);
    json_object_del(item, "size");
    text_set_bytes(item, "data", cursor->data, cursor->size);
    return item;
}
