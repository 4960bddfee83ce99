/* FNV-1a, of 64 bits. Step keys, ids and PostgreSQL's lock keys are made from it, so it never
 * changes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* `hash` is HASH_START, a seed of the caller's own, or the result for the bytes so far. */
uint64_t hash_add(uint64_t hash, const void *bytes, size_t size);
