#include "config/links.h"

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "config/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The part of `folder` below `root`, or NULL if it is elsewhere. */
static const char *below(const char *root, const char *folder)
{
    if (strcmp(root, folder) == 0)
        return ".";
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return strncmp(folder, root, length) == 0 && folder[length] == '/' ? folder + length + 1 : NULL;
}

char *links_follow(const char *site, const char *application, struct error *error)
{
    char *named = path_from(site, application);
    char *root = realpath(site, NULL);
    char *release = root ? realpath(named, NULL) : NULL;
    const char *inside = release ? below(root, release) : NULL;
    char *found = NULL;
    if (!release)
        error_set(error, ERROR_NOT_FOUND, "pin_release: cannot follow %s: %m", named);
    else if (!inside)
        error_set(error, ERROR_INVALID, "pin_release: %s leads to %s, which is outside the site %s",
                  named, release, site);
    else if (text_check_name("pin_release: the release's path", inside, error))
        found = memory_string(inside);
    free(release);
    free(root);
    free(named);
    return found;
}

/* Each link's own time counts as well as where it leads, because a worker may have started between
 * a switch and the switch back. */
static uint32_t stamp_links(char *path)
{
    uint64_t hash = HASH_START;
    for (char *end = path; *end;) {
        end += 1 + strcspn(end + 1, "/");
        char kept = *end;
        *end = '\0';
        struct stat link;
        if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode)) {
            char *target = realpath(path, NULL);
            hash = hash_add(hash, target, target ? strlen(target) : 0);
            hash = hash_add(hash, &link.st_ctim, sizeof(link.st_ctim));
            free(target);
        }
        *end = kept;
    }
    return hash == HASH_START ? 0 : (uint32_t)(hash >> 32);
}

static uint32_t stamp_program(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return 0;
    const int64_t facts[] = {(int64_t)file.st_ino, file.st_size, file.st_mtim.tv_sec,
                             file.st_mtim.tv_nsec};
    uint64_t hash = hash_add(HASH_START, facts, sizeof(facts));
    return (uint32_t)(hash ^ hash >> 32) ?: 1;
}

static bool pin(const char *site, struct config_service *service, struct error *error)
{
    service->named_application = service->address.application;
    char *release = links_follow(site, service->named_application, error);
    service->pinned = release != NULL;
    service->address.application = release ?: memory_string(service->named_application);
    /* A service that has not been deployed yet must not keep the others from running. */
    return release || error->code == ERROR_NOT_FOUND;
}

bool links_read(const struct config *config, struct config_service *service, struct error *error)
{
    const struct address *address = &service->address;
    const char *site = NULL;
    for (size_t i = 0; address->site && i < config->site_count; i++)
        if (strcmp(config->sites[i].name, address->site) == 0)
            site = config->sites[i].root;
    /* Whatever is missing here has been reported already. */
    if (!site || !address->application || !address->service)
        return true;
    if (service->pin_release && !pin(site, service, error))
        return false;
    char *program = memory_format("%s/%s/%s", site, address->application, address->service);
    service->links_stamp = stamp_links(program);
    service->program_stamp = stamp_program(program);
    free(program);
    return true;
}
