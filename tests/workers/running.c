/* Workflows whose steps are stopped, or outlive the host. */
#include "tests/workers/worker.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP(...) (&(struct rouse_step_options){__VA_ARGS__})
#define LARGE ((size_t)4 << 20)

static bool asked(struct rouse *at, const char *word)
{
    return strstr(rouse_input(at).data, word) != NULL;
}

static int long_work(struct rouse *at, void *argument)
{
    ROUSE_TRY(rouse_progress(at, "at the gate"));
    ROUSE_TRY(worker_gate(at, NULL));
    ROUSE_TRY(rouse_check(at));
    rouse_log(at, ROUSE_LOG_INFO, "past the gate");
    if (asked(at, "asks")) {
        worker_effect("asking");
        ROUSE_TRY(rouse_dir(at, NULL));
        ROUSE_TRY(rouse_send(at, rouse_info(at)->instance, "word", rouse_text(NULL), NULL));
    }
    worker_effect("worked");
    if (asked(at, "fails"))
        return rouse_fail(at, "the disk is full");
    return rouse_outputf(at, "%-*" PRId64, asked(at, "large") ? (int)LARGE : 1,
                         rouse_info(at)->attempt);
}

static int work_and_note(struct rouse *at, void *argument)
{
    struct rouse_bytes output;
    ROUSE_TRY(rouse_step(at, "work", long_work, NULL, &output, STEP(.once = asked(at, "once"))));
    ROUSE_TRY(rouse_step(at, "after", worker_note, "after", NULL, NULL));
    return rouse_outputf(at, "try %c, %zu bytes", output.data[0], output.size);
}

static int await_word(struct rouse *at, void *argument)
{
    return rouse_receive(at, "word", ROUSE_FOREVER, NULL, NULL);
}

static int survivors(struct rouse *at, void *argument)
{
    const struct rouse_branch branches[] = {{work_and_note}, {await_word}, {work_and_note}};
    return rouse_parallel(at, "all", branches, 3, NULL);
}

static int await_stop(struct rouse *at, void *argument)
{
    worker_effect("began");
    int status = ROUSE_OK;
    if (asked(at, "pause"))
        status = rouse_pause(at, ROUSE_HOUR);
    else if (asked(at, "poll") && poll(&(struct pollfd){rouse_stop_fd(at), POLLIN}, 1, -1) == 1)
        status = rouse_check(at);
    while (asked(at, "check") && (status = rouse_check(at)) == ROUSE_OK)
        usleep(1000);
    while (asked(at, "deaf"))
        pause();
    worker_effect("stopped with %d", status);
    return status;
}

static int stoppable(struct rouse *at, void *argument)
{
    return rouse_step(at, "wait", await_stop, NULL, NULL,
                      STEP(.timeout = asked(at, "timeout")  ? 50
                                      : asked(at, "second") ? ROUSE_SECOND
                                                            : 0,
                           .stall = asked(at, "stall") ? 50 : 0,
                           .kill_after = asked(at, "deaf") ? 100 : 0));
}

static int impatient(struct rouse *at, void *argument)
{
    return rouse_call(at, "stoppable", rouse_text("pause"), NULL,
                      &(struct rouse_start_options){.id = "child", .timeout = 300});
}

static int copy_part(struct rouse *at, void *argument)
{
    long done = strtol(rouse_info(at)->progress, NULL, 10);
    ROUSE_TRY(rouse_pause(at, 1));
    ROUSE_TRY(rouse_progress(at, "%ld", done + 10));
    return done < 20 ? rouse_fail(at, "the line dropped") : rouse_outputf(at, "from %ld", done);
}

static int tidy(struct rouse *at, void *name)
{
    worker_effect("%s after %s", (const char *)name, rouse_info(at)->progress);
    return ROUSE_OK;
}

static int resumes(struct rouse *at, void *argument)
{
    struct rouse_bytes output;
    ROUSE_TRY(rouse_step(at, "copy", copy_part, "tidied", &output,
                         STEP(.retries = 5, .backoff = 1, .cleanup = tidy)));
    return rouse_output(at, output.data, output.size);
}

static void report(struct rouse *at, int status)
{
    worker_effect("%d %s", status, rouse_error(at));
}

static int report_badly(struct rouse *at, void *argument)
{
    report(at, rouse_progress(at, "%1025s", ""));
    report(at, rouse_progress(at, "\xff"));
    return rouse_progress(at, "%1024s", "");
}

static int misplaced(struct rouse *at, void *argument)
{
    report(at, rouse_pause(at, 1));
    report(at, rouse_progress(at, "half"));
    ROUSE_TRY(rouse_step(at, "report", report_badly, NULL, NULL, NULL));
    return rouse_outputf(at, "%d %d", rouse_check(at), rouse_stop_fd(at));
}

static int give_token(struct rouse *at, void *argument)
{
    return rouse_outputf(at, "hunter2");
}

static int refuse_token(struct rouse *at, void *argument)
{
    return rouse_fail(at, "%s is wrong", (const char *)argument);
}

static int secretive(struct rouse *at, void *argument)
{
    struct rouse_bytes token;
    ROUSE_TRY(rouse_step(at, "get", give_token, NULL, &token, STEP(.secret = true)));
    ROUSE_TRY(rouse_receive(at, "go", ROUSE_FOREVER, NULL, NULL));
    return rouse_step(at, "use", refuse_token, (void *)token.data, NULL,
                      STEP(.secret = true, .arguments = token.data, .retries = 1, .backoff = 1));
}

const struct rouse_workflow running_workflows[] = {
    {"secretive", secretive}, {"survivor", work_and_note},
    {"survivors", survivors}, {"stoppable", stoppable},
    {"impatient", impatient}, {"resumes", resumes},
    {"misplaced", misplaced}, {NULL, NULL},
};
