#include "cli/script/progress.h"

#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/run_env.h"
#include "cli/script/script.h"
#include "common/memory.h"
#include "common/shared_fd.h"
#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each text takes one write of this size, filled up with NULs, so a read never has half of one. */
#define RECORD_BYTES (MOST_BYTES + 1)
#define MOST_BYTES 1024
/* More than a pipe holds, and yet an end, should the step write as fast as this reads. */
#define MOST_RECORDS 256

char *progress_take(int pipe)
{
    char record[RECORD_BYTES];
    int count = 0;
    while (count < MOST_RECORDS && read(pipe, record, sizeof(record)) > 0)
        count++;
    record[MOST_BYTES] = '\0';
    return count > 0 ? memory_string(record) : NULL;
}

/* For a process that cannot open the pipe, such as one in a container. */
static int tell_host(const struct invocation *invocation, const char *text)
{
    struct frame reply;
    struct error error;
    json_t *request = client_operation(json_pack("{ss ss}", "op", "progress", "text", text));
    bool told = client_call_once(invocation, request, NULL, &reply, &error);
    frame_clear(&reply);
    return told ? 0 : output_failure(&error);
}

int progress_command(const struct invocation *invocation)
{
    if (!run_env_in_step())
        return output_misuse("progress works only inside a step: call it from the command that "
                             "`rouse step` runs");
    char record[RECORD_BYTES] = {0};
    char *text = text_from_bytes(invocation->operands[0], strlen(invocation->operands[0]));
    size_t length = strlen(text);
    if (length <= MOST_BYTES)
        memcpy(record, text, length + 1);
    free(text);
    if (length > MOST_BYTES) {
        output_message("the progress has %zu bytes, and the limit is %d", length, MOST_BYTES);
        return error_exit_status(ERROR_LIMIT);
    }

    int pipe = shared_fd_open(PROGRESS_VARIABLE);
    if (pipe < 0)
        return tell_host(invocation, record);
    TEMP_FAILURE_RETRY(write(pipe, record, sizeof(record)));
    close(pipe);
    return 0;
}
