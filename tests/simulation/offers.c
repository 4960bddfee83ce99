#include "tests/simulation/offers.h"

#include "common/memory.h"
#include "tests/simulation/chance.h"

#include <stdlib.h>

struct kept_offer {
    struct frame frame;
    size_t taken;
    json_t *undos;
};

static const json_t *items_of(const struct frame *frame)
{
    return json_object_get(frame->header, "offer");
}

/* Where in the payload the output of an item begins. */
static size_t output_at(const struct frame *frame, size_t index)
{
    size_t at = blob_size(frame->payload);
    for (const json_t *item; (item = json_array_get(items_of(frame), index)); index++)
        at -= (size_t)json_integer_value(json_array_get(item, 2));
    return at;
}

static struct blob *part(const struct frame *frame, size_t from, size_t to)
{
    return blob_copy(blob_data(frame->payload) + from, to - from);
}

struct frame offers_strip(const struct frame *frame)
{
    if (!items_of(frame) && !json_object_get(frame->header, "grant"))
        return (struct frame){json_incref(frame->header), blob_ref(frame->payload)};
    struct frame own = {json_copy(frame->header), part(frame, 0, output_at(frame, 0))};
    json_object_del(own.header, "offer");
    json_object_del(own.header, "grant");
    return own;
}

void offers_keep(struct world *world, struct thread *thread, const struct frame *frame)
{
    if (!items_of(frame))
        return;
    *APPEND(world->run.offers, world->run.offer_count) = (struct kept_offer){
        .frame = {json_incref(frame->header), blob_ref(frame->payload)}, .undos = json_array()};
    thread->offer = world->run.offer_count;
}

static bool same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

/* A program's sleeps have names, which the flow ignores. */
static bool fits(const json_t *item, const json_t *request)
{
    const json_t *name = json_array_get(item, 1), *compared = json_array_get(item, 3);
    for (const char *const *key = (const char *[]){"arguments", "duration", NULL}; *key; key++)
        if (!same(json_object_get(compared, *key), json_object_get(request, *key)))
            return false;
    return same(json_array_get(item, 0), json_object_get(request, "op")) &&
           (json_is_null(name) || same(name, json_object_get(request, "name"))) &&
           !json_object_get(compared, "undo") == !json_object_get(request, "undo") &&
           !json_object_get(request, "concurrent");
}

bool offers_take(struct world *world, struct thread *thread, const json_t *request,
                 struct frame *reply)
{
    struct kept_offer *offer = thread->offer ? &world->run.offers[thread->offer - 1] : NULL;
    const json_t *item = offer ? json_array_get(items_of(&offer->frame), offer->taken) : NULL;
    if (!item || !fits(item, request) || chance_one_in(&world->chance, 8))
        return false;
    if (json_object_get(request, "undo"))
        json_array_append(offer->undos, json_object_get(request, "undo"));
    reply->header = json_incref(json_array_get(item, 4)) ?: json_pack("{sb}", "replaying", true);
    reply->payload = part(&offer->frame, output_at(&offer->frame, offer->taken),
                          output_at(&offer->frame, offer->taken + 1));
    offer->taken++;
    world->tally->taken++;
    return true;
}

void offers_close(struct world *world, struct thread *thread)
{
    const struct kept_offer *offer = thread->offer ? &world->run.offers[thread->offer - 1] : NULL;
    thread->offer = 0;
    if (offer && offer->taken > 0)
        world_request(world, NULL,
                      json_pack("{ss sI sI sO}", "op", "took", "handle", (json_int_t)thread->handle,
                                "count", (json_int_t)offer->taken, "undos", offer->undos),
                      "");
}

void offers_clear(struct run *run)
{
    for (size_t i = 0; i < run->offer_count; i++) {
        frame_clear(&run->offers[i].frame);
        json_decref(run->offers[i].undos);
    }
    free(run->offers);
}
