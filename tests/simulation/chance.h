/* The simulation's only source of randomness. Its state is the seed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From 0 to `bound` - 1, by SplitMix64. */
static inline int chance_below(uint64_t *state, int bound)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (int)((mixed ^ (mixed >> 31)) % (uint64_t)bound);
}

static inline bool chance_one_in(uint64_t *state, int count)
{
    return chance_below(state, count) == 0;
}
