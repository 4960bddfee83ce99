#include "activator/run_folder.h"

#include "activator/systemd.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/rundir.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A daemon that has just been killed keeps its lock for a moment. */
#define LOCK_TRIES 50
#define LOCK_PAUSE_US 10000

static bool refuse(struct error *error, const char *action, const char *path)
{
    return error_set(error, ERROR_INVALID, "cannot %s %s: %s", action, path, strerror(errno));
}

static bool make_folders(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT)
        return false;
    char *parent = memory_string(path), *slash = strrchr(parent, '/');
    bool made = false;
    if (slash && slash != parent) {
        *slash = '\0';
        made = make_folders(parent, mode) && (mkdir(path, mode) == 0 || errno == EEXIST);
    }
    free(parent);
    return made;
}

static bool trusted(const struct stat *file)
{
    return file->st_uid == geteuid() || file->st_uid == 0;
}

static bool prepare(const char *path, struct error *error)
{
    char *usual = rundir_default();
    bool personal = geteuid() != 0 && strcmp(path, usual) == 0;
    free(usual);
    struct stat name, folder;
    /* Workers of other users must reach the sockets, whatever root's umask is. */
    mode_t mask = umask(0);
    bool made = make_folders(path, personal ? 0700 : 0755);
    umask(mask);
    if (!made || lstat(path, &name) != 0 || stat(path, &folder) != 0)
        return refuse(error, "make the run_dir", path);
    if (!S_ISDIR(folder.st_mode))
        return error_set(error, ERROR_INVALID, "the run_dir %s is not a folder", path);
    /* Another user who owned the folder could replace the daemon's sockets with their own. */
    if (!trusted(&name) || !trusted(&folder))
        return error_set(error, ERROR_INVALID,
                         "the run_dir %s belongs to another user; set run_dir to your own", path);
    return true;
}

/* Only this process locks the file's first byte. That lock says that a daemon is running. */
static bool lock_out_others(const struct run_folder *folder, struct error *error)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = 0, .l_len = 1};
    for (int i = 0; i < LOCK_TRIES; i++) {
        if (fcntl(folder->lock, F_SETLK, &range) == 0)
            return true;
        if (errno != EAGAIN && errno != EACCES)
            return refuse(error, "lock", folder->path);
        usleep(LOCK_PAUSE_US);
    }
    fcntl(folder->lock, F_GETLK, &range);
    return error_set(error, ERROR_CONFLICT,
                     "another roused (pid %d) is already running in %s; stop it, or set another "
                     "run_dir",
                     range.l_pid, folder->path);
}

/* The host shares the lock on the second byte. It briefly outlives an activator that was killed, so
 * a new daemon waits for that lock. */
static bool outwait_last_host(const struct run_folder *folder, struct error *error)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = 1, .l_len = 1};
    if (fcntl(folder->lock, F_OFD_SETLK, &range) == 0)
        return true;
    log_info("waiting for the last daemon's host to exit");
    return fcntl(folder->lock, F_OFD_SETLKW, &range) == 0 || refuse(error, "lock", folder->path);
}

/* Root acts on the note in this file and writes a new one, so nobody else may have a hold on it. */
static bool check_lock(int lock, const char *path, struct error *error)
{
    struct stat file;
    if (fstat(lock, &file) != 0)
        return refuse(error, "open", path);
    if (!S_ISREG(file.st_mode) || !trusted(&file) || file.st_nlink > 1)
        return error_set(error, ERROR_INVALID,
                         "%s is not a plain file of the daemon's own; remove it", path);
    return !(file.st_mode & (S_IWGRP | S_IWOTH)) || fchmod(lock, 0600) == 0 ||
           refuse(error, "protect", path);
}

static bool take_lock(struct run_folder *folder, struct error *error)
{
    char *path = memory_format("%s/" RUN_FOLDER_LOCK, folder->path);
    folder->lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool opened =
        folder->lock >= 0 ? check_lock(folder->lock, path, error) : refuse(error, "open", path);
    free(path);
    return opened && lock_out_others(folder, error) && outwait_last_host(folder, error);
}

static bool listen_at(const char *folder, const char *name, int *listener, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *path = address.sun_path;
    if (snprintf(path, sizeof(address.sun_path), "%s/%s", folder, name) >=
        (int)sizeof(address.sun_path))
        return error_set(error, ERROR_INVALID, "%s/%s is too long for a socket", folder, name);
    struct stat file;
    if (lstat(path, &file) == 0 && !S_ISSOCK(file.st_mode))
        return error_set(error, ERROR_INVALID, "%s is not a socket; move it out of the way", path);
    unlink(path);

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return refuse(error, "listen at", path);
    *listener = fd;
    /* Anybody may connect: the host decides by the peer's credentials. */
    mode_t mask = umask(0111);
    bool bound = bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
    umask(mask);
    return (bound && listen(fd, SOMAXCONN) == 0) || refuse(error, "listen at", path);
}

