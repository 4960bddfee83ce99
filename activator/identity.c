#include "activator/identity.h"

#include <grp.h>
#include <unistd.h>

bool identity_assume(const struct config_identity *identity)
{
    return identity->inherited || (setgroups(identity->group_count, identity->groups) == 0 &&
                                   setresgid(identity->gid, identity->gid, identity->gid) == 0 &&
                                   setresuid(identity->uid, identity->uid, identity->uid) == 0);
}
