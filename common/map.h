/* A hash table from strings to pointers. A zeroed map is empty. Keys are copied. */
#pragma once

#include <stddef.h>

struct map {
    struct map_entry **buckets;
    size_t bucket_count;
    size_t count;
};

void *map_get(const struct map *map, const char *key);

/* Both return the value that the key had, or NULL. */
void *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key);

/* `visit` must not change the map. */
void map_each(const struct map *map, void (*visit)(const char *key, void *value, void *context),
              void *context);

/* Empties the map, passing each value to `release` unless that is NULL. */
void map_clear(struct map *map, void (*release)(void *value));