static bool listens_at(int fd, const char *folder, const char *name)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof(address) - 1, type_size = sizeof(int);
    int type = 0;
    char *path = memory_format("%s/%s", folder, name);
    struct stat bound, wanted;
    bool same = getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 &&
                type == SOCK_STREAM && getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
                address.sun_family == AF_UNIX && stat(address.sun_path, &bound) == 0 &&
                stat(path, &wanted) == 0 && bound.st_dev == wanted.st_dev &&
                bound.st_ino == wanted.st_ino;
    free(path);
    return same;
}

static bool take_given_sockets(struct run_folder *folder, struct error *error)
{
    for (int fd = SYSTEMD_FIRST_SOCKET; fd < SYSTEMD_FIRST_SOCKET + systemd_socket_count(); fd++) {
        if (listens_at(fd, folder->path, RUNDIR_SOCKET))
            folder->socket = fd;
        else if (listens_at(fd, folder->path, RUNDIR_STATUS_SOCKET))
            folder->status_socket = fd;
        else
            return error_set(error, ERROR_INVALID,
                             "the service manager passed a socket that is neither " RUNDIR_SOCKET
                             " nor " RUNDIR_STATUS_SOCKET " in the run_dir %s; make the two agree",
                             folder->path);
        folder->socket_given = folder->socket >= 0;
        folder->status_socket_given = folder->status_socket >= 0;
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        fcntl(fd, F_SETFL, O_NONBLOCK);
    }
    return true;
}

bool run_folder_open(struct run_folder *folder, const char *path, struct error *error)
{
    *folder = (struct run_folder){.path = path, .lock = -1, .socket = -1, .status_socket = -1};
    if (prepare(path, error) && take_given_sockets(folder, error) && take_lock(folder, error) &&
        (folder->status_socket_given ||
         listen_at(path, RUNDIR_STATUS_SOCKET, &folder->status_socket, error)) &&
        (folder->socket_given || listen_at(path, RUNDIR_SOCKET, &folder->socket, error)))
        return true;
    run_folder_close(folder);
    return false;
}

static void stop_listening(const char *folder, const char *name, int *listener, bool leave)
{
    if (*listener < 0)
        return;
    char *path = memory_format("%s/%s", folder, name);
    if (!leave)
        unlink(path);
    free(path);
    close(*listener);
    *listener = -1;
}

bool run_folder_is_still_ours(const struct run_folder *folder)
{
    char *path = memory_format("%s/" RUN_FOLDER_LOCK, folder->path);
    struct stat held, named;
    bool same = fstat(folder->lock, &held) == 0 && stat(path, &named) == 0 &&
                held.st_dev == named.st_dev && held.st_ino == named.st_ino;
    free(path);
    return same;
}

/* The lock's file is never removed, because two daemons could then each lock a different file of
 * that name. */
void run_folder_close(struct run_folder *folder)
{
    bool lost = !run_folder_is_still_ours(folder);
    stop_listening(folder->path, RUNDIR_SOCKET, &folder->socket, lost || folder->socket_given);
    stop_listening(folder->path, RUNDIR_STATUS_SOCKET, &folder->status_socket,
                   lost || folder->status_socket_given);
    if (folder->lock >= 0)
        close(folder->lock);
    folder->lock = -1;
}

int run_folder_share_lock(const struct run_folder *folder)
{
    struct flock range = {.l_type = F_RDLCK, .l_start = 1, .l_len = 1};
    char *path = memory_format("/proc/self/fd/%d", folder->lock);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0 ||
        (fcntl(folder->lock, F_OFD_SETLK, &range) == 0 && fcntl(fd, F_OFD_SETLK, &range) == 0))
        return fd;
    close(fd);
    return -1;
}

char *run_folder_identity(const struct run_folder *folder)
{
    struct stat file = {0};
    fstat(folder->lock, &file);
    return memory_format(RUN_FOLDER_IDENTITY "%jx-%jx", (uintmax_t)file.st_dev,
                         (uintmax_t)file.st_ino);
}

char *run_folder_read_note(const struct run_folder *folder)
{
    char note[PATH_MAX + 1] = "";
    if (pread(folder->lock, note, PATH_MAX, 0) < 0)
        note[0] = '\0';
    return memory_string(note);
}

bool run_folder_write_note(const struct run_folder *folder, const char *note)
{
    size_t size = strlen(note);
    return ftruncate(folder->lock, 0) == 0 && pwrite(folder->lock, note, size, 0) == (ssize_t)size;
}
