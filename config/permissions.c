#include "config/permissions.h"

#include <unistd.h>

/* A value that came from the defaults has been reported there. */
static void report(struct mistakes *mistakes, const config_setting_t *keys, const char *key,
                   const struct error *error)
{
    unsigned line = group_line(keys, key);
    if (line)
        mistakes_add(mistakes, line, "%s: %s", key, error->message);
}

/* Workers must neither read the store nor keep root's rights by an oversight. */
static bool is_separated(const struct config *config)
{
    return geteuid() == 0 && config->user;
}

static bool check_worker_user(struct accounts *accounts, const char *user, struct error *error)
{
    const struct config *config = accounts->config;
    if (!accounts_check_user(accounts, user, error))
        return false;
    if (is_separated(config) && config->identity &&
        accounts_identity(accounts, user, NULL)->uid == config->identity->uid)
        return error_set(error, ERROR_INVALID,
                         "\"%s\" is the host's user, which can read the store; name another", user);
    return true;
}

void permissions_read_host(struct accounts *accounts, struct mistakes *mistakes,
                           const config_setting_t *keys)
{
    struct config *config = accounts->config;
    struct error error;
    if (config->user && !accounts_check_user(accounts, config->user, &error))
        report(mistakes, keys, "user", &error);
    if (!accounts_find_group(accounts, &config->admin_group, &error))
        report(mistakes, keys, "admin_group", &error);
    config->identity = accounts_identity(accounts, config->user, NULL);
}

void permissions_check_defaults(struct accounts *accounts, struct mistakes *mistakes,
                                const config_setting_t *keys, struct config_service *defaults)
{
    struct error error;
    if (defaults->user && !check_worker_user(accounts, defaults->user, &error))
        report(mistakes, keys, "user", &error);
    if (defaults->group.name && !(accounts_find_group(accounts, &defaults->group, &error) &&
                                  accounts_check_group(accounts, defaults->group.name, &error)))
        report(mistakes, keys, "group", &error);
    if (!accounts_find_group(accounts, &defaults->allow_group, &error))
        report(mistakes, keys, "allow_group", &error);
    static const char *const names[RIGHT_COUNT] = {"allow_start", "allow_send", "allow_read"};
    for (int right = 0; right < RIGHT_COUNT; right++)
        if (!accounts_find_group(accounts, &defaults->allow[right], &error))
            report(mistakes, keys, names[right], &error);
}

void permissions_read_service(struct accounts *accounts, struct mistakes *mistakes,
                              const config_setting_t *keys, struct config_service *service)
{
    permissions_check_defaults(accounts, mistakes, keys, service);
    if (is_separated(accounts->config) && !service->user && !group_line(keys, "user"))
        mistakes_add(
            mistakes, config_setting_source_line(keys),
            "this service has no \"user\" and would run as root; when the host has a user, "
            "each service must name another, here or in defaults");
    service->identity = accounts_identity(accounts, service->user, service->group.name);
}
