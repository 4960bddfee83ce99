/* The SQL statements that the rules run, by name. Each back end gives their text. A comment lists
 * the parameters, and after the arrow the columns. ADDRESS stands for type, activation, site,
 * application, service and kind; LEASE for the boot and lease time of a `struct moment`. */
#pragma once

enum statement {
    SQL_SAVEPOINT,
    SQL_SAVEPOINT_UNDO,
    SQL_SAVEPOINT_END,
    SQL_PROBE,

    SQL_ADDRESS_FIND, /* ADDRESS -> number */
    SQL_ADDRESS_ADD,  /* ADDRESS */
    SQL_ADDRESS_READ, /* number -> ADDRESS */

    SQL_INSTANCE_ADD,        /* id, incarnation, address, parent, status, now, timer, due, timed */
    SQL_INSTANCE_READ,       /* number -> enum state_column */
    SQL_INSTANCE_FIND,       /* id -> enum state_column */
    SQL_INSTANCE_UPDATE,     /* the first PLAIN_VALUES of state_write(); changes no index */
    SQL_INSTANCE_MOVE,       /* all the values of state_write() */
    SQL_INSTANCE_STARTED_AS, /* id, type, input -> same type, same input */
    SQL_INSTANCE_SHOW,       /* number, LEASE -> enum show_column */

    SQL_INPUT_ADD,     /* instance, data */
    SQL_INPUT_REPLACE, /* instance, data */
    SQL_INPUT_READ,    /* instance -> data */
    SQL_RESULT_ADD,    /* instance, data */
    SQL_RESULT_READ,   /* instance -> data */

    SQL_RECORD_PUT,   /* instance, number, entry, data; changes nothing if they are the same */
    SQL_RECORD_ERASE, /* instance, number */
    SQL_RECORDS_READ, /* instance, after -> number, entry, data */

    SQL_VARIABLE_PUT,   /* instance, name, value */
    SQL_VARIABLE_READ,  /* instance, name -> value */
    SQL_VARIABLES_READ, /* instance -> name, value */
    SQL_VARIABLE_NAMES, /* instance -> name */

    SQL_MAIL_ADD,     /* instance, then the columns of SQL_MAIL_READ */
    SQL_MAIL_READ,    /* instance, after -> number, kind, sent, name, sender, record, error, data */
    SQL_MAIL_NAMES,   /* instance, after -> kind, name */
    SQL_MAIL_INBOX,   /* instance -> name, sender, sent, size; the first 100 messages */
    SQL_MAIL_TAKE,    /* instance, number -> kind, size */
    SQL_NOTES_DELETE, /* instance; all mail but messages */

    SQL_CALL_ADD,  /* child, the parent's incarnation, record */
    SQL_CALL_READ, /* child -> incarnation, record */

    SQL_LABEL_PUT,    /* instance, name, value */
    SQL_LABEL_OTHERS, /* instance, name -> count */
    SQL_LABELS_READ,  /* instance -> name, value */

    SQL_KEY_ADD,   /* type, key, instance */
    SQL_KEY_FIND,  /* type, key -> instance */
    SQL_KEYS_READ, /* instance -> key */

    SQL_DEDUPE_ADD,        /* instance, dedupe, type, key */
    SQL_DEDUPE_FIND,       /* instance, dedupe -> a row */
    SQL_DEDUPE_FIND_KEYED, /* type, key, dedupe -> id */

    SQL_EVENT_ADD,   /* instance, number, at, event, detail */
    SQL_EVENT_ERASE, /* instance, number */
    SQL_EVENTS_READ, /* instance -> at, event, detail */

    /* instance. Deleting an instance runs all from the first of these to the last. */
    SQL_INSTANCE_DELETE,
    SQL_INPUT_DELETE,
    SQL_RESULT_DELETE,
    SQL_RECORDS_DELETE,
    SQL_VARIABLES_DELETE,
    SQL_MAIL_DELETE,
    SQL_CALL_DELETE,
    SQL_LABELS_DELETE,
    SQL_KEYS_DELETE,
    SQL_DEDUPES_DELETE,
    SQL_EVENTS_DELETE,

    SQL_OWNER_ADD,          /* id, host, machine, address, process, max_attempts, LEASE */
    SQL_OWNER_FIND,         /* id -> number, address, max_attempts */
    SQL_OWNER_DELETE,       /* number */
    SQL_OWNER_HOLDINGS,     /* number -> instance, whether it is executing */
    SQL_OWNERS_OF_MACHINE,  /* machine -> id, process */
    SQL_OWNERS_RENEW,       /* host, LEASE -> id */
    SQL_OWNERS_EXPIRED,     /* host, LEASE -> id, machine; those of other hosts */
    SQL_OWNERS_NEXT_EXPIRY, /* host, LEASE -> ms from now, or null; of other hosts */
    SQL_HOST_HOLDINGS,      /* host -> instance, signal */

    SQL_RUNNABLE, /* address, apart, now, limit -> instance; oldest first */
    SQL_CLAIMED,  /* owner, ticket -> instance */
    SQL_NEXT_DUE, /* address, now -> time or null */
    SQL_DEMANDS,  /* limit, now -> ADDRESS, runnable, apart, next due */
    SQL_COUNTS,   /* limit, now -> type, runnable, suspended; for each address */

    /* The values of list_instances() -> instance, or count. Each starts from another index. */
    SQL_LIST_ALL,
    SQL_LIST_BY_STATUS,
    SQL_LIST_BY_LABEL,
    SQL_LIST_RUNNABLE,
    SQL_COUNT_BY_STATUS,
    SQL_COUNT_BY_LABEL,
    SQL_COUNT_RUNNABLE,

    STATEMENT_COUNT,
};
