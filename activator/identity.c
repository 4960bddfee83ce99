#include "activator/identity.h"

#include <grp.h>
#include <stdlib.h>
#include <unistd.h>

bool identity_assume(const struct config_identity *identity)
{
    return identity->inherited || (setgroups(identity->group_count, identity->groups) == 0 &&
                                   setresgid(identity->gid, identity->gid, identity->gid) == 0 &&
                                   setresuid(identity->uid, identity->uid, identity->uid) == 0);
}

/* libpq looks for its certificates and passwords under HOME. If it may not look there, it fails or
 * goes without TLS. */
bool identity_become_host(const struct config_identity *identity)
{
    return identity_assume(identity) &&
           (identity->inherited || setenv("HOME", identity->home, true) == 0);
}
