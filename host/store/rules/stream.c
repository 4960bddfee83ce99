#include "host/store/rules/stream.h"

#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "host/store/rules/permission.h"
#include "host/store/rules/rules.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    STEP_BYTES = 1 << 10,
    PAGE_ITEMS = 500,
    PAGE_BYTES = 64 << 10, /* a page ends with the item that passes this */
    /* Old items are deleted each time that so much has been added. */
    TRIM_ITEMS = 1000,
    TRIM_BYTES = 1 << 20,
};

/* The columns of SQL_ITEM_LAST. The last three are those of the step's own last item. */
enum last_column {
    LAST_PLACE,
    LAST_THROUGH,
    LAST_NUMBER,
    LAST_DUPLICATE,
    LAST_FENCE,
    LAST_ATTEMPT,
    LAST_TRY,
};

struct tally {
    int64_t place, through, number;
};

/* A try that follows a crash has the same attempt as the one that was cut off, but a new fence. It
 * gets a higher number than that one, so that a reader can tell their items apart. */
static int64_t number_try(const struct value *last, const struct state *state, int64_t attempt)
{
    int64_t earlier = last ? sql_or(&last[LAST_TRY], 0) : 0;
    bool same = earlier && last[LAST_FENCE].integer == state->fence &&
                last[LAST_ATTEMPT].integer == attempt;
    return same ? earlier : MAX(attempt, earlier + 1);
}

static void trim(struct transaction *tx, struct value row, struct tally before, struct tally now)
{
    bool due = now.place / TRIM_ITEMS > before.place / TRIM_ITEMS ||
               now.through / TRIM_BYTES > before.through / TRIM_BYTES;
    if (due && (now.place > LIMIT_STREAM_ITEMS || now.through > LIMIT_STREAM_BYTES))
        sql_run(tx, SQL_ITEMS_TRIM,
                VALUES(row, sql_integer(now.place - LIMIT_STREAM_ITEMS + 1),
                       sql_integer(now.through - LIMIT_STREAM_BYTES + 1)));
    /* A stream that so many others have followed has just lost its last item. */
    if (now.place / LIMIT_STREAM_ITEMS > before.place / LIMIT_STREAM_ITEMS)
        sql_run(tx, SQL_STREAMS_TRIM, VALUES(row, sql_integer(LIMIT_STREAM_ITEMS)));
}

void stream_append(struct transaction *tx, const struct state *state, const struct emit *emit)
{
    struct value row = sql_integer(state->row), name = sql_text(emit->name);
    struct value key = sql_text(emit->key), at = sql_integer(tx->now.wall);
    const struct value *last =
        sql_query(tx, SQL_ITEM_LAST, VALUES(row, name, key, sql_text(emit->dedupe)));
    if (last && sql_or(&last[LAST_DUPLICATE], 0))
        return;
    struct tally before = {0};
    if (last)
        before = (struct tally){sql_or(&last[LAST_PLACE], 0), sql_or(&last[LAST_THROUGH], 0),
                                sql_or(&last[LAST_NUMBER], 0)};
    struct value fence = sql_optional(emit->key ? state->fence : 0, 0);
    struct value try = sql_optional(emit->key ? number_try(last, state, emit->attempt) : 0, 0);
    char *step = sql_storable(emit->step, STEP_BYTES);

    struct tally now = before;
    for (const struct emit *request = emit; request; request = request->next) {
        for (struct stream_cursor item = {0}; stream_next_emitted(request, &item);) {
            now = (struct tally){now.place + 1, now.through + (int64_t)item.size, now.number + 1};
            struct blob *data = blob_copy(item.data, item.size);
            sql_run(tx, SQL_ITEM_ADD,
                    VALUES(row, sql_integer(now.place), name, sql_integer(now.number), at,
                           sql_integer(now.through), sql_text(step), key, fence,
                           sql_optional(emit->attempt, 0), try,
                           sql_text(item.count == 1 ? request->dedupe : NULL), sql_bytes(data)));
            blob_unref(data);
        }
    }
    free(step);
    if (now.place == before.place)
        return;
    sql_run(tx, SQL_STREAM_PUT,
            VALUES(row, name, sql_integer(now.number), sql_integer(now.place), at));
    trim(tx, row, before, now);
}

/* Finds the number of the page's last item, and about how large the page is, without reading any
 * item's data. Returns 0 if no item is kept. */
static int64_t measure_page(struct transaction *tx, store_row instance, size_t *bytes)
{
    const struct store_stream *page = &tx->op->stream;
    int64_t through = 0;
    for (const struct value *row =
             sql_query(tx, SQL_ITEM_SIZES,
                       VALUES(sql_integer(instance), sql_text(page->name), sql_integer(page->after),
                              sql_integer(PAGE_ITEMS)));
         row && *bytes < PAGE_BYTES; row = sql_next(tx)) {
        through = row[0].integer;
        *bytes += (size_t)row[1].integer;
    }
    return through;
}

static json_t *describe(const struct value *row)
{
    int64_t try = sql_or(&row[4], 0);
    return json_pack("{s:I,s:o,s:o,s:o,s:o,s:I}", "number", (json_int_t)row[0].integer, "at",
                     timestamp_json(row[1].integer), "step", text_json(row[2].text), "key",
                     text_json(row[3].text), "try", try ? json_integer(try) : json_null(), "size",
                     (json_int_t)row[5].size);
}

static void read_page(struct transaction *tx, store_row instance, int64_t last)
{
    struct store_stream *page = &tx->op->stream;
    size_t room = 0, used = 0;
    int64_t through = measure_page(tx, instance, &room);
    char *bytes = memory_zeroed(room + 1);
    for (const struct value *row =
             sql_query(tx, SQL_ITEMS_READ,
                       VALUES(sql_integer(instance), sql_text(page->name), sql_integer(page->after),
                              sql_integer(through)));
         row && row[5].size <= room - used; row = sql_next(tx)) {
        json_array_append_new(page->items, describe(row));
        struct blob *data = sql_blob(&row[5]);
        memcpy(bytes + used, blob_data(data), blob_size(data));
        used += blob_size(data);
        blob_unref(data);
    }
    page->data = blob_copy(bytes, used);
    free(bytes);
    page->next = through ? through : last;
    page->dropped = page->next - page->after - (int64_t)json_array_size(page->items);
}

/* The status is read before the items, so an instance that is seen to have finished has no more. */
void stream_read(struct transaction *tx)
{
    struct store_stream *page = &tx->op->stream;
    struct state state;
    if (!permission_find(tx, page->id, &state, &tx->op->error))
        return;
    page->status = state.at.status;
    page->next = page->after;
    page->items = json_array();
    const struct value *stream =
        sql_query(tx, SQL_STREAM_READ, VALUES(sql_integer(state.row), sql_text(page->name)));
    int64_t last = stream ? stream[0].integer : 0;
    page->last_at = stream ? stream[1].integer : 0;
    if (last > page->after)
        read_page(tx, state.row, last);
    page->caught_up = page->next >= last;
    state_clear(&state);
}
