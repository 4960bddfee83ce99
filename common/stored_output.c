#include "common/stored_output.h"

#include "common/memory.h"
#include "common/stored_command.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT_BYTES ((off_t)16 << 20)
#define HELD_BYTES ((off_t)4 << 30)
#define DROPPED_AT_ONCE ((off_t)1 << 20)

void stored_output_open(struct stored_output *output, const char *home, const char *name)
{
    *output = (struct stored_output){
        .fd = stored_command_open(home, name, O_RDWR | O_CREAT | O_APPEND),
        .mark = memory_format("%s/%s" STORED_DROPPED, home, name),
    };
}

void stored_output_close(struct stored_output *output)
{
    if (output->fd >= 0)
        close(output->fd);
    free(output->mark);
}

off_t stored_output_first(const struct stored_output *output)
{
    struct stat mark;
    return stat(output->mark, &mark) == 0 ? mark.st_size : 0;
}

void stored_output_hold(const struct stored_output *output, off_t offset)
{
    fcntl(output->fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = offset});
    if (offset > 0)
        fcntl(output->fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_len = offset});
}

/* The lowest offset that a follower holds, or `end` if that is lower. */
static off_t first_held(const struct stored_output *output, off_t end)
{
    while (end > 0) {
        struct flock held = {.l_type = F_WRLCK, .l_len = end};
        if (fcntl(output->fd, F_OFD_GETLK, &held) != 0 || held.l_type == F_UNLCK)
            break;
        end = held.l_start;
    }
    return end;
}

/* The mark moves before the hole is made, so that no follower takes a hole for output. */
static bool drop_oldest(const struct stored_output *output, off_t size)
{
    off_t unheld = first_held(output, size - KEPT_BYTES), before = stored_output_first(output);
    off_t first = MAX(unheld, size - HELD_BYTES) / DROPPED_AT_ONCE * DROPPED_AT_ONCE;
    if (first <= before)
        return true;
    int mark = open(output->mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (mark < 0)
        return false;
    bool dropped = ftruncate(mark, first) == 0 &&
                   fallocate(output->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, before,
                             first - before) == 0;
    close(mark);
    return dropped;
}

bool stored_output_append(struct stored_output *output, const char *bytes, size_t size)
{
    if (output->overflowing || write(output->fd, bytes, size) != (ssize_t)size)
        return false;
    off_t end = lseek(output->fd, 0, SEEK_CUR);
    if (end - output->looked >= DROPPED_AT_ONCE) {
        output->looked = end;
        output->overflowing = !drop_oldest(output, end);
    }
    return true;
}
