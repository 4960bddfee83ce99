#include "common/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 4,
    LARGEST_CACHED = 1024,
    USUAL_TOP_PAD = 128 << 10,
    TRIMMING_BLOCK = 64 << 10, /* glibc tries to trim a heap when it frees this much at once */
};

static void *required(void *memory)
{
    if (!memory) {
        fputs("rouse: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_zeroed(size_t size)
{
    if (size > LARGEST_CACHED)
        return required(calloc(1, size));
    /* glibc's calloc() does not use a thread's cache of small blocks, and the compiler would make a
     * calloc() of malloc() and memset(). */
    void *memory = required(malloc(size ? size : 1));
    explicit_bzero(memory, size);
    return memory;
}

void *memory_resize(void *memory, size_t size)
{
    return required(realloc(memory, size ? size : 1));
}

void memory_give_back(void)
{
#ifdef __GLIBC__
    /* musl gives memory back as it is freed. */
    malloc_trim(0);
#endif
}

void memory_give_back_from_thread(void)
{
#ifdef __GLIBC__
    mallopt(M_TOP_PAD, 0);
    mallopt(M_TRIM_THRESHOLD, 0);
    void *volatile block = malloc(TRIMMING_BLOCK);
    free(block);
    mallopt(M_TOP_PAD, USUAL_TOP_PAD);
    memory_return_large_blocks();
#endif
    memory_give_back();
}

void memory_return_large_blocks(void)
{
#ifdef __GLIBC__
    /* Left to itself, glibc raises the first of these as far as 32 MiB. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
#endif
}

char *memory_string(const char *text)
{
    return text ? required(strdup(text)) : NULL;
}

char *memory_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return required(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *memory_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *memory_extend(void *items, size_t count, size_t item_size)
{
    /* The capacity is not stored: it doubles whenever the count reaches a power of two. */
    if (count == 0)
        items = required(reallocarray(items, FIRST_CAPACITY, item_size));
    else if (count >= FIRST_CAPACITY && (count & (count - 1)) == 0)
        items = required(reallocarray(items, 2 * count, item_size));
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}
