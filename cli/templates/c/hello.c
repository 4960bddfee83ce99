/* After a wait or a crash the workflow runs again from the top, and each operation that has been
 * made before gives its recorded answer. So put whatever has an effect, or may differ, in a step.
 */
#include <rouse.h>

#include <time.h>

static int note_time(struct rouse *at, void *argument)
{
    (void)argument;
    time_t now = time(NULL);
    struct tm local;
    char text[sizeof("00:00:00")];
    strftime(text, sizeof(text), "%T", localtime_r(&now, &local));
    return rouse_outputf(at, "%s", text);
}

static int hello(struct rouse *at, void *argument)
{
    (void)argument;
    struct rouse_bytes name = rouse_input(at), since, greeting;
    ROUSE_TRY(rouse_step(at, "note-time", note_time, NULL, &since,
                         &(struct rouse_step_options){.retries = 3}));

    /* No process needs to exist while this waits. */
    ROUSE_TRY(rouse_receive(at, "greeting", 3 * ROUSE_DAY, &greeting, NULL));

    return rouse_outputf(at, "%s, %s! Waiting since %s.\n", greeting.data, name.data, since.data);
}

int main(void)
{
    const struct rouse_workflow workflows[] = {{"hello", hello}};
    return rouse_serve(workflows, 1, NULL);
}
