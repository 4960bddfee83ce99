#include "host/store/op_queue.h"

void op_queue_join(struct op_queue *to, struct op_queue *from)
{
    if (!from->first)
        return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    to->count += from->count;
    *from = (struct op_queue){0};
}

void op_queue_put_back(struct op_queue *to, struct op_queue *from)
{
    op_queue_join(from, to);
    op_queue_join(to, from);
}

void op_queue_push(struct op_queue *queue, struct store_op *op)
{
    op->next = NULL;
    op_queue_join(queue, &(struct op_queue){op, op, 1});
}

struct store_op *op_queue_pop(struct op_queue *queue)
{
    struct store_op *op = queue->first;
    queue->first = op->next;
    queue->count--;
    return op;
}

struct op_queue op_queue_take(struct op_queue *queue, size_t count)
{
    struct op_queue taken = {0};
    if (count >= queue->count)
        op_queue_join(&taken, queue);
    while (queue->first && taken.count < count)
        op_queue_push(&taken, op_queue_pop(queue));
    return taken;
}

void op_queue_free(struct op_queue *queue)
{
    while (queue->first)
        store_op_free(op_queue_pop(queue));
}
