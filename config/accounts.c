#include "config/accounts.h"

#include "common/memory.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What the system said of a name. */
struct account {
    bool exists;
    uid_t uid;
    gid_t gid;
    char *name, *home; /* of a user */
};

static void free_account(void *value)
{
    struct account *account = value;
    free(account->name);
    free(account->home);
    free(account);
}

/* The largest number is left out: to the kernel it means "do not change". */
static bool is_id(const char *text, unsigned *id)
{
    unsigned long long number = strtoull(text, NULL, 10);
    *id = (unsigned)number;
    return !text[strspn(text, "0123456789")] && number < UINT_MAX;
}

static struct account *user_account(const struct passwd *entry)
{
    struct account *account = memory_zeroed(sizeof(*account));
    if (entry)
        *account = (struct account){true, entry->pw_uid, entry->pw_gid,
                                    memory_string(entry->pw_name), memory_string(entry->pw_dir)};
    return account;
}

/* A container may run the daemon under a number that has no account. */
static struct account *own_account(void)
{
    struct account *account = user_account(getpwuid(geteuid()));
    if (!account->exists) {
        const char *home = getenv("HOME");
        account->name = memory_format("%u", geteuid());
        account->home = memory_string(home ? home : "/");
    }
    account->exists = true;
    account->uid = geteuid();
    account->gid = getegid();
    return account;
}

/* The empty name is the daemon's own. */
static const struct account *find_user(struct accounts *accounts, const char *name)
{
    struct account *account = map_get(&accounts->users, name);
    if (account)
        return account;
    if (*name) {
        unsigned id;
        const struct passwd *entry = getpwnam(name);
        account = user_account(!entry && is_id(name, &id) ? getpwuid(id) : entry);
    } else {
        account = own_account();
    }
    map_put(&accounts->users, name, account);
    return account;
}

static const struct account *find_group(struct accounts *accounts, const char *name)
{
    struct account *account = map_get(&accounts->groups, name);
    if (account)
        return account;
    account = memory_zeroed(sizeof(*account));
    const struct group *entry = getgrnam(name);
    if (entry)
        account->gid = entry->gr_gid;
    account->exists = entry || is_id(name, &account->gid);
    map_put(&accounts->groups, name, account);
    return account;
}

static bool refuse_change(const char *what, const char *name, struct error *error)
{
    return error_set(
        error, ERROR_DENIED,
        "only root can run a process as the %s \"%s\"; run roused as root, or remove this key",
        what, name);
}

bool accounts_check_user(struct accounts *accounts, const char *user, struct error *error)
{
    const struct account *account = find_user(accounts, user);
    if (!account->exists)
        return error_set(error, ERROR_NOT_FOUND, "this machine has no user \"%s\"", user);
    return geteuid() == 0 || account->uid == geteuid() || refuse_change("user", user, error);
}

bool accounts_find_group(struct accounts *accounts, struct config_group *group, struct error *error)
{
    if (!group->name)
        return true;
    const struct account *account = find_group(accounts, group->name);
    group->gid = account->gid;
    return account->exists ||
           error_set(error, ERROR_NOT_FOUND, "this machine has no group \"%s\"", group->name);
}

bool accounts_check_group(struct accounts *accounts, const char *group, struct error *error)
{
    struct config_group found = {.name = (char *)group};
    return accounts_find_group(accounts, &found, error) &&
           (geteuid() == 0 || found.gid == getegid() || refuse_change("group", group, error));
}

static void list_groups(struct config_identity *identity)
{
    int count = 1;
    do
        identity->groups = memory_resize(identity->groups, (size_t)count * sizeof(gid_t));
    while (getgrouplist(identity->name, identity->gid, identity->groups, &count) < 0);
    identity->group_count = (size_t)count;
}

static struct config_identity *new_identity(const struct account *user, gid_t gid, bool inherited)
{
    struct config_identity *identity = memory_zeroed(sizeof(*identity));
    identity->name = memory_string(user->name);
    identity->home = memory_string(user->home);
    identity->uid = user->uid;
    identity->gid = inherited ? getegid() : gid;
    identity->inherited = inherited;
    if (!inherited)
        list_groups(identity);
    return identity;
}

const struct config_identity *accounts_identity(struct accounts *accounts, const char *user,
                                                const char *group)
{
    const struct account *owner = find_user(accounts, user ? user : "");
    const struct account *members = group ? find_group(accounts, group) : owner;
    if (!owner->exists || !members->exists)
        return NULL;

    bool inherited = geteuid() != 0 || (!user && !group);
    char *key = memory_format("%d %u %s", inherited, members->gid, owner->name);
    struct config_identity *identity = map_get(&accounts->identities, key);
    if (!identity) {
        identity = new_identity(owner, members->gid, inherited);
        *APPEND(accounts->config->identities, accounts->config->identity_count) = identity;
        map_put(&accounts->identities, key, identity);
    }
    free(key);
    return identity;
}

void accounts_clear(struct accounts *accounts)
{
    map_clear(&accounts->users, free_account);
    map_clear(&accounts->groups, free_account);
    map_clear(&accounts->identities, NULL);
}
