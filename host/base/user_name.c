#include "host/base/user_name.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/base/lookup.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#define FRESH_MS 60000
#define KNOWN_USERS 61
#define ENTRY_BYTES 16384

struct user {
    uid_t uid;
    char *name;
    int64_t fresh_until;
};

static void find(void *question)
{
    struct user *user = question;
    char buffer[ENTRY_BYTES];
    struct passwd entry, *found = NULL;
    getpwuid_r(user->uid, &entry, buffer, sizeof(buffer), &found);
    user->name = found ? text_printable(found->pw_name, strlen(found->pw_name))
                       : memory_format("%u", user->uid);
}

static void release(void *question)
{
    struct user *user = question;
    free(user->name);
    free(user);
}

static void refresh(struct user *known, uid_t uid)
{
    static const struct lookup_work work = {find, release};
    struct user *asked = memory_zeroed(sizeof(*asked));
    asked->uid = uid;
    if (!lookup_ask("the user database", &work, asked))
        return;
    free(known->name);
    *known = (struct user){uid, asked->name, clock_monotonic() + FRESH_MS};
    free(asked);
}

char *user_name(uid_t uid)
{
    static struct user users[KNOWN_USERS];
    struct user *known = &users[uid % KNOWN_USERS];
    if (known->uid != uid || clock_monotonic() >= known->fresh_until)
        refresh(known, uid);
    return known->uid == uid && known->name ? memory_string(known->name) : memory_format("%u", uid);
}
