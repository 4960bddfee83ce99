/* Reads an instance's mail a bounded part at a time. */
#pragma once

#include "host/store/rules/state.h"

/* Set `state` and `allowance`, and zero the rest. The caller takes `mail`. */
struct mail_page {
    const struct state *state;
    size_t allowance; /* the bytes that it may still read of payloads that are not small */
    struct mail *mail;
    size_t count;
    size_t bytes;
};

/* Adds the rows of a statement that gives MAIL, up to the number `through`. Returns how many. */
size_t mail_page_read(struct transaction *tx, struct mail_page *page, enum statement statement,
                      struct values values, int64_t through);

/* Reads the payload of an item that has `left_bytes`. Unless `must` is set, it returns false
 * instead if that would pass the allowance. */
bool mail_page_fill(struct transaction *tx, struct mail_page *page, struct mail *item, bool must);

/* Reads the payloads in order, always at least one, and drops the items from the first that would
 * pass the allowance. Returns false if it dropped any. */
bool mail_page_fill_front(struct transaction *tx, struct mail_page *page);
