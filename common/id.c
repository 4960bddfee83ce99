#include "common/id.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void fill(void *bytes, size_t size)
{
    if (getentropy(bytes, size) != 0) {
        perror("rouse: getentropy");
        abort();
    }
}

void id_random(char id[ID_SIZE])
{
    static const char digits[] = "0123456789abcdef";
    unsigned char bytes[ID_SIZE / 2];
    fill(bytes, sizeof(bytes));
    for (size_t i = 0; i < sizeof(bytes); i++) {
        id[2 * i] = digits[bytes[i] >> 4];
        id[2 * i + 1] = digits[bytes[i] & 0xf];
    }
    id[ID_SIZE - 1] = '\0';
}

uint64_t id_random_number(void)
{
    uint64_t number;
    fill(&number, sizeof(number));
    return number;
}
