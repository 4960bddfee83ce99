#include "common/map.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BUCKETS = 8
};

struct map_entry {
    struct map_entry *next;
    void *value;
    uint64_t hash;
    char key[];
};

/* Folded, because only the low bits choose a bucket. */
static uint64_t hash_of(const char *key)
{
    uint64_t hash = text_hash(key);
    return hash ^ hash >> 32;
}

/* The link that points to the key's entry, or else the empty one that ends its chain. */
static struct map_entry **find(const struct map *map, const char *key, uint64_t hash)
{
    struct map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
    while (*link && ((*link)->hash != hash || strcmp((*link)->key, key) != 0))
        link = &(*link)->next;
    return link;
}

static void grow(struct map *map)
{
    size_t count = map->bucket_count ? 2 * map->bucket_count : FIRST_BUCKETS;
    struct map_entry **buckets = memory_zeroed(count * sizeof(struct map_entry *));
    for (size_t i = 0; i < map->bucket_count; i++) {
        while (map->buckets[i]) {
            struct map_entry *entry = map->buckets[i];
            map->buckets[i] = entry->next;
            entry->next = buckets[entry->hash & (count - 1)];
            buckets[entry->hash & (count - 1)] = entry;
        }
    }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
}

void *map_get(const struct map *map, const char *key)
{
    const struct map_entry *entry = map->count ? *find(map, key, hash_of(key)) : NULL;
    return entry ? entry->value : NULL;
}

void *map_put(struct map *map, const char *key, void *value)
{
    if (map->count == map->bucket_count)
        grow(map);
    uint64_t hash = hash_of(key);
    struct map_entry **link = find(map, key, hash);
    if (!*link) {
        size_t size = strlen(key) + 1;
        *link = memory_zeroed(sizeof(**link) + size);
        (*link)->hash = hash;
        memcpy((*link)->key, key, size);
        map->count++;
    }
    void *previous = (*link)->value;
    (*link)->value = value;
    return previous;
}

void *map_remove(struct map *map, const char *key)
{
    if (map->count == 0)
        return NULL;
    struct map_entry **link = find(map, key, hash_of(key));
    struct map_entry *entry = *link;
    if (!entry)
        return NULL;
    void *value = entry->value;
    *link = entry->next;
    free(entry);
    map->count--;
    return value;
}

void map_each(const struct map *map, void (*visit)(const char *key, void *value, void *context),
              void *context)
{
    for (size_t i = 0; i < map->bucket_count; i++)
        for (const struct map_entry *entry = map->buckets[i]; entry; entry = entry->next)
            visit(entry->key, entry->value, context);
}

void map_clear(struct map *map, void (*release)(void *value))
{
    /* Emptied first, so that `release` may look in the map or remove from it. */
    struct map old = *map;
    *map = (struct map){0};
    for (size_t i = 0; i < old.bucket_count; i++) {
        while (old.buckets[i]) {
            struct map_entry *entry = old.buckets[i];
            old.buckets[i] = entry->next;
            if (release)
                release(entry->value);
            free(entry);
        }
    }
    free(old.buckets);
}
