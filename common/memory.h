/* Allocation that never returns NULL. A process that cannot allocate aborts, and is recovered like
 * any other crash. Release with free(). */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *memory_zeroed(size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t size) __attribute__((returns_nonnull));

/* Returns freed pages to the system. free() does so only for those at the end of the heap. */
void memory_give_back(void);

/* Also returns the end of the calling thread's heap, which memory_give_back() does only for the
 * main thread's. It has the effect of memory_return_large_blocks() too. */
void memory_give_back_from_thread(void);

/* From now on each large block goes back to the system as soon as it is freed. */
void memory_return_large_blocks(void);

/* NULL stays NULL. */
char *memory_string(const char *text);
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *memory_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Makes room for a zeroed item at index `count` of an array that only this function has sized, in
 * amortized constant time, and returns the array. */
void *memory_extend(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));

/* A growable array is a pointer and a count. This adds a zeroed item and gives its address. */
#define APPEND(items, count)                                                                       \
    ((items) = memory_extend((items), (count), sizeof(*(items))), &(items)[(count)++])
