#include "cli/script/directive.h"

#include "cli/base/client.h"
#include "cli/base/output.h"
#include "common/memory.h"
#include "common/quiet.h"
#include "common/text.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define THREAD_STACK_BYTES ((size_t)512 << 10)
#define SHORTAGE_GAP_MS 100

struct session {
    struct client client;
    const struct directive_follower *follower;
    pthread_mutex_t lock; /* for writing to the client, and for `running` */
    pthread_cond_t all_ended;
    size_t running;
};

struct task {
    struct session *session;
    struct frame frame;
};

static bool asks_for(const struct frame *frame, const char *what)
{
    return strcmp(output_field(frame->header, "do"), what) == 0;
}

static struct command_result run_code(const struct task *task, const struct directive *directive)
{
    const struct frame *frame = &task->frame;
    const struct directive_follower *follower = task->session->follower;
    if (asks_for(frame, "undo"))
        return command_run_undo(json_object_get(frame->header, "undo"), directive->handle,
                                frame->payload, (struct command){.quiet = directive->quiet});
    return follower->run(directive, follower->context);
}

void directive_report(const struct directive *directive, const struct command_result *result)
{
    /* In the other cases the command has had its own say on stderr. */
    if (result->end == COMMAND_UNRUNNABLE || result->end == COMMAND_OVERFLOWED ||
        result->end == COMMAND_UNWRITTEN)
        output_message("%s", result->message);
    json_object_set_new(directive->end, "handle", json_integer(directive->handle));
    json_object_set_new(directive->end, "status", json_integer(result->status));
    json_object_set_new(directive->end, "message", text_json(result->message));
}

static void *carry_out(void *argument)
{
    struct task *task = argument;
    struct session *session = task->session;
    struct directive directive = {
        .handle = json_integer_value(json_object_get(task->frame.header, "handle")),
        .frame = &task->frame,
        .quiet =
            json_is_true(json_object_get(task->frame.header, "replaying")) && quiet_covers_stderr(),
        .end = client_operation(json_pack("{ss}", "op", "end")),
    };
    struct command_result result = run_code(task, &directive);
    directive_report(&directive, &result);

    pthread_mutex_lock(&session->lock);
    client_tell(&session->client, directive.end, result.output);
    command_result_clear(&result);
    frame_clear(&task->frame);
    free(task);
    if (--session->running == 0)
        pthread_cond_signal(&session->all_ended);
    pthread_mutex_unlock(&session->lock);
    return NULL;
}

static void start_thread(struct task *task)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    while (pthread_create(&thread, &attributes, carry_out, task) != 0)
        poll(NULL, 0, SHORTAGE_GAP_MS);
    pthread_attr_destroy(&attributes);
}

static void begin(struct session *session, struct frame frame)
{
    struct task *task = memory_zeroed(sizeof(*task));
    *task = (struct task){session, frame};
    pthread_mutex_lock(&session->lock);
    session->running++;
    pthread_mutex_unlock(&session->lock);
    if (session->follower->concurrent || json_is_true(json_object_get(frame.header, "concurrent")))
        start_thread(task);
    else
        carry_out(task);
}

int directive_exit_status(const struct frame *last, const struct error *error)
{
    json_int_t status = json_integer_value(json_object_get(last->header, "status"));
    bool command_failed = error->code == ERROR_FAILED && status > 0 && status <= 255;
    return command_failed ? (int)status : output_failure(error);
}

/* Unlike SIG_IGN, a handler is not passed on to the user's commands. */
static void disregard(int number)
{
    (void)number;
}

sighandler_t directive_survive_broken_pipes(void)
{
    return signal(SIGPIPE, disregard);
}

int directive_follow(const struct invocation *invocation, json_t *request,
                     const struct blob *payload, const struct directive_follower *follower,
                     struct frame *last)
{
    struct session session = {
        .follower = follower,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .all_ended = PTHREAD_COND_INITIALIZER,
    };
    struct error error;
    client_init(&session.client, invocation);
    sighandler_t on_broken_pipe = directive_survive_broken_pipes();
    bool well = client_call(&session.client, client_operation(request), payload, last, &error);
    while (well && json_object_get(last->header, "do")) {
        begin(&session, *last);
        well = client_receive(&session.client, last, &error);
    }

    pthread_mutex_lock(&session.lock);
    while (session.running > 0)
        pthread_cond_wait(&session.all_ended, &session.lock);
    pthread_mutex_unlock(&session.lock);
    signal(SIGPIPE, on_broken_pipe);
    client_clear(&session.client);
    return well ? 0 : directive_exit_status(last, &error);
}
