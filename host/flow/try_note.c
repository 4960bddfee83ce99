#include "host/flow/try_note.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/flow/journal.h"

#include <stdlib.h>
#include <string.h>

void try_note_load(struct flow *flow, struct instance *instance)
{
    for (size_t i = 0; i < instance->try_count; i++) {
        struct try_note *note = memory_zeroed(sizeof(*note));
        *note = instance->tries[i];
        instance->tries[i] = (struct try_note){0};
        map_put(&flow->notes, note->key, note);
    }
}

static void free_note(void *note)
{
    if (note)
        try_note_clear(note);
    free(note);
}

void try_note_unload(struct flow *flow)
{
    map_clear(&flow->notes, free_note);
}

static struct try_note *take_loaded(struct flow *flow, const struct node *node)
{
    if (flow->notes.count == 0)
        return NULL;
    char *key = entry_step_key(&node->entry, flow->incarnation);
    struct try_note *note = map_remove(&flow->notes, key);
    free(key);
    return note;
}

void try_note_recall(struct flow *flow, struct node *node)
{
    struct try_note *note = take_loaded(flow, node);
    if (!note)
        return;
    node->step->noted = true;
    node->step->cut_off = !note->ended;
    node->step->progress = memory_string(note->progress);
    free_note(note);
}

static void write_note(struct flow *flow, struct node *node, bool ended)
{
    const struct entry *entry = &node->entry;
    struct changes *changes = &flow->decisions.changes;
    json_t *path = journal_path(node);
    *APPEND(changes->tries, changes->try_count) = (struct try_note){
        .key = entry_step_key(entry, flow->incarnation),
        .name = memory_string(entry->name),
        .path = path ? json_dumps(path, JSON_COMPACT) : memory_string("[]"),
        .arguments = memory_string(entry_shown_arguments(entry)),
        .parent = entry->parent,
        .number = node->number,
        .attempt = ended ? entry->tries : entry->tries + 1,
        .began = node->step->began,
        .progress = memory_string(node->step->progress),
        .ended = ended,
    };
    json_decref(path);
    node->step->noted = true;
}

void try_note_write(struct flow *flow, struct node *node)
{
    write_note(flow, node, false);
    node->step->noted_at = flow->now;
    node->step->note_at = NEVER;
}

void try_note_rest(struct flow *flow, struct node *node)
{
    if (node->step->progress)
        write_note(flow, node, true);
    else
        try_note_remove(flow, node);
}

void try_note_remove(struct flow *flow, struct node *node)
{
    struct try_note *loaded = node->step ? NULL : take_loaded(flow, node);
    bool noted = node->step ? node->step->noted : loaded != NULL;
    free_note(loaded);
    if (!noted)
        return;
    if (node->step)
        node->step->noted = false;

    /* A save removes notes before it writes any, so it must not also write this one. */
    struct changes *changes = &flow->decisions.changes;
    char *key = entry_step_key(&node->entry, flow->incarnation);
    size_t kept = 0;
    for (size_t i = 0; i < changes->try_count; i++) {
        if (strcmp(changes->tries[i].key, key) == 0)
            try_note_clear(&changes->tries[i]);
        else
            changes->tries[kept++] = changes->tries[i];
    }
    changes->try_count = kept;
    *APPEND(changes->ended_tries, changes->ended_try_count) = key;
}
