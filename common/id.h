/* Unguessable identifiers: owners, incarnations, run tokens, and instances started without an id.
 */
#pragma once

#include <stdint.h>

#define ID_SIZE 33 /* 128 bits in hex, and a NUL */

/* Both are safe across threads and forks. */
void id_random(char id[ID_SIZE]);
uint64_t id_random_number(void);
