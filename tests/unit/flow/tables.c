/* The table of states, and the table of kinds. */
#include "common/memory.h"
#include "host/flow/journal.h"

#include "common/log.h"
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static const enum state failures[] = {STATE_FAILED, STATE_TIMED_OUT, STATE_INTERRUPTED};

static bool may_move(enum state from, enum state to)
{
    return (state_table[from].moves & MOVE_TO(to)) != 0;
}

Test(states, a_completed_entry_never_moves_again)
{
    for (enum state to = 0; to < STATE_COUNT; to++)
        cr_assert_not(may_move(STATE_COMPLETED, to), "%s", state_name(to));
}

Test(states, an_entry_may_get_an_outcome_only_while_it_has_none)
{
    for (enum state from = 0; from < STATE_COUNT; from++)
        for (enum state to = 0; to < STATE_COUNT; to++)
            if (from != STATE_IN_DOUBT && state_is_outcome(to))
                cr_assert_eq(may_move(from, to), !state_is_outcome(from), "%s to %s",
                             state_name(from), state_name(to));
}

Test(states, only_a_running_entry_falls_into_doubt)
{
    for (enum state from = 0; from < STATE_COUNT; from++)
        cr_assert_eq(may_move(from, STATE_IN_DOUBT), from == STATE_RUNNING, "%s", state_name(from));
}

Test(states, doubt_is_resolved_as_done_or_as_to_be_done_again)
{
    for (enum state to = 0; to < STATE_COUNT; to++)
        cr_assert_eq(may_move(STATE_IN_DOUBT, to), to == STATE_COMPLETED || to == STATE_NEW, "%s",
                     state_name(to));
}

Test(states, every_outcome_but_success_can_be_retried)
{
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        cr_assert(state_is_outcome(failures[i]));
        cr_assert(may_move(failures[i], STATE_NEW));
        cr_assert(may_move(failures[i], STATE_RUNNING));
        cr_assert(may_move(failures[i], STATE_WAITING));
    }
}

Test(states, every_state_is_read_back_from_its_name)
{
    enum state read;
    for (enum state state = 0; state < STATE_COUNT; state++) {
        cr_assert(state_from_name(state_name(state), &read));
        cr_assert_eq(read, state);
    }
    cr_assert_not(state_from_name("dozing", &read));
}

static void complete_a_step_that_is(enum state state)
{
    struct flow flow = {.id = (char[]){"order-1"}};
    struct node node = {.entry = {.kind = KIND_STEP, .name = (char[]){"pay"}, .state = state}};
    journal_set_state(&flow, &node, STATE_COMPLETED);
    cr_assert_eq(node.entry.state, STATE_COMPLETED);
}

Test(states, a_move_is_logged_by_name_when_debugging, .init = cr_redirect_stderr)
{
    setenv("ROUSE_DEBUG", "1", 1);
    log_open("test");
    complete_a_step_that_is(STATE_WAITING);
    char line[256];
    cr_assert(fgets(line, sizeof(line), cr_get_redirected_stderr()));
    cr_assert(strstr(line, "instance order-1: step \"pay\": waiting -> completed"), "%s", line);
}

Test(states, a_move_that_is_not_allowed_aborts, .init = cr_redirect_stderr, .signal = SIGABRT)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    complete_a_step_that_is(STATE_FAILED);
}

Test(kinds, every_recorded_kind_is_read_back_from_its_name)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        enum kind read = KIND_WORKFLOW;
        cr_assert_eq(kind_from_name(kind_table[kind].name, &read), kind != KIND_WORKFLOW);
        cr_assert_eq(read, kind);
    }
}

Test(kinds, every_kind_has_the_fields_that_its_traits_need)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct kind_rules *rules = &kind_table[kind];
        if (kind_is_operation(kind))
            cr_assert_eq(rules->nameless, !rules->name_field, "%s", rules->name);
        if (rules->waits)
            cr_assert(rules->interrupt, "%s", rules->name);
        if (rules->holds_operations)
            cr_assert(rules->encloses && rules->body_ended, "kind %d", kind);
    }
}
