/* Replaces the monotonic clock and the host's timers. Time passes only when a test says so. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Declares the function that the linker's --wrap calls in place of `name`. */
#define FAKE(name) __typeof__(name) fake_##name __asm__("__wrap_" #name)

/* Returns a wall-clock time that moves in step with the fake monotonic clock. */
int64_t fake_time_wall(void);

/* Moves the clock to the earliest timer that is due by the monotonic time `until`, and fires it. If
 * there is none, it moves the clock to `until` and returns false. */
bool fake_time_fire_next(int64_t until);
