/* Who may do what. Peers are known by the credentials that the kernel gives for their socket. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* The uid is -1, whom nothing trusts, if the kernel will not say. */
struct ucred access_credentials(int fd);

/* Root and the daemon's own user may do everything; anybody else may only ask for health. */
bool access_trusts(uid_t uid);

/* The user's name, or else number, as a new string. */
char *access_user_name(uid_t uid);
