#include "host/access.h"

#include "common/memory.h"
#include "common/text.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

struct ucred access_credentials(int fd)
{
    struct ucred credentials = {.uid = (uid_t)-1, .gid = (gid_t)-1};
    socklen_t size = sizeof(credentials);
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    return credentials;
}

bool access_trusts(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

char *access_user_name(uid_t uid)
{
    const struct passwd *user = getpwuid(uid);
    return user ? text_printable(user->pw_name, strlen(user->pw_name)) : memory_format("%u", uid);
}
