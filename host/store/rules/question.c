/* A question's row is written only under the lock of the instance that has its mailbox.
 *
 * `askers` is a JSON array of the workflows that wait for it, each [row, incarnation, record].
 * `place` is 0 until its fate is final, and then the bytes of all replies in the mailbox up to and
 * with this one. So the oldest can be deleted without adding anything up. */
#include "host/store/rules/question.h"

#include "common/limits.h"
#include "common/memory.h"
#include "host/store/rules/inbox.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/update.h"

#include <stdlib.h>
#include <string.h>

#define ROW_BYTES 1024 /* what a kept reply counts beside its data */

/* The values are stored. */
enum fate {
    FATE_OPEN = 0,
    FATE_ANSWERED = 1,
    FATE_REJECTED = 2,
    FATE_DROPPED = 3, /* its reader started over or handed over without a reply */
    FATE_ENDED = 4,   /* its instance has finished, but may yet be retried */
};

enum question_column {
    QUESTION_HOLDER,
    QUESTION_NUMBER,
    QUESTION_FATE,
    QUESTION_ASKERS,
    QUESTION_SIZE,
    QUESTION_DATA,
};

struct question {
    char *holder; /* the id of its instance */
    int64_t number;
    enum fate fate;
    json_t *askers;
    struct blob *data;
};

static void clear(struct question *question)
{
    free(question->holder);
    json_decref(question->askers);
    blob_unref(question->data);
    *question = (struct question){0};
}

static json_t *read_askers(const struct value *column)
{
    return column->size ? json_loads(column->text, 0, NULL) : json_array();
}

static json_t *asker_json(const struct asker *asker)
{
    return json_pack("[I s I]", (json_int_t)asker->state->row, asker->state->incarnation,
                     (json_int_t)asker->wait.record);
}

/* Every question has a dedupe key, so most instances are spared the look-up. */
static bool may_have_questions(const struct state *state)
{
    return state->last_dedupe > 0;
}

/* Returns true if the question has a reply, or may yet get one. */
static bool check_fate(const char *holder, enum fate fate, struct error *error)
{
    if (fate == FATE_DROPPED)
        return error_set(error, ERROR_CONFLICT,
                         "instance \"%s\" read the question, and then continued or ended without "
                         "a reply",
                         holder);
    return fate != FATE_ENDED ||
           error_set(error, ERROR_CONFLICT, "instance \"%s\" ended without a reply", holder);
}

static void tell(struct transaction *tx, const struct question *question, const json_t *asker)
{
    struct state state;
    if (!state_read(tx, json_integer_value(json_array_get(asker, 0)), &state))
        return;
    if (!state_finished(&state) &&
        strcmp(state.incarnation, json_string_value(json_array_get(asker, 1))) == 0) {
        struct error error = {question->fate == FATE_REJECTED ? ERROR_FAILED : ERROR_NONE};
        struct blob *data = check_fate(question->holder, question->fate, &error)
                                ? blob_ref(question->data)
                                : blob_copy(error.message, strlen(error.message));
        deadlock_forget_wait(tx, state.row, json_integer_value(json_array_get(asker, 2)));
        inbox_deliver(tx, &state,
                      (struct mail){.kind = MAIL_OUTCOME,
                                    .name = question->holder,
                                    .record = json_integer_value(json_array_get(asker, 2)),
                                    .code = error.code,
                                    .data = data});
        update_instance(tx, &state);
        blob_unref(data);
    }
    state_clear(&state);
}

static void write_row(struct transaction *tx, const struct state *state,
                      const struct question *question, const char *askers, int64_t place)
{
    sql_run(tx, SQL_QUESTION_CHANGE,
            VALUES(sql_integer(state_mailbox(state)), sql_integer(question->number),
                   sql_text(askers), sql_integer(question->fate), sql_integer(place),
                   sql_bytes(question->data)));
}

/* Writes the question's fate, tells its askers, and clears it. */
static void settle(struct transaction *tx, const struct state *state, struct question *question)
{
    struct value mailbox = sql_integer(state_mailbox(state));
    int64_t place = 0;
    if (question->fate != FATE_ENDED)
        place = sql_number(tx, SQL_QUESTIONS_LAST, VALUES(mailbox), 0) + ROW_BYTES +
                (int64_t)blob_size(question->data);
    write_row(tx, state, question, NULL, place);
    if (place > LIMIT_REPLIES_BYTES)
        sql_run(tx, SQL_QUESTIONS_TRIM, VALUES(mailbox, sql_integer(place - LIMIT_REPLIES_BYTES)));
    question->holder = memory_string(state->id);
    for (size_t i = 0; i < json_array_size(question->askers); i++)
        tell(tx, question, json_array_get(question->askers, i));
    clear(question);
}

void question_add(struct transaction *tx, const struct state *state, const char *dedupe,
                  const struct asker *asker)
{
    json_t *askers = asker ? json_pack("[o]", asker_json(asker)) : NULL;
    char *text = askers ? json_dumps(askers, JSON_COMPACT) : NULL;
    sql_run(tx, SQL_QUESTION_ADD,
            VALUES(sql_integer(state_mailbox(state)), sql_integer(state->signal), sql_text(dedupe),
                   sql_text(text), sql_bytes(NULL)));
    free(text);
    json_decref(askers);
}

