#include "tests/unit/flow/changed.h"

#include "common/memory.h"

void assert_misfit(const char *recorded, const char *found)
{
    cr_assert_eq(standing()->suspension, SUSPENSION_CHANGED_CODE);
    assert_mentions(standing()->reason, recorded);
    assert_mentions(standing()->reason, found);
}

void assert_needs_force(const char *risk, const char *recorded)
{
    assert_misfit(risk, recorded);
    cr_assert(standing()->needs_force);
}

void accept_changes(void)
{
    post(MAIL_ACCEPT_CHANGES, NULL, NULL);
    reload();
}

const struct lock_request *asked_of_lock(enum action_kind kind)
{
    const struct action *action = drive.action_lists[drive.action_list_count - 1].actions;
    cr_assert_eq(action->kind, kind);
    return &action->request;
}

void grant_lock(void)
{
    const struct lock_request *asked = asked_of_lock(ACTION_LOCK);
    stored_post(&drive.stored, (struct mail){.kind = MAIL_LOCK,
                                             .record = asked->record,
                                             .name = memory_format("%d", (int)asked->attempt)});
    deliver();
}

bool once(int64_t handle, const char *name)
{
    struct call *call =
        request(handle, "'op':'step','name':'%s','once':true,'arguments':'x'", name);
    if (call->directive_count)
        end(newest_handle(call), 0, "");
    return call->directive_count > 0;
}
