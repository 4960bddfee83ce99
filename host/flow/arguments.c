#include "host/flow/arguments.h"

#include "common/field.h"
#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/journal.h"
#include "host/flow/loss.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PREVIEW_BYTES 200

/* One cause can change the arguments of a whole loop, and the first few say all there is to say. */
#define MOST_WARNINGS 10

static bool has_input(enum kind kind)
{
    return kind == KIND_CALL || kind == KIND_START;
}

/* A send is known by whom it is for. Its data may well hold a time. */
static void digest_receiver(struct parsed_request *parsed)
{
    const char *receiver = json_string_value(parse_optional(parsed, "instance"));
    parsed->preview = receiver ? receiver : json_string_value(parse_optional(parsed, "key"));
    if (parsed->preview)
        snprintf(parsed->digest, sizeof(parsed->digest), "%016" PRIx64,
                 hash_add(HASH_START, parsed->preview, strlen(parsed->preview)));
}

bool arguments_parse(struct parsed_request *parsed, struct error *error)
{
    const struct frame *request = parsed->request;
    bool own_digest =
        parsed->kind == KIND_STEP || (has_input(parsed->kind) && parse_optional(parsed, "digest"));
    if (has_input(parsed->kind) && !own_digest && !parse_optional(parsed, "unreadable"))
        snprintf(parsed->digest, sizeof(parsed->digest), "%016" PRIx64,
                 hash_add(HASH_START, blob_data(request->payload), blob_size(request->payload)));
    if (parsed->kind == KIND_SEND || parsed->kind == KIND_ASK)
        digest_receiver(parsed);
    if (!own_digest)
        return true;
    const char *digest = "";
    if (!field_text(request->header, "digest", &digest, error) ||
        !field_text(request->header, "preview", &parsed->preview, error))
        return false;
    if (strlen(digest) > DIGEST_BYTES)
        return error_set(error, ERROR_LIMIT, "`digest` is past its limit of %d bytes",
                         DIGEST_BYTES);
    strcpy(parsed->digest, digest);
    return true;
}

static char *describe_other_text(const struct node *node, const struct parsed_request *parsed)
{
    char *operation = explain_node(node);
    char *message =
        entry_has(&node->entry, ENTRY_SECRET)
            ? memory_format("the code no longer fits the journal: the journal has %s with other "
                            "arguments than the code, and they are secret",
                            operation)
            : memory_format("the code no longer fits the journal: the journal has %s as "
                            "%s, but the code has it as %s",
                            operation, node->entry.arguments, parsed->arguments);
    free(operation);
    return message;
}

static bool check_text(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    if (entry->state == STATE_NEW || !entry->arguments || !parsed->arguments ||
        strcmp(entry->arguments, parsed->arguments) == 0)
        return true;
    if (!flow->accepts_changes && !flow->cancelled) {
        decide_suspend(flow, SUSPENSION_CHANGED_CODE, describe_other_text(node, parsed));
        return false;
    }
    loss_arguments_accepted(flow, node, parsed->arguments);
    free(entry->arguments);
    entry->arguments = memory_string(parsed->arguments);
    journal_save(flow, node);
    return true;
}

/* The branches of a parallel count as one scope, since a list in another order swaps them too. */
static char *digest_key(const struct node *node, const char *digest)
{
    const struct node *scope = node->parent;
    if (scope->entry.kind == KIND_BRANCH)
        scope = scope->parent;
    return memory_format("%" PRId64 " %d %zu %s%s", scope->number, (int)node->entry.kind,
                         strlen(digest), digest, node->entry.name);
}

/* Finds the loaded record of the node's name and scope that has this digest, or NULL. */
static const struct node *recorded_with(struct flow *flow, const struct node *node,
                                        const char *digest)
{
    for (size_t i = 0; !flow->digests_listed && i < flow->journal.record_count; i++) {
        struct node *record = flow->journal.records[i];
        if (!record->loaded || !record->entry.digest || entry_has(&record->entry, ENTRY_REPLACED))
            continue;
        char *key = digest_key(record, record->entry.digest);
        map_put(&flow->digests, key, record);
        free(key);
    }
    flow->digests_listed = true;
    char *key = digest_key(node, digest);
    const struct node *other = map_get(&flow->digests, key);
    free(key);
    return other;
}

/* Shows what the code passes now. Of what it passed before, there is only the digest. */
static char *describe_passed(const struct parsed_request *parsed)
{
    const struct blob *input = parsed->request->payload;
    char *text = has_input(parsed->kind)
                     ? text_from_bytes(blob_data(input), MIN(blob_size(input), PREVIEW_BYTES))
                     : memory_string(parsed->preview ? parsed->preview : "");
    char *passed = *text ? memory_format("%.*s (digest %s)", (int)utf8_prefix(text, PREVIEW_BYTES),
                                         text, parsed->digest)
                         : memory_format("digest %s", parsed->digest);
    free(text);
    return passed;
}

static char *describe_change(const struct node *node, const struct parsed_request *parsed,
                             const struct node *other)
{
    char *operation = explain_node(node);
    bool secret = entry_has(&node->entry, ENTRY_SECRET);
    char *passed = secret ? memory_string("others") : describe_passed(parsed);
    char *recorded =
        secret ? memory_string("secret ones") : memory_format("digest %s", node->entry.digest);
    char *advice =
        other ? memory_format("That is what record %" PRId64 " was given, so one would get the "
                              "other's answer. Keep their order the same on every run: sort the "
                              "list, or make it in a step",
                              other->number)
              : memory_string("Make a value that can change, such as a time or a random id, in a "
                              "step of its own");
    char *message = memory_format("the %s of %s changed: record %" PRId64
                                  " has %s, but the code now passes %s. %s",
                                  has_input(parsed->kind)     ? "input"
                                  : parsed->kind != KIND_STEP ? "receiver"
                                                              : "arguments",
                                  operation, node->number, recorded, passed, advice);
    free(advice);
    free(recorded);
    free(passed);
    free(operation);
    return message;
}

/* Returns whether the run goes on. */
static bool report_change(struct flow *flow, const struct node *node,
                          const struct parsed_request *parsed)
{
    const struct node *other = recorded_with(flow, node, parsed->digest);
    char *message = describe_change(node, parsed, other);
    bool goes_on = true;
    if (other && !flow->cancelled) {
        decide_suspend(flow, SUSPENSION_CHANGED_CODE, memory_string(message));
        goes_on = false;
    } else if (flow->changed_arguments++ < MOST_WARNINGS) {
        goes_on = decide_suspect(flow, "arguments_changed", SUSPENSION_CHANGED_CODE, message);
    }
    free(message);
    return goes_on;
}

static bool check_digest(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    if (!entry->digest || !*parsed->digest || entry->state == STATE_NEW ||
        entry_has(entry, ENTRY_OTHER_ARGUMENTS) || strcmp(entry->digest, parsed->digest) == 0)
        return true;
    if (!flow->accepts_changes && !report_change(flow, node, parsed))
        return false;
    /* The new digest would not do in place of the flag, since it may be another on every load. */
    entry->flags |= ENTRY_OTHER_ARGUMENTS;
    journal_save(flow, node);
    return true;
}

bool arguments_check(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    /* Code that has made a step secret also hides what is on record of it. That is never undone. */
    if ((parsed->flags & ENTRY_SECRET) && !entry_has(&node->entry, ENTRY_SECRET)) {
        node->entry.flags |= ENTRY_SECRET;
        if (node->number)
            journal_save(flow, node);
    }
    return check_text(flow, node, parsed) && check_digest(flow, node, parsed);
}