void question_reply(struct transaction *tx, const struct state *state, const struct reply *reply)
{
    const struct value *row =
        sql_query(tx, SQL_QUESTION_OPEN,
                  VALUES(sql_integer(state_mailbox(state)), sql_integer(reply->number)));
    if (row)
        settle(tx, state,
               &(struct question){.number = reply->number,
                                  .fate = reply->rejects ? FATE_REJECTED : FATE_ANSWERED,
                                  .askers = read_askers(&row[0]),
                                  .data = blob_ref(reply->data)});
}

static void settle_all(struct transaction *tx, const struct state *state, enum statement which,
                       enum fate fate)
{
    if (!may_have_questions(state))
        return;
    struct question *open = NULL;
    size_t count = 0;
    const struct value *row = sql_query(tx, which, VALUES(sql_integer(state_mailbox(state))));
    for (; row; row = sql_next(tx))
        *APPEND(open, count) = (struct question){
            .number = row[0].integer, .fate = fate, .askers = read_askers(&row[1])};
    for (size_t i = 0; i < count; i++)
        settle(tx, state, &open[i]);
    free(open);
}

void question_drop_taken(struct transaction *tx, const struct state *state)
{
    settle_all(tx, state, SQL_QUESTIONS_TAKEN, FATE_DROPPED);
}

void question_end_all(struct transaction *tx, const struct state *state)
{
    settle_all(tx, state, SQL_QUESTIONS_OPEN, FATE_ENDED);
}

void question_reopen_all(struct transaction *tx, const struct state *state)
{
    if (may_have_questions(state))
        sql_run(tx, SQL_QUESTIONS_REOPEN, VALUES(sql_integer(state_mailbox(state))));
}

/* Returns the size of its reply, whose data is read only if that is at most `room`. It returns -1
 * if there is no such question. */
static int64_t find(struct transaction *tx, const struct send *send, size_t room,
                    struct question *question, struct error *error)
{
    struct value dedupe = sql_text(send->dedupe), most = sql_integer((int64_t)room);
    const struct value *row =
        send->id ? sql_query(tx, SQL_QUESTION_BY_ID, VALUES(dedupe, most, sql_text(send->id)))
                 : sql_query(tx, SQL_QUESTION_BY_KEY,
                             VALUES(dedupe, most, sql_text(send->type), sql_text(send->key)));
    clear(question);
    if (!row) {
        error_set(error, ERROR_CONFLICT,
                  "no reply is kept under the dedupe key \"%s\": it was that of a plain send, or "
                  "the reply has been deleted",
                  send->dedupe);
        return -1;
    }
    *question = (struct question){.holder = memory_string(row[QUESTION_HOLDER].text),
                                  .number = row[QUESTION_NUMBER].integer,
                                  .fate = (enum fate)row[QUESTION_FATE].integer,
                                  .askers = read_askers(&row[QUESTION_ASKERS]),
                                  .data = sql_blob(&row[QUESTION_DATA])};
    return row[QUESTION_SIZE].integer;
}

/* Another machine may reply or hand over until the holder is locked, so it reads once more then. */
static bool find_locked(struct transaction *tx, const struct send *send, struct question *question,
                        struct state *holder, struct error *error)
{
    while (find(tx, send, LIMIT_PAYLOAD_BYTES, question, error) >= 0) {
        if (holder->id && strcmp(holder->id, question->holder) == 0)
            return true;
        state_clear(holder);
        if (!state_find(tx, question->holder, holder, error))
            return false;
    }
    return false;
}

static bool add_asker(struct transaction *tx, const struct state *holder,
                      const struct question *question, const struct asker *asker, json_t *who,
                      struct error *error)
{
    bool known = false;
    for (size_t i = 0; i < json_array_size(question->askers); i++)
        known |= json_equal(json_array_get(question->askers, i), who);
    if (!known && json_array_size(question->askers) >= LIMIT_ASKERS)
        return error_set(error, ERROR_LIMIT, "at most %d workflows may wait for one question",
                         LIMIT_ASKERS);
    if (!deadlock_await_instance(tx, asker->state->row, asker->wait, holder->id, error))
        return false;
    if (known)
        return true;
    json_array_append(question->askers, who);
    char *text = json_dumps(question->askers, JSON_COMPACT);
    write_row(tx, holder, question, text, 0);
    free(text);
    return true;
}

bool question_join(struct transaction *tx, const struct send *send, const struct asker *asker,
                   struct error *error)
{
    struct question question = {0};
    struct state holder = {0};
    json_t *who = asker_json(asker);
    bool joined = find_locked(tx, send, &question, &holder, error);
    if (joined && question.fate == FATE_OPEN)
        joined = add_asker(tx, &holder, &question, asker, who, error);
    else if (joined)
        tell(tx, &question, who);
    json_decref(who);
    state_clear(&holder);
    clear(&question);
    return joined;
}

void question_read(struct transaction *tx)
{
    struct store_op *op = tx->op;
    struct question question = {0};
    size_t room = op->room ? op->room : LIMIT_PAYLOAD_BYTES;
    int64_t size = find(tx, &op->reply.send, room, &question, &op->error);
    if (size >= 0 && check_fate(question.holder, question.fate, &op->error)) {
        op->needs = (size_t)size > room ? (size_t)size : 0;
        op->reply.id = memory_string(question.holder);
        op->reply.number = question.number;
        op->reply.replied = question.fate != FATE_OPEN;
        op->reply.rejected = question.fate == FATE_REJECTED;
        op->reply.data = blob_ref(question.data);
    }
    clear(&question);
}
