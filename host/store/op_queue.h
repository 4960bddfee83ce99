/* A list of operations, linked by their `next`. A zeroed one is empty. */
#pragma once

#include "host/store/operation.h"

struct op_queue {
    struct store_op *first, *last;
    size_t count;
};

void op_queue_push(struct op_queue *queue, struct store_op *op);
struct store_op *op_queue_pop(struct op_queue *queue);

/* Takes the first `count` operations off the queue, or all if it has fewer. */
struct op_queue op_queue_take(struct op_queue *queue, size_t count);

/* These move all of `from` to the end, or to the front, of `to`. */
void op_queue_join(struct op_queue *to, struct op_queue *from);
void op_queue_put_back(struct op_queue *to, struct op_queue *from);

/* Frees the operations too. */
void op_queue_free(struct op_queue *queue);
