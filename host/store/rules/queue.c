#include "host/store/rules/queue.h"

#include "common/memory.h"

#include <stdlib.h>

enum {
    RANKED_AT_ONCE = 1024,
};

struct queued *queue_front(struct transaction *tx, int64_t address, enum lane lane, bool with_new,
                           int64_t limit, size_t *count)
{
    struct queued *front = NULL;
    *count = 0;
    const struct value *row =
        sql_query(tx, SQL_RUNNABLE,
                  VALUES(sql_integer(tx->now.wall), sql_text(tx->machine), sql_integer(limit),
                         sql_integer(address), sql_integer(lane), sql_integer(with_new)));
    for (; row; row = sql_next(tx))
        *APPEND(front, *count) =
            (struct queued){row[0].integer, row[1].integer, (enum lane)row[3].integer};
    return front;
}

bool queue_rank_timers(struct transaction *tx, int64_t address, enum lane lane, bool with_new)
{
    size_t count;
    struct queued *front = queue_front(tx, address, lane, with_new, RANKED_AT_ONCE, &count);
    size_t ranked = 0;
    for (; ranked < count && front[ranked].rank == QUEUE_UNRANKED; ranked++)
        sql_run(tx, SQL_RANK, VALUES(sql_integer(front[ranked].row), sql_integer(tx->now.wall)));
    free(front);
    return ranked < RANKED_AT_ONCE;
}
