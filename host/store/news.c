#include "host/store/news.h"

#include "common/clock.h"
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A hint is one of these two marks, and then the lines of `ended`, or if they overflowed an empty
 * one. Any other hint says that anything may have happened. */
#define WORK '+'
#define NO_WORK '-'
#define UNLISTED "\n"

enum {
    GAP_MS_PER_MACHINE = 5,
    LEAST_MACHINES = 4,
};

static void add(struct bulletin *bulletin, const char *text)
{
    size_t size = strlen(text);
    bulletin->overflowed |= bulletin->size + size >= NEWS_BYTES;
    if (bulletin->overflowed)
        return;
    memcpy(bulletin->ended + bulletin->size, text, size + 1);
    bulletin->size += size;
}

void news_call(struct news *news)
{
    news->outgoing.any = news->outgoing.work = true;
}

void news_gather(struct news *news, const struct store_op *ops)
{
    for (const struct store_op *op = ops; op; op = op->next)
        for (size_t i = 0; i < op->notice_count; i++) {
            enum instance_status status = op->notices[i].status;
            if (instance_status_finished(status) || status == INSTANCE_SUSPENDED) {
                news->outgoing.any = true;
                add(&news->outgoing, op->notices[i].id);
                add(&news->outgoing, "\n");
            }
        }
}

static void start_afresh(struct bulletin *bulletin, int64_t not_before)
{
    bulletin->any = bulletin->overflowed = bulletin->work = false;
    bulletin->not_before = not_before;
    bulletin->ended[bulletin->size = 0] = '\0';
}

static void tell(struct driver *driver, const struct bulletin *bulletin)
{
    char *hint = memory_format("%c%s", bulletin->work ? WORK : NO_WORK,
                               bulletin->overflowed ? UNLISTED : bulletin->ended);
    driver->tell(driver, hint);
    free(hint);
}

static void hear(struct driver *driver, struct bulletin *bulletin)
{
    for (char *hint; (hint = driver->hear(driver)); free(hint)) {
        bulletin->any = true;
        bulletin->work |= *hint != NO_WORK;
        if ((*hint == WORK || *hint == NO_WORK) && strcmp(hint + 1, UNLISTED) != 0)
            add(bulletin, hint + 1);
        else
            bulletin->overflowed = true;
    }
}

static struct store_op *to_operation(const struct bulletin *bulletin)
{
    struct store_op *op = store_op_new(STORE_NEWS);
    op->news.work = bulletin->work;
    if (bulletin->overflowed)
        return op;
    op->news.ended = json_array();
    for (const char *id = bulletin->ended, *end; (end = strchr(id, '\n')); id = end + 1)
        json_array_append_new(op->news.ended, json_stringn(id, (size_t)(end - id)));
    return op;
}

struct store_op *news_exchange(struct news *news, struct transaction *tx, bool last)
{
    int64_t now = clock_monotonic();
    int64_t next = now + (int64_t)GAP_MS_PER_MACHINE * MAX(tx->machines, LEAST_MACHINES);
    if (news->outgoing.any && (last || now >= news->outgoing.not_before)) {
        tell(tx->driver, &news->outgoing);
        start_afresh(&news->outgoing, next);
    }
    hear(tx->driver, &news->incoming);
    if (!news->incoming.any || now < news->incoming.not_before)
        return NULL;
    struct store_op *op = to_operation(&news->incoming);
    start_afresh(&news->incoming, next);
    return op;
}

int news_delay(const struct news *news)
{
    int64_t due = MIN(news->outgoing.any ? news->outgoing.not_before : NEVER,
                      news->incoming.any ? news->incoming.not_before : NEVER);
    int64_t now = clock_monotonic();
    return due == NEVER ? -1 : (int)MAX(due - now, 0);
}
