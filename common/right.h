/* What a user who is no administrator may do with the instances of a type. */
#pragma once

enum right {
    RIGHT_START,
    RIGHT_SEND,
    RIGHT_READ,
    RIGHT_COUNT
};

/* A set of rights has the bit 1 << right for each. */
#define RIGHTS_ALL ((1 << RIGHT_COUNT) - 1)
