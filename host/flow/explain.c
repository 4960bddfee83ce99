#include "host/flow/explain.h"

#include "common/limits.h"
#include "common/memory.h"
#include "common/utf8.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TAIL_BYTES (LIMIT_REASON_BYTES / 2)

static const char *const interruptions[] = {
    [INTERRUPTION_CANCEL] = "the instance was cancelled",
    [INTERRUPTION_SIBLING] = "another branch failed",
    [INTERRUPTION_RACE] = "another branch won the race",
    [INTERRUPTION_TIMEOUT] = "a scope around it timed out",
    [INTERRUPTION_ABANDONED] = "the code that opened it has ended",
};

static char *clip(char *text)
{
    text[utf8_prefix(text, LIMIT_REASON_BYTES)] = '\0';
    return text;
}

/* Takes `text`. Adds nothing if `more` is NULL. */
static char *extend(char *text, const char *separator, const char *more)
{
    if (!more)
        return text;
    char *longer = memory_format("%s%s%s", text, separator, more);
    free(text);
    return longer;
}

/* Joins the names of the node and of those around it with slashes. Returns NULL for the
 * workflow. */
static char *path_to(const struct node *node)
{
    char *path = NULL;
    for (; node; node = node->parent) {
        if (!node->entry.name)
            continue;
        const char *prefix = node->entry.kind == KIND_UNDO ? "undo " : "";
        char *longer = extend(memory_format("%s%s", prefix, node->entry.name), "/", path);
        free(path);
        path = longer;
    }
    return path;
}

char *explain_operation(const struct node *parent, const char *op, const char *name)
{
    char *path = path_to(parent);
    char *text = name ? memory_format("%s \"%s\"", op, name) : memory_string(op);
    text = extend(text, " in ", path);
    free(path);
    return text;
}

char *explain_node(const struct node *node)
{
    const struct entry *entry = &node->entry;
    if (entry->kind == KIND_WORKFLOW)
        return memory_string("the workflow");
    if (entry->kind == KIND_UNDO)
        return explain_operation(node->parent, "the undo of", entry->name);
    if (entry->kind != KIND_BRANCH)
        return explain_operation(node->parent, kind_table[entry->kind].name, entry->name);

    char *parallel = explain_operation(node->parent->parent, "parallel", node->parent->entry.name);
    char *text = memory_format("branch %s of %s", entry->name, parallel);
    free(parallel);
    return text;
}

static char *with_status(char *subject, int64_t status)
{
    char *text = memory_format("%s failed with status %" PRId64, subject, status);
    free(subject);
    return text;
}

/* A command's message opens with its exit status, which with_status() has already given. */
static const char *past_status(const char *message, int64_t status)
{
    char opening[40];
    size_t length = (size_t)snprintf(opening, sizeof(opening), "exit status %" PRId64, status);
    if (!message || strncmp(message, opening, length) != 0)
        return message;
    if (message[length] == '\0')
        return NULL;
    return strncmp(message + length, ": ", 2) == 0 ? message + length + 2 : message;
}

static char *with_tries(char *text, int64_t tries)
{
    if (tries < 2)
        return text;
    char *longer = memory_format("%s after %" PRId64 " tries", text, tries);
    free(text);
    return longer;
}

char *explain_failure(const struct node *node)
{
    const struct entry *entry = &node->entry;
    /* The message of a scope, parallel, branch, undo or finish already names the operation that
     * failed inside it. */
    if (kind_table[entry->kind].encloses && entry->code == ERROR_FAILED && entry->message)
        return memory_string(entry->message);

    char *text = explain_node(node);
    const char *message = entry->message;
    if (entry->code == ERROR_TIMEOUT) {
        text = extend(text, " ", "timed out");
    } else if (entry->kind == KIND_STEP) {
        text = with_status(text, entry->status);
        message = past_status(message, entry->status);
    }
    return clip(extend(with_tries(text, entry->tries), ": ", message));
}

char *explain_interruption(const char *operation, enum interruption interruption)
{
    return memory_format("%s was interrupted: %s", operation, interruptions[interruption]);
}

char *explain_body_failure(const struct body *body)
{
    /* Code that ends with the status of its last call has passed that failure on. */
    if (body->failure && body->failure_status == body->status && !body->own_failure)
        return memory_string(body->failure);

    const char *earlier = body->failure ? body->failure : body->earlier_failure;
    char *text = extend(with_status(explain_node(body->node), body->status), ": ",
                        past_status(body->message, body->status));
    if (earlier && strstr(text, earlier))
        return clip(text);
    return clip(extend(text, "; before that, ", earlier));
}

char *explain_keep_end(const char *message)
{
    size_t end = message ? strlen(message) : 0;
    while (end > 0 && isspace((unsigned char)message[end - 1]))
        end--;
    if (end == 0)
        return NULL;
    size_t start = end > TAIL_BYTES ? end - TAIL_BYTES : 0;
    while (start < end && utf8_continues(message[start]))
        start++;
    return memory_format("%s%.*s", start ? "..." : "", (int)(end - start), message + start);
}
