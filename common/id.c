#include "common/id.h"

#include "common/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TIME_DIGITS 12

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

void id_ordered(char id[ID_SIZE])
{
    char time[TIME_DIGITS + 1];
    (void)snprintf(time, sizeof(time), "%0*" PRIx64, TIME_DIGITS,
                   (uint64_t)clock_wall() % (UINT64_C(1) << 4 * TIME_DIGITS));
    id_random(id);
    memcpy(id, time, TIME_DIGITS);
}

uint64_t id_random_number(void)
{
    uint64_t number;
    fill(&number, sizeof(number));
    return number;
}
