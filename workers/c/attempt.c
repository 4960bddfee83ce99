#include "workers/c/attempt.h"

#include "common/clock.h"
#include "common/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

void attempt_open(struct attempt *attempt, struct run *run)
{
    *attempt = (struct attempt){.run = run, .deadline = ROUSE_FOREVER, .fd = -1};
    pthread_condattr_t options;
    pthread_condattr_init(&options);
    pthread_condattr_setclock(&options, CLOCK_MONOTONIC);
    pthread_cond_init(&attempt->stirred, &options);
    pthread_condattr_destroy(&options);
}

static void forget(struct attempt *attempt)
{
    json_decref(attempt->directive);
    free(attempt->progress_line);
    free(attempt->end_line);
    free(attempt->why);
    blob_unref(attempt->output);
    attempt->directive = NULL;
    attempt->progress_line = attempt->end_line = attempt->why = NULL;
    attempt->output = NULL;
    attempt->told = ROUSE_OK;
}

void attempt_close(struct attempt *attempt)
{
    forget(attempt);
    pthread_cond_destroy(&attempt->stirred);
}

static struct link *link_of(const struct attempt *attempt)
{
    return &attempt->run->session->link;
}

static struct timespec timespec_of(int64_t time)
{
    return (struct timespec){.tv_sec = time / 1000, .tv_nsec = time % 1000 * 1000000};
}

/* One timer stands for every reason to stop, so no thread has to watch the deadline. */
static void arm(const struct attempt *attempt)
{
    int64_t time = attempt->told ? 1 : attempt->deadline;
    if (attempt->fd >= 0 && time != ROUSE_FOREVER)
        timerfd_settime(attempt->fd, TFD_TIMER_ABSTIME,
                        &(struct itimerspec){.it_value = timespec_of(time)}, NULL);
}

static void tell(struct attempt *attempt, int status, const char *why)
{
    if (attempt->told == ROUSE_UNLOADED)
        return;
    free(attempt->why);
    attempt->why = memory_string(why);
    attempt->told = status;
    arm(attempt);
    pthread_cond_broadcast(&attempt->stirred);
}

void attempt_reconsider(struct attempt *attempt)
{
    if (attempt->directive && (attempt->run->stopped || (attempt->run->stranded && !attempt->owed)))
        tell(attempt, ROUSE_UNLOADED, "the run is unloaded");
}

static void interrupt(struct attempt *attempt, const json_t *header)
{
    const char *why = json_string_value(json_object_get(header, "message"));
    bool late = json_integer_value(json_object_get(header, "status")) == ROUSE_TIMEOUT;
    if (json_equal(json_object_get(header, "handle"),
                   json_object_get(attempt->directive, "handle")))
        tell(attempt, late ? ROUSE_TIMEOUT : ROUSE_INTERRUPTED,
             why ? why : "the step was interrupted");
}

bool attempt_hear(struct attempt *attempt, json_t *header)
{
    const char *what = json_string_value(json_object_get(header, "do"));
    what = what ? what : "";
    if (strcmp(what, "interrupt") == 0) {
        interrupt(attempt, header);
        return false;
    }
    attempt->owed = strcmp(what, "try") == 0;
    if (attempt->owed || strcmp(what, "cleanup") == 0) {
        forget(attempt);
        attempt->directive = json_incref(header);
    }
    attempt_reconsider(attempt);
    return true;
}

static void queue_line(struct attempt *attempt, const char *line)
{
    if (line)
        link_queue(link_of(attempt), line, strlen(line));
}

void attempt_rejoin(struct attempt *attempt, json_t *step)
{
    static const char *const keys[] = {"handle", "attempt", "key", "now", "place"};
    json_t *header = json_copy(step), *rejoin = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(rejoin, keys[i], json_object_get(attempt->directive, keys[i]));
    json_object_set_new(header, "rejoin", rejoin);
    session_queue(attempt->run->session, header);
    queue_line(attempt, attempt->progress_line);
}

void attempt_resend_end(struct attempt *attempt)
{
    queue_line(attempt, attempt->end_line);
    link_queue(link_of(attempt), blob_data(attempt->output), blob_size(attempt->output));
}

int attempt_check(const struct attempt *attempt)
{
    int told = attempt->told;
    bool late = attempt->deadline != ROUSE_FOREVER && clock_monotonic() >= attempt->deadline;
    return told ? told : late ? ROUSE_TIMEOUT : ROUSE_OK;
}

char *attempt_explain(struct attempt *attempt)
{
    link_lock(link_of(attempt));
    char *why = memory_string(attempt->why ? attempt->why : "the try took longer than its timeout");
    link_unlock(link_of(attempt));
    return why;
}

int attempt_pause(struct attempt *attempt, int64_t duration)
{
    struct link *link = link_of(attempt);
    int64_t wanted = clock_after(clock_monotonic(), MAX(duration, 0));
    struct timespec end = timespec_of(MIN(wanted, attempt->deadline));
    link_lock(link);
    while (!attempt->told && pthread_cond_timedwait(&attempt->stirred, &link->lock, &end) == 0)
        continue;
    link_unlock(link);
    return attempt_check(attempt);
}

int attempt_fd(struct attempt *attempt)
{
    link_lock(link_of(attempt));
    if (attempt->fd < 0) {
        attempt->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        arm(attempt);
    }
    int fd = attempt->fd, cause = errno;
    link_unlock(link_of(attempt));
    errno = cause;
    return fd;
}

void attempt_report(struct attempt *attempt, struct request *progress)
{
    char *line = frame_line(progress->header, 0, &(size_t){0});
    link_lock(link_of(attempt));
    free(attempt->progress_line);
    attempt->progress_line = line;
    if (run_may_send(attempt->run, attempt->owed) && !link_congested(link_of(attempt)))
        queue_line(attempt, line);
    link_unlock(link_of(attempt));
}

void attempt_end(struct attempt *attempt, struct request *end, struct blob *output)
{
    char *line = frame_line(end->header, blob_size(output), &(size_t){0});
    link_lock(link_of(attempt));
    if (attempt->fd >= 0)
        close(attempt->fd);
    attempt->fd = -1;
    free(attempt->end_line);
    blob_unref(attempt->output);
    attempt->end_line = line;
    attempt->output = blob_ref(output);
    if (run_may_send(attempt->run, attempt->owed))
        attempt_resend_end(attempt);
    link_unlock(link_of(attempt));
}
