#include "host/store/rules/warning.h"

#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"

enum {
    WARNINGS_KEPT = 100,
};

void warning_write(struct transaction *tx, struct state *state, const struct changes *changes)
{
    struct value row = sql_integer(state->row);
    for (size_t i = 0; i < changes->warning_count && state->warning_count < WARNINGS_KEPT; i++) {
        const struct warning *warning = &changes->warnings[i];
        char *kind = sql_storable(warning->kind, LIMIT_NAME_BYTES);
        char *message = sql_storable(warning->message ? warning->message : "", LIMIT_REASON_BYTES);
        if (state->warning_count == 0 ||
            !sql_query(tx, SQL_WARNING_FIND, VALUES(row, sql_text(kind), sql_text(message)))) {
            state->warning_count++;
            sql_run(tx, SQL_WARNING_ADD,
                    VALUES(row, sql_integer(state->warning_count), sql_integer(tx->now.wall),
                           sql_text(kind), sql_text(message)));
        }
        free(kind);
        free(message);
    }
}

void warning_raise(struct transaction *tx, struct state *state, const char *kind, char *message)
{
    struct warning warning = {.kind = memory_string(kind), .message = message};
    warning_write(tx, state, &(struct changes){.warnings = &warning, .warning_count = 1});
    free(warning.kind);
    struct address address = sql_address(tx, state->at.address);
    *APPEND(tx->op->warnings, tx->op->warning_count) = (struct store_warning){
        memory_string(address.type), memory_string(state->id), kind, message};
    address_clear(&address);
}

json_t *warning_list(struct transaction *tx, const struct state *state)
{
    json_t *warnings = json_array();
    if (state->warning_count == 0)
        return warnings;
    const struct value *row = sql_query(tx, SQL_WARNINGS_READ, VALUES(sql_integer(state->row)));
    for (; row; row = sql_next(tx))
        json_array_append_new(warnings, json_pack("{s:o,s:o,s:o}", "kind", text_json(row[0].text),
                                                  "message", text_json(row[1].text), "at",
                                                  timestamp_json(row[2].integer)));
    return warnings;
}
