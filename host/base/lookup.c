#include "host/base/lookup.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/map.h"
#include "common/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define PATIENCE_MS 200
#define REST_MS 2000 /* so a source that is always slow takes under a tenth of the loop's time */

struct lookup {
    const struct lookup_work *work;
    void *question;
    pthread_cond_t answered;
    bool late;           /* the loop has stopped waiting */
    int64_t answered_at; /* or NEVER */
};

/* A thread may still be stuck when the host is closed, so these belong to the process. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map late_by_source; /* only the loop uses it */

static struct lookup *new_lookup(const struct lookup_work *work, void *question)
{
    struct lookup *lookup = memory_zeroed(sizeof(*lookup));
    *lookup = (struct lookup){.work = work, .question = question, .answered_at = NEVER};
    pthread_condattr_t options;
    pthread_condattr_init(&options);
    pthread_condattr_setclock(&options, CLOCK_MONOTONIC);
    pthread_cond_init(&lookup->answered, &options);
    pthread_condattr_destroy(&options);
    return lookup;
}

static void free_lookup(struct lookup *lookup)
{
    pthread_cond_destroy(&lookup->answered);
    free(lookup);
}

static void *run(void *context)
{
    struct lookup *lookup = context;
    lookup->work->answer(lookup->question);
    pthread_mutex_lock(&lock);
    if (lookup->late)
        lookup->work->release(lookup->question);
    lookup->answered_at = clock_monotonic();
    pthread_cond_signal(&lookup->answered);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static bool is_resting(const char *source)
{
    const struct lookup *last = map_get(&late_by_source, source);
    if (!last)
        return false;
    pthread_mutex_lock(&lock);
    bool resting = clock_monotonic() < clock_after(last->answered_at, REST_MS);
    pthread_mutex_unlock(&lock);
    if (!resting)
        free_lookup(map_remove(&late_by_source, source));
    return resting;
}

static bool await(struct lookup *lookup)
{
    int64_t until = clock_monotonic() + PATIENCE_MS;
    const struct timespec limit = {.tv_sec = until / 1000, .tv_nsec = until % 1000 * 1000000};
    pthread_mutex_lock(&lock);
    while (lookup->answered_at == NEVER &&
           pthread_cond_timedwait(&lookup->answered, &lock, &limit) == 0)
        continue;
    bool late = lookup->late = lookup->answered_at == NEVER;
    pthread_mutex_unlock(&lock);
    return !late;
}

bool lookup_ask(const char *source, const struct lookup_work *work, void *question)
{
    struct lookup *lookup = new_lookup(work, question);
    pthread_t thread;
    if (is_resting(source) || pthread_create(&thread, NULL, run, lookup) != 0) {
        work->release(question);
        free_lookup(lookup);
        return false;
    }
    if (await(lookup)) {
        pthread_join(thread, NULL);
        free_lookup(lookup);
        return true;
    }
    pthread_detach(thread);
    map_put(&late_by_source, source, lookup);
    log_warning("%s did not answer within %d ms; going on without it", source, PATIENCE_MS);
    return false;
}
