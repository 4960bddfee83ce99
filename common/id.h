/* Unguessable identifiers: owners, incarnations, run tokens, and instances started without an id.
 */
#pragma once

#include <stdint.h>

#define ID_SIZE 33 /* 128 bits in hex, and a NUL */

/* All are safe across threads and forks. */
void id_random(char id[ID_SIZE]);

/* The time in milliseconds, then 80 random bits. Instances of one age lie together in the store's
 * index of ids, so a commit that adds or purges many writes a page or two of it, not one for each.
 */
void id_ordered(char id[ID_SIZE]);

uint64_t id_random_number(void);
