/* What a run reads from the store after its load: new mail, and what the load left out. */
#include "common/memory.h"
#include "host/store/rules/mail_page.h"
#include "host/store/rules/round.h"
#include "host/store/rules/rules.h"

#define FETCH_BYTES ((size_t)1 << 20)
#define SIGNALS_PAGE 256

/* `state` is to be cleared, whatever this returns. */
static bool read_held(struct transaction *tx, store_row row, int64_t fence, struct state *state)
{
    return (state_read(tx, row, state) && state->at.owner && state->fence == fence) ||
           error_set(&tx->op->error, ERROR_OWNERSHIP_LOST, "the run no longer holds its instance");
}

static void read_new_mail(struct transaction *tx, const struct state *state,
                          struct store_signals *signals)
{
    struct mail_page page = {state, .allowance = FETCH_BYTES};
    /* The instance is not locked, so later mail may have come since its state was read. */
    size_t count = mail_page_read(tx, &page, SQL_MAIL_READ,
                                  VALUES(sql_integer(state_mailbox(state)),
                                         sql_integer(signals->after), sql_integer(SIGNALS_PAGE)),
                                  state->signal);
    signals->more = !mail_page_fill_front(tx, &page) || count == SIGNALS_PAGE;
    signals->mail = page.mail;
    signals->mail_count = page.count;
    if (signals->more)
        signals->signal = page.mail[page.count - 1].number;
}

void fetch_signals(struct transaction *tx)
{
    struct store_signals *signals = &tx->op->signals;
    struct state state = {0};
    if (read_held(tx, signals->row, signals->fence, &state)) {
        signals->signal = state.signal;
        if (state.signal > signals->after)
            read_new_mail(tx, &state, signals);
        signals->cancel = state.cancel != 0;
        signals->cancel_now = state.cancel_now;
        signals->suspend = state.suspend;
        signals->unload = state.unload;
        signals->terminated = state.at.status == INSTANCE_TERMINATED;
    }
    state_clear(&state);
}

/* Both return the bytes that they have read. */
static size_t supply_messages(struct transaction *tx, const struct state *state,
                              const struct want *want, struct supply *supply)
{
    struct mail_page page = {state, .allowance = FETCH_BYTES};
    size_t count =
        mail_page_read(tx, &page, SQL_MAIL_NAMED,
                       VALUES(sql_integer(state_mailbox(state)), sql_integer(want->number),
                              sql_integer(want->limit), sql_text(want->name)),
                       want->through);
    bool more = !mail_page_fill_front(tx, &page) || count == (size_t)want->limit;
    supply->messages = page.mail;
    supply->message_count = page.count;
    supply->through = more ? page.mail[page.count - 1].number : want->through;
    return page.bytes;
}

static size_t supply_payload(struct transaction *tx, const struct state *state,
                             const struct want *want, struct supply *supply)
{
    struct value instance = sql_integer(state->row);
    const struct value *row;
    if (want->kind == WANT_VARIABLE)
        row = sql_query(tx, SQL_VARIABLE_READ, VALUES(instance, sql_text(want->name)));
    else if (want->kind == WANT_RECORD)
        row = sql_query(tx, SQL_RECORD_DATA,
                        VALUES(instance, sql_integer(round_base(state->rounds) + want->number)));
    else
        row = sql_query(tx, SQL_MAIL_DATA,
                        VALUES(sql_integer(state_mailbox(state)), sql_integer(want->number)));
    if (!row && want->kind != WANT_VARIABLE)
        error_set(&tx->op->error, ERROR_NOT_FOUND, "the store has lost a payload of the instance");
    supply->found = row != NULL;
    supply->data = row ? sql_blob(&row[0]) : NULL;
    return blob_size(supply->data);
}

void fetch_operation(struct transaction *tx)
{
    struct store_fetch *fetch = &tx->op->fetch;
    struct state state = {0};
    bool held = read_held(tx, fetch->row, fetch->fence, &state);
    for (size_t i = 0, bytes = 0; held && i < fetch->want_count && bytes < FETCH_BYTES; i++) {
        const struct want *want = &fetch->wants[i];
        struct supply *supply = APPEND(fetch->supplies, fetch->supply_count);
        bytes += (want->kind == WANT_MESSAGES ? supply_messages : supply_payload)(tx, &state, want,
                                                                                  supply);
    }
    state_clear(&state);
}
