#include "tests/simulation/messages.h"

#include "common/memory.h"
#include "tests/simulation/chance.h"
#include "tests/simulation/rules.h"

#include <stdio.h>
#include <string.h>

static int add_letter(struct world *world, struct letter letter)
{
    int index = ++world->messages;
    rules_require(index < (int)COUNT_OF(world->letters), 0, "a program needs few messages");
    world->letters[index] = letter;
    return index;
}

void messages_send(struct world *world, const char *name)
{
    bool asked = !chance_one_in(&world->chance, 3);
    int index = add_letter(world, (struct letter){.name = name[0], .asked = asked});
    if (world->trace)
        printf("%s: %s %d\n", asked ? "question" : "message", name, index);
    char text[16];
    stored_post(&world->stored,
                (struct mail){.name = memory_string(name),
                              .sent = world->now,
                              .record = asked ? MAIL_ASKED : 0,
                              .sender = memory_string("someone"),
                              .principal = principal_named(
                                  program_by_person(index) ? "token" : "instance", "someone"),
                              .data = blob_copy(text, (size_t)sprintf(text, "%d", index))});
    world->letters[index].number = world->stored.last_item;
}

/* Returns 0, the index of a blank letter, if no message has that number. */
static int index_of(const struct world *world, int64_t number)
{
    int index = world->messages;
    while (index > 0 && world->letters[index].number != number)
        index--;
    return index;
}

static bool unread(const struct world *world, const struct letter *letter)
{
    const struct mail *item = stored_item_after(&world->stored, letter->number - 1);
    return item && item->number == letter->number;
}

/* A message that a rerun has copied becomes one of the copy's own once a race gives it back. */
static int adopt(struct world *world, struct letter letter)
{
    rules_require(letter.number <= world->last_item_of_original, 0,
                  "only a message that was sent is given back");
    return add_letter(world, letter);
}

void messages_reply(struct world *world, const struct statement *statement,
                    const struct reply *reply)
{
    int index = index_of(world, reply->number);
    /* The store never sees a message that is given back and taken again in one commit. */
    if (!index)
        index = adopt(world, (struct letter){.number = reply->number, .asked = true});
    struct letter *letter = &world->letters[index];
    int id = statement->id;
    rules_require(letter->asked && !letter->past && !unread(world, letter), id,
                  "a reply is to a question that this round has read");
    rules_require(!letter->replied, id, "one reply to each question");
    rules_require(world->edited || reply->rejects == (statement->failures > 0), id,
                  "a rejection arrives as one, and nothing else does");
    rules_require(world->edited || !statement->names_question ||
                      !world->facts[statement->receive->id].question ||
                      world->facts[statement->receive->id].message == index,
                  id, "a reply is to the question that it names");
    letter->replied = true;
    world->tally->replies++;
}

void messages_committed(struct world *world, const struct changes *changes)
{
    for (size_t i = 0; i < changes->restored_count; i++) {
        const struct mail *item = &changes->restored[i];
        int index = index_of(world, item->number);
        if (!index)
            index = adopt(world, (struct letter){.number = item->number,
                                                 .name = item->name[0],
                                                 .asked = item->record == MAIL_ASKED});
        struct letter *letter = &world->letters[index];
        rules_require(!letter->replied, 0, "an answered question is not given back");
        rules_require(letter->asked == (item->record == MAIL_ASKED) &&
                          letter->name == item->name[0],
                      0, "a message is given back as it came");
        letter->given_back = true;
        world->tally->given_back += letter->asked;
    }
}

static bool suits(const struct world *world, const struct statement *receive, int index)
{
    return (receive->either || world->letters[index].name == receive->name[0]) &&
           (!program_wants_person(receive) || program_by_person(index));
}

void messages_received(struct world *world, const struct statement *receive, const json_t *header)
{
    struct facts *facts = &world->facts[receive->id];
    facts->question = json_integer_value(json_object_get(header, "question"));
    if (world->edited || facts->code)
        return;
    const struct letter *letter = &world->letters[facts->message];
    const char *name = json_string_value(json_object_get(header, "name")) ?: receive->name;
    rules_require(suits(world, receive, facts->message) && name[0] == letter->name, receive->id,
                  "a receive takes one of its names, and says which");
    rules_require(letter->asked == (facts->question != 0), receive->id,
                  "a question arrives as one, and nothing else does");
    for (int older = 1; older < facts->message; older++)
        rules_require(!suits(world, receive, older) || world->letters[older].given_back ||
                          !unread(world, &world->letters[older]),
                      receive->id, "a receive takes the oldest message of all its names");
}

void messages_carry_over(const struct world *world, struct world *next)
{
    next->messages = world->messages;
    for (int i = 1; i <= world->messages; i++) {
        const struct letter *letter = &world->letters[i];
        next->letters[i] = *letter;
        next->letters[i].past = !unread(world, letter);
        if (next->letters[i].past)
            continue;
        *APPEND(next->stored.instance.mail, next->stored.instance.mail_count) =
            mail_copy(stored_item_after(&world->stored, letter->number - 1));
    }
    next->stored.last_item = world->stored.last_item;
}
