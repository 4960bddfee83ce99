#include "host/base/pinning.h"

#include "common/memory.h"
#include "config/links.h"
#include "host/base/lookup.h"

#include <stdlib.h>

struct search {
    char *site, *application;
    char *release; /* or NULL, with the error */
    struct error error;
};

static void follow(void *question)
{
    struct search *search = question;
    search->release = links_follow(search->site, search->application, &search->error);
}

static void forget(void *question)
{
    struct search *search = question;
    free(search->site);
    free(search->application);
    free(search->release);
    free(search);
}

/* As links_follow(). */
static char *find_release(const struct config_service *service, struct error *error)
{
    static const struct lookup_work work = {follow, forget};
    struct search *search = memory_zeroed(sizeof(*search));
    search->site = memory_string(service->site_root);
    search->application = memory_string(service->named_application);
    if (!lookup_ask(service->site_root, &work, search)) {
        error_set(error, ERROR_NOT_FOUND, "pin_release: the site %s does not answer",
                  service->site_root);
        return NULL;
    }
    char *release = memory_string(search->release);
    if (!release)
        *error = search->error;
    forget(search);
    return release;
}

bool pinning_address(const struct config_service *service, struct address *address,
                     struct error *error)
{
    *address = address_copy(&service->address);
    if (!service->named_application)
        return true;
    struct error trouble;
    char *release = find_release(service, &trouble);
    if (!release)
        return (service->pinned && trouble.code == ERROR_NOT_FOUND) ||
               error_set(error, trouble.code, "%s", trouble.message);
    free(address->application);
    address->application = release;
    return true;
}
