#include "host/flow/model.h"

#include "common/clock.h"

#include <stdlib.h>

int64_t model_real_now(const struct flow *flow)
{
    return flow->now + (flow->options.held_for ? flow->options.held_for() : 0);
}

int64_t model_clock_time(const struct flow *flow, int64_t real)
{
    return real == NEVER ? NEVER : real - (model_real_now(flow) - flow->now);
}

void model_free_body(struct body *body)
{
    if (!body)
        return;
    map_clear(&body->occurrences, free);
    json_decref(body->grant.name);
    free(body->failure);
    free(body->earlier_failure);
    free(body->message);
    free(body);
}

void model_discard_deferred(struct group *group)
{
    for (size_t i = 0; i < group->deferred_count; i++)
        action_clear(&group->deferred[i].action);
    free(group->deferred);
    group->deferred = NULL;
    group->deferred_count = 0;
    map_clear(&group->written, NULL);
}

static void free_group(struct group *group)
{
    if (!group)
        return;
    model_discard_deferred(group);
    map_clear(&group->shared, free);
    free(group->undos_due);
    free(group->put_off);
    free(group);
}

void model_free_step(struct node *node)
{
    if (node->step)
        free(node->step->progress);
    free(node->step);
    node->step = NULL;
}

void model_free_node(struct node *node)
{
    model_free_step(node);
    if (node->put_off)
        frame_clear(&node->put_off->request);
    free(node->put_off);
    if (node->retried_call)
        frame_clear(&node->retried_call->request);
    free(node->retried_call);
    entry_clear(&node->entry);
    free(node->places);
    json_decref(node->looked_through);
    blob_unref(node->data);
    json_decref(node->undo);
    model_free_body(node->body);
    free_group(node->group);
    free(node->children);
    free(node);
}
