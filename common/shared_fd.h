/* Names a descriptor in the environment, so that a descendant can reach its file however many
 * programs between them have closed or redirected their own. The name holds the file's inode and
 * its path under /proc, because a variable may outlive its file. */
#pragma once

#include <stdbool.h>

/* "VARIABLE=...", as a new string. */
char *shared_fd_variable(const char *variable, int fd);

/* Whether `fd` is the file that the variable names. */
bool shared_fd_is(const char *variable, int fd);

/* Opens that file for reading and writing, or returns -1 if it is gone. A pipe that is opened so
 * neither waits for a reader nor raises SIGPIPE. */
int shared_fd_open(const char *variable);
