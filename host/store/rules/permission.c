#include "host/store/rules/permission.h"

bool permission_check(const struct transaction *tx, const char *type, struct error *error)
{
    if (!tx->op->permitted || json_object_get(tx->op->permitted, type))
        return true;
    return error_set(error, ERROR_DENIED, "this user may not use the type \"%s\"", type);
}

bool permission_find(struct transaction *tx, const char *id, struct state *state,
                     struct error *error)
{
    if (!state_find(tx, id, state, error))
        return false;
    if (!tx->op->permitted)
        return true;
    const struct value *address =
        sql_query(tx, SQL_ADDRESS_READ, VALUES(sql_integer(state->at.address)));
    if (address && json_object_get(tx->op->permitted, address[0].text))
        return true;
    state_clear(state);
    error_set(error, ERROR_DENIED, "instance \"%s\" is of a type that this user may not use", id);
    return false;
}
