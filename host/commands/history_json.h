/* Writes a page of `history`: the journal's records, merged with the tries that are under way or
 * were cut off, which the store keeps beside the journal. */
#pragma once

#include "host/store/operation.h"

json_t *history_json(const struct store_history *history);
