/* Who may do what. Callers are known by the credentials that the kernel gives for their socket, and
 * judged at each request by the config of that moment. */
#pragma once

#include "config/config.h"

struct caller {
    pid_t pid;
    uid_t uid; /* -1, whom nothing trusts, if the kernel will not say */
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    char *name; /* once access_name() has looked it up */
    int references;
};

/* With -1, nobody. */
struct caller *access_identify(int fd);

/* Whoever bears the token of token_file, who may do everything. */
struct caller *access_of_token(const struct config *config);

struct caller *access_ref(struct caller *caller);
void access_unref(struct caller *caller);

/* Whose rights a run's own starts and sends have. It borrows from `service`, and is not counted. */
struct caller access_of_workers(const struct config_service *service);

/* The user's name, or else number. */
const char *access_name(struct caller *caller);

/* Root, the daemon's user and admin_group may do everything. */
bool access_is_admin(const struct config *config, const struct caller *caller);

/* A service's own user may also be one of its workers. */
bool access_may_serve(const struct config *config, const struct caller *caller,
                      const struct config_service *service);

/* Its allow_group may also start, send to and read it. */
bool access_may_use(const struct config *config, const struct caller *caller, const char *type);
bool access_check_use(const struct config *config, const struct caller *caller, const char *type,
                      struct error *error);

/* The types that the caller may use, as store_op.permitted wants them. */
json_t *access_permitted(const struct config *config, const struct caller *caller);

/* Whether the caller may use no type at all. */
bool access_is_stranger(const struct config *config, const struct caller *caller);
