#include "config/secrets.h"

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "config/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_CREDENTIALS 256

char *secrets_parse_credential(const char *text, const char *folder, struct error *error)
{
    size_t length = strcspn(text, "=:/");
    bool named = text[length] == '=' || text[length] == ':';
    const char *given = named ? text + length + 1 : text;
    char *path = path_from(folder, given);
    char *name = named ? memory_format("%.*s", (int)length, text) : memory_string(basename(path));
    char *credential = NULL;
    if (!*given || *given == '~')
        error_set(error, ERROR_INVALID, "must be \"PATH\" or \"NAME=PATH\", with no ~ in front");
    else if (*name == '.' || strchr(name, '='))
        error_set(error, ERROR_INVALID,
                  "a name cannot begin with a dot or have = in it; give another as \"NAME=PATH\"");
    else if (text_check_name("the name", name, error))
        credential = memory_format("%s=%s", name, path);
    free(name);
    free(path);
    return credential;
}

char *secrets_credential_name(const char *credential)
{
    return memory_format("%.*s", (int)strcspn(credential, "="), credential);
}

const char *secrets_credential_path(const char *credential)
{
    return credential + strcspn(credential, "=") + 1;
}

bool secrets_check(const struct config_service *service, struct error *error)
{
    const struct config_strings *all = &service->credentials;
    if (all->count > MOST_CREDENTIALS)
        return error_set(error, ERROR_LIMIT, "credentials: the limit is %d", MOST_CREDENTIALS);
    for (size_t i = 0; i < all->count; i++) {
        size_t length = strcspn(all->items[i], "=");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strncmp(all->items[earlier], all->items[i], length + 1) == 0)
                return error_set(error, ERROR_INVALID,
                                 "credentials: two are named \"%.*s\"; give one another name as "
                                 "\"NAME=PATH\"",
                                 (int)length, all->items[i]);
    }
    return true;
}

static uint64_t add_file(uint64_t hash, const char *path)
{
    struct stat file = {0};
    stat(path, &file);
    const int64_t facts[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
                             file.st_ctim.tv_nsec};
    return hash_add(hash, facts, sizeof(facts));
}

uint32_t secrets_stamp(const struct config_service *service)
{
    uint64_t hash = HASH_START;
    if (service->environment_file)
        hash = add_file(hash, service->environment_file);
    for (size_t i = 0; i < service->credentials.count; i++)
        hash = add_file(hash, secrets_credential_path(service->credentials.items[i]));
    return hash == HASH_START ? 0 : (uint32_t)(hash ^ hash >> 32);
}
