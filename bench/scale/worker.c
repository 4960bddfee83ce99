/* The workflow that bench/scale measures with. Its input is "BEFORE WAIT AFTER": it takes BEFORE
 * steps, waits, and takes AFTER steps. WAIT is one of:
 *
 *   none       no wait
 *   message    for the message "go", with a timeout of 30 days
 *   messages   for "go", again and again, with the times of each round in the variable "times"
 *   a number   until that time, in milliseconds since 1970
 *
 * Its result is two times in microseconds since 1970: when this run began, and when it was past the
 * wait. */
#include <rouse.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PATIENCE_MS (INT64_C(30) * 24 * 3600 * 1000)

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

static int step(struct rouse *at, void *argument)
{
    return rouse_outputf(at, "{\"n\":%ld}", *(const long *)argument);
}

static int take_steps(struct rouse *at, const char *count)
{
    struct rouse_bytes output;
    for (long n = 1, last = strtol(count, NULL, 10); n <= last; n++)
        ROUSE_TRY(rouse_step(at, "step", step, &n, &output, NULL));
    return 0;
}

static int receive(struct rouse *at)
{
    struct rouse_bytes message;
    return rouse_receive(at, "go", PATIENCE_MS, &message, NULL);
}

static int receive_for_ever(struct rouse *at, long long began)
{
    for (;;) {
        ROUSE_TRY(receive(at));
        char times[64];
        int size = snprintf(times, sizeof(times), "%lld %lld", began, now());
        ROUSE_TRY(rouse_set(at, "times", (struct rouse_bytes){times, (size_t)size}));
    }
}

static int wait_as_told(struct rouse *at, const char *how, long long began)
{
    if (strcmp(how, "none") == 0)
        return 0;
    if (strcmp(how, "message") == 0)
        return receive(at);
    if (strcmp(how, "messages") == 0)
        return receive_for_ever(at, began);
    return rouse_sleep_until(at, strtoll(how, NULL, 10));
}

static int job(struct rouse *at, void *argument)
{
    (void)argument;
    long long began = now();
    char before[16], how[16], after[16];
    if (sscanf(rouse_input(at).data, "%15s %15s %15s", before, how, after) != 3)
        return rouse_fail(at, "the input must be BEFORE WAIT AFTER");
    ROUSE_TRY(take_steps(at, before));
    ROUSE_TRY(wait_as_told(at, how, began));
    long long resumed = now();
    ROUSE_TRY(take_steps(at, after));
    return rouse_outputf(at, "%lld %lld", began, resumed);
}

int main(void)
{
    return rouse_serve(&(struct rouse_workflow){"job", job}, 1, NULL);
}
