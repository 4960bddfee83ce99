#include "host/store/sqlite/boot.h"

#include "common/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A claim is a shared lock on one byte, which stands for the boot. There are this many such bytes,
 * and they begin at this offset, far past those that SQLite locks. */
#define CLAIMS (INT64_C(1) << 60)

/* Gives the file's first line, or "" if it cannot be read. */
static void read_line(const char *path, char *line, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, line, size - 1);
    line[got > 0 ? got : 0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (fd >= 0)
        close(fd);
}

static int64_t own_byte(const struct boot *boot)
{
    char offset[80];
    read_line("/proc/self/timens_offsets", offset, sizeof offset);
    uint64_t hash = hash_add(HASH_START, boot->id, strlen(boot->id));
    hash = hash_add(hash, offset, strlen(offset));
    return CLAIMS + 1 + (int64_t)(hash % (CLAIMS - 2));
}

static bool is_claimed(int file, int64_t from, int64_t to)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = from, .l_len = to - from};
    return fcntl(file, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

static bool open_database(struct boot *boot, const char *path)
{
    struct stat held, named;
    if (fstat(boot->file, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
        held.st_ino == named.st_ino)
        return true;
    boot_release(boot);
    boot->file = open(path, O_RDONLY | O_CLOEXEC);
    return boot->file >= 0;
}

bool boot_claim(struct boot *boot, const char *path, struct error *error)
{
    static const char id_path[] = "/proc/sys/kernel/random/boot_id";
    read_line(id_path, boot->id, sizeof boot->id);
    if (!*boot->id)
        return error_set(error, ERROR_UNAVAILABLE, "leases need %s: %s", id_path, strerror(errno));
    int64_t own = own_byte(boot);
    struct flock claim = {.l_type = F_RDLCK, .l_start = own, .l_len = 1};
    if (!open_database(boot, path) || fcntl(boot->file, F_OFD_SETLK, &claim) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "it cannot be locked: %s", strerror(errno));
    if (!is_claimed(boot->file, CLAIMS, own) && !is_claimed(boot->file, own + 1, 2 * CLAIMS))
        return true;
    claim.l_type = F_UNLCK;
    fcntl(boot->file, F_OFD_SETLK, &claim);
    return error_set(error, ERROR_INVALID,
                     "a daemon with another boot id or monotonic clock, as in another container, "
                     "has it open; such daemons can share only a PostgreSQL store");
}

void boot_release(struct boot *boot)
{
    if (boot->file >= 0)
        close(boot->file);
    boot->file = -1;
}
