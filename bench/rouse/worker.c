#include <rouse.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SLOW_STEP_US 200000

static int step(struct rouse *at, void *argument)
{
    const int *n = argument;
    if (*n == 2 && strcmp(rouse_input(at).data, "true") == 0) {
        FILE *pipe = fopen("in-step", "we");
        if (!pipe || fputc('\n', pipe) == EOF || fclose(pipe) != 0)
            return rouse_fail(at, "cannot tell the driver");
        usleep(SLOW_STEP_US);
    }
    return rouse_outputf(at, "{\"n\":%d}", *n);
}

static int bench(struct rouse *at, void *argument)
{
    (void)argument;
    static const char *const names[] = {"step1", "step2", "step3"};
    struct rouse_bytes results[3];
    for (int n = 1; n <= 3; n++)
        ROUSE_TRY(rouse_step(at, names[n - 1], step, &n, &results[n - 1], NULL));
    return rouse_outputf(at, "[%s,%s,%s]", results[0].data, results[1].data, results[2].data);
}

int main(void)
{
    return rouse_serve(&(struct rouse_workflow){"bench", bench}, 1, NULL);
}
