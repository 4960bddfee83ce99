/* Starts one instance for each version of a watched file. */
#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/source.h"
#include "host/store/rules/start.h"

#include <stdlib.h>
#include <string.h>

/* A file that is there is never forgotten. In units of `most_present`, its row may be 1 old when it
 * is named without being renewed. It then ages by at most 1 as the other files are named, by 1 as
 * new ones are taken, and by 1 more until it is named again. The fifth is a margin. */
#define REMEMBERED 5

static void start_for(struct transaction *tx, const char *path, char id[ID_SIZE])
{
    char *shown = text_printable(path, strlen(path));
    struct start start = {.id = id,
                          .address = tx->op->take_files.address,
                          .input = blob_copy(path, strlen(path)),
                          .pinned = true,
                          .starter_kind = "path",
                          .starter_name = sql_storable(shown, LIMIT_NAME_BYTES)};
    id_ordered(id);
    start_from(tx, ORIGIN_REQUEST, &start);
    free(start.starter_name);
    blob_unref(start.input);
    free(shown);
}

/* The files are remembered among the deliveries. */
void take_files_operation(struct transaction *tx)
{
    const struct store_take_files *take = &tx->op->take_files;
    char *name = source_of_files(tx, take->address.type);
    struct value source = sql_text(name);
    int64_t before = sql_number(tx, SQL_DELIVERY_LAST, VALUES(source), 0), last = before;
    for (size_t i = 0; i < take->mark_count; i++) {
        struct value mark = sql_text(take->marks[i]);
        int64_t number = sql_number(tx, SQL_DELIVERY_FIND, VALUES(source, mark), 0);
        if (number == 0 && *take->paths[i]) {
            char id[ID_SIZE];
            start_for(tx, take->paths[i], id);
            last++;
            sql_run(tx, SQL_DELIVERY_ADD, VALUES(source, mark, sql_integer(last), sql_text(id)));
        } else if (number > 0 && last - number >= take->most_present) {
            last++;
            sql_run(tx, SQL_DELIVERY_RENEW, VALUES(source, mark, sql_integer(last)));
        }
    }
    int64_t forgotten = last - REMEMBERED * take->most_present;
    if (last > before && forgotten > 0)
        sql_run(tx, SQL_DELIVERIES_TRIM, VALUES(source, sql_integer(forgotten)));
    free(name);
}
