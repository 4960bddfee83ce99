#include "tests/simulation/edits.h"

#include "common/memory.h"
#include "tests/simulation/chance.h"

#include <stdio.h>
#include <string.h>

#define MOST_EDITS 4

static bool is_named(const struct statement *statement)
{
    return statement->verb == VERB_STEP || statement->verb == VERB_SCOPE ||
           statement->verb == VERB_PARALLEL;
}

static bool in_atomic(const struct statement *statement)
{
    return statement && (statement->atomic || in_atomic(statement->parent));
}

static void give_name(const struct edits *edits, struct statement *statement)
{
    snprintf(statement->name, sizeof(statement->name), "s%d-%d", statement->id, edits->count);
}

void edits_prepare(struct edits *edits)
{
    for (int i = 0; i < edits->program->count; i++) {
        struct statement *statement = &edits->program->statements[i];
        if (is_named(statement))
            give_name(edits, statement);
        if (statement->verb == VERB_STEP && !statement->polls && !statement->retries &&
            !in_atomic(statement))
            statement->once |= chance_one_in(&edits->chance, 2);
    }
}

/* The pointer that leads to the statement, or NULL if it is an undo or has been dropped. */
static struct statement **link_to(struct program *program, const struct statement *statement)
{
    struct statement **link = &program->statements[statement->parent->id].first;
    while (*link && *link != statement)
        link = &(*link)->next;
    return *link ? link : NULL;
}

static struct statement *insert(struct edits *edits, struct statement **link, enum verb verb)
{
    struct program *program = edits->program;
    struct statement *added = &program->statements[program->count];
    *added = (struct statement){
        .id = program->count++, .verb = verb, .parent = (*link)->parent, .next = *link};
    give_name(edits, added);
    return *link = added;
}

/* Each edit changes the statement that `link` leads to, or returns false if it does not suit it. */

static bool add_step(struct edits *edits, struct statement **link)
{
    struct statement *step = insert(edits, link, VERB_STEP);
    step->once = !in_atomic(step) && chance_one_in(&edits->chance, 2);
    return true;
}

/* As when the list of a loop gains a first item, the new step comes to the old one's record. */
static bool add_namesake(struct edits *edits, struct statement **link)
{
    const struct statement *old = *link;
    if (!old->once || old->undo)
        return false;
    struct statement *step = insert(edits, link, VERB_STEP);
    step->once = true;
    strcpy(step->name, old->name);
    return true;
}

static bool drop(struct edits *edits, struct statement **link)
{
    (void)edits;
    if ((*link)->parent->verb == VERB_TOGETHER)
        return false;
    *link = (*link)->next;
    return true;
}

static bool drop_undo(struct edits *edits, struct statement **link)
{
    (void)edits;
    bool had_one = (*link)->undo != NULL;
    (*link)->undo = NULL;
    return had_one;
}

static bool change_name(struct edits *edits, struct statement **link)
{
    if (!is_named(*link))
        return false;
    give_name(edits, *link);
    return true;
}

static bool swap_with_next(struct edits *edits, struct statement **link)
{
    (void)edits;
    struct statement *first = *link, *second = first->next;
    if (!second)
        return false;
    first->next = second->next;
    second->next = first;
    *link = second;
    return true;
}

static bool wrap_in_scope(struct edits *edits, struct statement **link)
{
    struct statement *inner = *link;
    struct statement *scope = insert(edits, link, VERB_SCOPE);
    scope->first = inner;
    scope->next = inner->next;
    inner->parent = scope;
    inner->next = NULL;
    return true;
}

static bool is_inside(const struct statement *statement, const struct statement *around)
{
    return statement && (statement == around || is_inside(statement->parent, around));
}

/* Moves a once step from anywhere, such as another branch, to before this statement. */
static bool move_here(struct edits *edits, struct statement **link)
{
    struct program *program = edits->program;
    const struct statement *target = *link;
    if (in_atomic(target->parent) || program_in_undo(target))
        return false;
    int first = chance_below(&edits->chance, program->count);
    for (int i = 0; i < program->count; i++) {
        struct statement *step = &program->statements[(first + i) % program->count];
        /* The target may be in an undo that the step has lost. */
        bool moves = step->once && step->parent != target->parent && !program_in_undo(step) &&
                     !is_inside(target, step);
        struct statement **from = moves ? link_to(program, step) : NULL;
        if (from && drop(edits, from)) {
            link = link_to(program, target);
            step->parent = target->parent;
            step->next = *link;
            *link = step;
            return true;
        }
    }
    return false;
}

static const struct {
    const char *name;
    bool (*make)(struct edits *edits, struct statement **link);
} kinds[] = {
    {"add a step", add_step},     {"add a namesake", add_namesake}, {"drop", drop},
    {"drop the undo", drop_undo}, {"rename", change_name},          {"swap", swap_with_next},
    {"wrap", wrap_in_scope},      {"move a step here", move_here},
};

bool edits_make(struct edits *edits)
{
    struct program *program = edits->program;
    if (edits->count == MOST_EDITS || program->count == PROGRAM_STATEMENTS)
        return false;
    const struct statement *target =
        &program->statements[1 + chance_below(&edits->chance, program->count - 1)];
    struct statement **link = target->verb == VERB_BLOCK ? NULL : link_to(program, target);
    if (!link)
        return false;

    struct program before = *program;
    int kind = chance_below(&edits->chance, COUNT_OF(kinds));
    edits->count++;
    if (!kinds[kind].make(edits, link)) {
        edits->count--;
        return false;
    }
    edits->before = before;
    edits->can_take_back = true;
    if (edits->trace) {
        printf("edit at statement %d: %s\n", target->id, kinds[kind].name);
        program_print(&program->statements[0], 0);
    }
    return true;
}

bool edits_take_back(struct edits *edits)
{
    if (!edits->can_take_back)
        return false;
    if (edits->trace)
        puts("the edit is taken back");
    /* A statement that the edit added keeps its number, since the facts about it still hold. */
    memcpy(edits->program->statements, edits->before.statements,
           (size_t)edits->before.count * sizeof(struct statement));
    edits->can_take_back = false;
    return true;
}
