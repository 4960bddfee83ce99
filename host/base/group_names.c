#include "host/base/group_names.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/base/lookup.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>

#define FRESH_MS 60000
#define KNOWN_LISTS 61
#define NAME_BYTES 128
#define ENTRY_BYTES 16384
#define LARGEST_ENTRY_BYTES ((size_t)16 << 20) /* an entry lists all the group's members */

/* A caller's groups are looked up together, so that the loop waits only once. */
struct list {
    gid_t *gids;
    size_t count;
    json_t *names;
    int64_t fresh_until;
};

static json_t *name_of(gid_t gid)
{
    json_t *name = NULL;
    int status = ERANGE;
    for (size_t size = ENTRY_BYTES; status == ERANGE && size <= LARGEST_ENTRY_BYTES; size *= 4) {
        char *buffer = memory_zeroed(size);
        struct group entry, *found = NULL;
        status = getgrgid_r(gid, &entry, buffer, size, &found);
        if (found && strlen(found->gr_name) <= NAME_BYTES)
            name = text_json(found->gr_name);
        free(buffer);
    }
    return name ? name : json_sprintf("%u", gid);
}

static void find(void *question)
{
    struct list *list = question;
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(list->names, name_of(list->gids[i]));
}

static void clear(struct list *list)
{
    free(list->gids);
    json_decref(list->names);
}

static void release(void *question)
{
    clear(question);
    free(question);
}

static void refresh(struct list *known, const gid_t *gids, size_t count)
{
    static const struct lookup_work work = {find, release};
    struct list *asked = memory_zeroed(sizeof(*asked));
    *asked = (struct list){memory_zeroed(count * sizeof(*gids)), count, json_array(),
                           clock_monotonic() + FRESH_MS};
    memcpy(asked->gids, gids, count * sizeof(*gids));
    if (!lookup_ask("the user database", &work, asked))
        return;
    clear(known);
    *known = *asked;
    free(asked);
}

static bool is_of(const struct list *list, const gid_t *gids, size_t count)
{
    return list->gids && list->count == count &&
           memcmp(list->gids, gids, count * sizeof(*gids)) == 0;
}

json_t *group_names(const gid_t *gids, size_t count)
{
    static struct list lists[KNOWN_LISTS];
    size_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += gids[i];
    struct list *known = &lists[sum % KNOWN_LISTS];
    if (!is_of(known, gids, count) || clock_monotonic() >= known->fresh_until)
        refresh(known, gids, count);
    if (is_of(known, gids, count))
        return json_copy(known->names);
    json_t *numbers = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(numbers, json_sprintf("%u", gids[i]));
    return numbers;
}
