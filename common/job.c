#include "common/job.h"

#include "common/memory.h"

#include <stdlib.h>

void job_add_words(struct words *words, const struct job *job)
{
    words_add(words, job->rouse);
    words_split(words, "step " JOB_STEP " --log --with-input --any-args");
    if (job->once) {
        words_add(words, "--once");
    } else if (job->retries > 0) {
        char *retries = memory_format("--retries=%d", job->retries);
        words_add(words, retries);
        free(retries);
    }
    words_add(words, "--");
    words_add_all(words, job->argv);
}
