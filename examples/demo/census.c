/* Counts what is in the folder that is its input, waits, and reports how much it has grown. */
#include <errno.h>
#include <fts.h>
#include <rouse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Evidence that the step ran, which Rouse has no hand in. */
static void note(const struct rouse *at, const char *what)
{
    FILE *log = fopen("ran.log", "ae");
    if (log) {
        (void)fprintf(log, "%s count %s\n", rouse_info(at)->instance, what);
        (void)fclose(log);
    }
}

static int count_bytes(struct rouse *at, void *which)
{
    note(at, which);
    char *folders[] = {(char *)rouse_input(at).data, NULL};
    FTS *walk = fts_open(folders, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return rouse_fail(at, "cannot read %s: %s", folders[0], strerror(errno));
    long long bytes = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        bytes += entry->fts_info == FTS_F ? entry->fts_statp->st_size : 0;
    fts_close(walk);
    return rouse_outputf(at, "%lld", bytes);
}

static int census(struct rouse *at, void *argument)
{
    (void)argument;
    struct rouse_bytes before, after;
    ROUSE_TRY(rouse_step(at, "before", count_bytes, "before", &before, NULL));
    ROUSE_TRY(rouse_sleep(at, 4 * ROUSE_SECOND));
    ROUSE_TRY(rouse_step(at, "after", count_bytes, "after", &after, NULL));
    return rouse_outputf(at, "%s bytes, grown by %lld\n", after.data,
                         strtoll(after.data, NULL, 10) - strtoll(before.data, NULL, 10));
}

int main(void)
{
    static const struct rouse_workflow workflow = {"census", census};
    return rouse_serve(&workflow, 1, NULL);
}
