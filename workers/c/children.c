#include "workers/c/children.h"

#include "common/kin.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A step that starts a new child whenever one dies must not hold up the exit for ever. */
#define MOST_GENERATIONS 256

/* Returns whether any was killed, in which case its own children have now fallen to us. */
static bool end_generation(void)
{
    struct kin_census census = {0};
    size_t count, killed = 0;
    pid_t *children = kin_children(getpid(), &census, &count);
    for (size_t i = 0; i < count; i++) {
        if (kill(children[i], SIGKILL) == 0)
            children[killed++] = children[i];
        else
            waitpid(children[i], NULL, WNOHANG);
    }
    for (size_t i = 0; i < killed; i++)
        TEMP_FAILURE_RETRY(waitpid(children[i], NULL, 0));
    free(children);
    free(census.entries);
    return killed > 0;
}

void children_end_all(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* A child that its own thread reaps first is not seen, but its orphans are, one look later. */
    int quiet = 0;
    for (int i = 0; i < MOST_GENERATIONS && quiet < 2; i++)
        quiet = end_generation() ? 0 : quiet + 1;
}
