/* Finds out whether this program can take over from a running daemon, as takeover.h describes. */
#include "activator/audit.h"
#include "activator/identity.h"
#include "activator/takeover.h"
#include "activator/tcp_listener.h"
#include "common/location.h"
#include "common/memory.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_REFUSED 2

static bool may_use(const struct config *config, const char *path, struct error *error)
{
    return access(path, R_OK | W_OK) == 0 || errno == ENOENT ||
           error_set(error, ERROR_INVALID,
                     "user: %s may not write to %s; chown the store's folder and files first",
                     config->identity->name, path);
}

/* A host that cannot open its store would stop the daemon. This process becomes the host's user to
 * find out, so it must be the last of the checks. */
static bool check_user(const struct config *config, struct error *error)
{
    if (!identity_assume(config->identity))
        return error_set(error, ERROR_INVALID, "user: cannot become %s: %m",
                         config->identity->name);
    if (location_is_postgres(config->store))
        return true;
    char *folder = memory_string(config->store), *wal = memory_format("%s-wal", config->store),
         *shm = memory_format("%s-shm", config->store);
    bool usable = may_use(config, dirname(folder), error) &&
                  may_use(config, config->store, error) && may_use(config, wal, error) &&
                  may_use(config, shm, error);
    free(shm);
    free(wal);
    free(folder);
    return usable;
}

static int judge(const struct config *old, const char *config_path)
{
    struct config *new = config_load(config_path, stderr);
    struct error error;
    bool good = new &&config_restartable(old, new, &error) &&
                tcp_listener_check(old, new, &error) && check_user(new, &error);
    if (new && !good)
        audit_say(stderr, new, error.message);
    (void)fputs(good ? TAKEOVER_YES : TAKEOVER_NO, stdout);
    json_t *json = good ? config_to_json(new) : NULL;
    good = good && json_dumpf(json, stdout, JSON_COMPACT) == 0;
    json_decref(json);
    config_free(new);
    return fflush(stdout) == 0 && good ? EXIT_SUCCESS : EXIT_REFUSED;
}

int takeover_check(const char *config_path)
{
    json_t *state = json_loadf(stdin, 0, NULL);
    struct error error;
    struct config *old = NULL;
    if (config_path && json_integer_value(json_object_get(state, "version")) == TAKEOVER_VERSION)
        old = config_from_json(json_array_get(json_object_get(state, "configs"), 0), &error);
    json_decref(state);
    if (!old) {
        (void)fputs("roused " ROUSE_RELEASE " does not understand what the running daemon would "
                    "hand over; stop that and start this one\n",
                    stderr);
        return EXIT_REFUSED;
    }
    int status = judge(old, config_path);
    config_free(old);
    return status;
}
