/* Finds the instances that match a filter, a page at a time. */
#include "common/memory.h"
#include "common/text.h"
#include "host/store/rules/permission.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/show.h"

#include <stdlib.h>

#define LAST_CHARACTER "\xf4\x8f\xbf\xbf"

/* A page ends once it has this much, so that it fits in a payload however much of it is escaped. */
#define PAGE_BYTES ((size_t)2 << 20)

struct listing {
    enum statement oldest_first, newest_first, count;
};

#define LISTING(NAME)                                                                              \
    ((struct listing){SQL_LIST_##NAME, SQL_LIST_##NAME##_NEWEST, SQL_COUNT_##NAME})

/* Every statement checks the whole filter. They differ in the index that they start from. */
static struct listing choose_index(const struct store_list *list, bool restricted)
{
    if (list->runnable || list->activatable || list->expired)
        return LISTING(RUNNABLE);
    if (list->parent)
        return LISTING(BY_PARENT);
    if (list->warned)
        return LISTING(WARNED);
    if (list->prefix)
        return LISTING(BY_PREFIX);
    if (json_object_size(list->labels))
        return LISTING(BY_LABEL);
    return list->type || list->by_status || restricted ? LISTING(BY_STATUS) : LISTING(ALL);
}

static enum statement choose(const struct store_list *list, bool restricted)
{
    struct listing listing = choose_index(list, restricted);
    if (list->count_only)
        return listing.count;
    return list->newest ? listing.newest_first : listing.oldest_first;
}

static store_row *list_instances(struct transaction *tx, const struct store_list *list,
                                 store_row parent, size_t *count)
{
    void *first = json_object_iter(list->labels);
    char *labels = first ? json_dumps(list->labels, JSON_COMPACT) : NULL;
    char *permitted = permission_readable(tx->op);
    char *past_prefix =
        list->prefix ? memory_format("%s" LAST_CHARACTER LAST_CHARACTER, list->prefix) : NULL;
    store_row after = list->count_only ? 0 : list->after;
    struct values filter = VALUES(
        sql_integer(list->newest ? 0 : after), sql_integer((int64_t)list->limit + 1),
        sql_text(list->type), sql_text(list->by_status ? instance_status_name(list->status) : NULL),
        sql_text(labels), sql_text(json_object_iter_key(first)),
        sql_text(json_string_value(json_object_iter_value(first))),
        sql_integer(list->runnable || list->activatable), sql_integer(list->expired),
        sql_text(list->activatable ? tx->machine : NULL), sql_integer(tx->now.wall),
        sql_text(tx->now.boot), sql_integer(tx->now.lease), sql_text(permitted),
        sql_integer(list->newest && after ? after : INT64_MAX), sql_text(list->prefix),
        sql_text(past_prefix), sql_integer(list->warned), sql_integer(parent));
    store_row *rows = sql_numbers(tx, choose(list, tx->op->permitted), filter, count);
    free(past_prefix);
    free(permitted);
    free(labels);
    return rows;
}

static void describe_page(struct transaction *tx, struct store_list *list, const store_row *rows,
                          size_t count)
{
    list->instances = json_array();
    show_prefetch(tx, rows, count);
    size_t done = 0;
    for (size_t bytes = 0; done < count && bytes < PAGE_BYTES; done++) {
        struct state state = {0};
        if (state_read(tx, rows[done], &state)) {
            json_t *instance = show_describe(tx, &state);
            bytes += text_json_bytes(instance);
            json_array_append_new(list->instances, instance);
        }
        state_clear(&state);
    }
    if (done < count)
        list->next = rows[done - 1];
}

void list_operation(struct transaction *tx)
{
    struct store_list *list = &tx->op->list;
    if (list->type && !permission_check(tx, RIGHT_READ, list->type, &tx->op->error))
        return;
    struct state parent = {0};
    if (list->parent && !permission_find(tx, list->parent, &parent, &tx->op->error))
        return;
    size_t count;
    store_row *rows = list_instances(tx, list, parent.row, &count);
    state_clear(&parent);
    if (list->count_only) {
        list->count = count ? rows[0] : 0;
        count = 0;
    } else if (list->limit > 0 && count > (size_t)list->limit) {
        count = (size_t)list->limit;
        list->next = rows[count - 1];
    }
    describe_page(tx, list, rows, count);
    free(rows);
}
