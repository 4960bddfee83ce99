/* The operations that every store back end carries out, and what each promises.
 *
 * An operation is one struct: the caller fills in the fields under "in", and the store those under
 * "out". The operation owns all of them, and store_op_free() releases them; to keep one, move it
 * out. An operation that fails changes nothing, and does not disturb others in its batch.
 *
 * Rules that hold across operations:
 * - Mail that an idle instance waits for (a message named in `waiting_for`, or any other kind)
 * makes it executing, loaded or not. So does a cancel. A suspended instance stays suspended.
 * - Mail, a cancel, a suspend, an unload, a terminate: each raises the instance's signal number.
 * - An instance that is unlocked while a suspend is asked for becomes suspended.
 * - An instance that finishes loses its keys, and a parent that called it gets MAIL_OUTCOME, unless
 *   the parent has finished or started over. Its unread messages stay.
 * - An instance that fails, or is suspended other than by an operator, starts an alert if its type
 *   has an `on_failure`, unless it is an alert or descends from one.
 * - Loads, crashes, suspensions and commands are noted as events; the newest 1,000 are kept. */
#pragma once

#include "common/id.h"
#include "common/instance.h"
#include "host/store/upkeep.h"

/* An instance's number in the store. Unlike its id, it is never used again. */
typedef int64_t store_row;

enum store_op_kind {
    /* For clients. These fail with ERROR_UNAVAILABLE while the store cannot commit. */
    STORE_START,
    STORE_SEND,
    STORE_CONTROL,
    STORE_SHOW,
    STORE_LIST,
    STORE_HISTORY,
    STORE_GET,
    STORE_COUNTS,
    STORE_LOGS,
    STORE_MOVE,
    STORE_SCHEDULES,
    STORE_PURGE,
    STORE_MACHINES,
    /* For the host. These fail likewise, and the host asks again. */
    STORE_REGISTER_HOST,
    STORE_PRESENCE,
    STORE_DECLARE,
    STORE_FIRE,
    STORE_OWNERS,
    STORE_RENEW,
    STORE_RECLAIM,
    STORE_DETECT,
    STORE_LOG,
    STORE_FOLDERS,
    STORE_FORGET_FOLDER,
    STORE_PROBE, /* a write and nothing else: finds out whether the store can commit */
    /* These wait, in order, for as long as the store cannot commit, and are safe to repeat when it
     * is not known whether a commit took place. */
    STORE_ADD_OWNER,
    STORE_DROP_OWNER,
    STORE_CLAIM,
    STORE_SAVE,
    STORE_SIGNALS,
    /* Never submitted: the store adds it to what has finished. */
    STORE_HINT,
};

/* The same id, type and input again succeeds with `created` false; another type or input under the
 * id is ERROR_CONFLICT. */
struct store_start {
    struct start start; /* in */
    bool created;       /* out */
};

/* ERROR_NOT_FOUND; ERROR_CONFLICT once the instance has finished; ERROR_LIMIT for a full inbox. A
 * dedupe key that the instance (or, for a keyed send, any instance of that type and key) has seen
 * succeeds with `duplicate`, even after the end. */
struct store_send {
    struct send send; /* in */
    char *id;         /* out */
    bool duplicate, started;
};

enum store_command {
    COMMAND_SUSPEND,   /* at once if unlocked, else asked of the owner */
    COMMAND_RESUME,    /* refused when in doubt; after an error or a failed undo, MAIL_RETRY */
    COMMAND_ACCEPT,    /* a resume with MAIL_ACCEPT_CHANGES */
    COMMAND_CANCEL,    /* also resumes, unless in doubt; after a failed undo, MAIL_RETRY. Under
                        * max_instances or a rate, one that has not begun finishes at once. */
    COMMAND_TERMINATE, /* finishes it at once; an owner's later saves only unlock it */
    COMMAND_DELETE,    /* only a finished instance */
    COMMAND_UNLOAD,    /* ERROR_LOCKED, naming owner, machine and expiry, if another machine has it;
                        * ERROR_CONFLICT if it is executing here; else asked of the owner, if any */
    COMMAND_WAKE,      /* MAIL_WAKE; also ends a delayed start's or a crash's wait */
    COMMAND_RETRY, /* a failed one gets its keys back, and MAIL_REVIVE; after an error, a resume */
    COMMAND_RESOLVE_DONE,
    COMMAND_RESOLVE_AGAIN,
};

/* Success means that the command has taken or will take effect. Too late is ERROR_CONFLICT. */
struct store_control {
    enum store_command command; /* in */
    char *id;
    char *sender;
    struct blob *data;
    bool by_status; /* refuse unless it has `status` */
    enum instance_status status;
};

/* `description` is the `show` object of docs/protocol.md. */
struct store_show {
    char *id;                    /* in */
    bool outcome_only;           /* leave out `description` and `input` */
    enum instance_status status; /* out */
    char *type, *reason;
    json_t *description;
    struct blob *input, *result;
};

/* Pages in order of creation. `instances` holds `show` objects, less what only `show` has. */
struct store_list {
    char *type; /* in; NULL for any */
    bool by_status;
    enum instance_status status;
    json_t *labels;
    char *prefix; /* of the id, or NULL */
    bool runnable, activatable, expired, count_only;
    bool newest; /* in the reverse order */
    store_row after;
    int limit;
    json_t *instances; /* out */
    int64_t count;     /* of all matches, when `count_only` */
    store_row next;    /* `after` for the next page, or 0 at the end */
};

/* A page of the journal: at most `limit` records, and fewer once their payloads pass 256 KiB. */
struct store_history {
    char *id; /* in */
    int64_t after;
    int limit;
    struct record *records; /* out */
    size_t record_count;
    bool more;
    json_t *events; /* on the first page: [{"at", "event", "detail"}], oldest first */
};

struct store_get {
    char *id, *name;    /* in */
    struct blob *value; /* out */
};

/* For status and health. The cost does not depend on how many instances wait or have finished. */
struct store_counts {
    bool only_suspended; /* takes none to be runnable, which saves reading a backlog */
    /* out: {TYPE: {"runnable": N, "suspended": N}}, each counted up to 10,000. `suspended` counts
     * those that Rouse suspended, not an operator. With any runnable, "oldest" is the time since
     * which one of those counted has been. A type with neither is left out. */
    json_t *types;
    json_t *schedules; /* out: [{"type", "name", "last_success": a time or null}] */
};

/* The kept lines after number `after`. They are few enough to need no pages. */
struct store_logs {
    char *id; /* in */
    int64_t after;
    json_t *lines; /* out: [{"at", "text"}], oldest first */
    int64_t next;  /* `after` for what comes later */
    enum instance_status status;
};

/* Gives `address` to the instance `id` (ERROR_CONFLICT if it has finished or is of another type),
 * or to a batch of the unfinished instances of the address's type. A loaded instance keeps its
 * worker, and is at the new address from its next load. */
struct store_move {
    char *id; /* in; NULL for the whole type */
    struct address address;
    int64_t moved; /* out: those that were elsewhere */
    bool more;     /* the batch was full: ask again */
};

/* The daemons that have said that they are present, by name. */
struct store_machines {
    /* out: [{"machine", "process", "version", "draining", "started", "seen", "live", "workers",
     * "running"}]. `live` is false once its presence has lapsed. */
    json_t *machines;
};

/* Says that this open store's daemon is present, for a lease or, if `lasting`, until the next boot.
 * Forgets lapsed daemons that had its name or were last seen a day ago. */
struct store_presence {
    char *process; /* in */
    bool draining, lasting;
    bool leaving;      /* only forget this daemon */
    json_t *dead;      /* [HOST], of namesakes to forget */
    json_t *namesakes; /* out: {HOST: {"process", "seen"}}, of the other live ones with its name */
};

/* A hint of what other machines have committed. It is older than the results that follow it. */
struct store_hint {
    bool work;     /* out: one of them has called store_call_others() */
    json_t *ended; /* out: the ids that finished, were suspended or deleted; NULL for any */
};

/* What a type may do over all machines. 0 is no cap. */
struct store_caps {
    char *type;
    int max_running;   /* instances that are locked; one that goes idle is asked to unload */
    int max_instances; /* instances that have begun and not finished */
    int rate_count;    /* instances that begin within any `rate_interval` */
    int64_t rate_interval;
    struct address on_failure; /* of its alerts, or zeroed */
};

/* The generic host. Its type must be "*" and its activations among "spawn" and "fork", or it is
 * refused with ERROR_ACTIVATION.
 *
 * `caps` has an entry for each configured type, capped or not. It replaces whatever any machine
 * gave for those types. What this machine gave for other types goes too, unless another machine is
 * up, which may still serve them. Detect afterwards. */
struct store_register_host {
    char *type; /* in */
    json_t *activations;
    struct store_caps *caps;
    size_t caps_count;
};

/* The owners registered under this machine's name. */
struct store_owners {
    json_t *owners; /* out: {OWNER: process} */
};

/* One write extends the lease of every owner of this open store, expired or not. */
struct store_renew {
    json_t *owners; /* out: {OWNER: true} for those that still exist */
};

/* Drops every expired owner, as after a crash, but never one added through this open store. Writes
 * nothing when there is none. */
struct store_reclaim {
    json_t *instances; /* out: the ids that were unlocked */
};

/* An address with unlocked instances that are runnable now, or will be by a timer. Those that a cap
 * holds back, or that are pinned to another machine, are not counted. */
struct store_demand {
    struct address address;
    int runnable;     /* counted up to `count_up_to` */
    int apart;        /* runnable too, but only in a worker of their own; counted likewise */
    int64_t next_due; /* when the next one will be runnable, by timer or rate, or NEVER */
};

struct store_held {
    store_row row;
    int64_t signal;
};

/* Reads only. The cost depends on the number of addresses and of loaded instances alone. */
struct store_detect {
    int count_up_to;              /* in */
    struct store_demand *demands; /* out */
    size_t demand_count;
    struct store_held *held; /* every instance locked by an owner of this open store */
    size_t held_count;
    int64_t next_expiry; /* ms until the first lease of somebody else's owner ends, or NEVER */
    bool folders;        /* STORE_FOLDERS has something to list */
};

/* Adds to an instance's log, of which the newest 1,000 lines and 256 KiB are kept. A line is cut to
 * 8 KiB, and NUL and bytes that are not UTF-8 become \xNN. Does nothing if the instance is gone. */
struct store_log {
    store_row row;      /* in */
    struct blob *lines; /* each ends with a newline, but the last need not */
};

/* Up to 100 of this machine's folders whose instance has completed or been deleted. */
struct store_folders {
    json_t *folders; /* out: {NAME: type} */
};

/* The folder has been removed, and is listed no more. */
struct store_forget_folder {
    char *name; /* in */
};

struct store_add_owner {
    char owner[ID_SIZE]; /* in */
    struct address address;
    char *process; /* lets a later daemon prove the owner dead */
    int max_attempts;
};

/* Deletes the owner and unlocks all that it holds. An idle instance just becomes unlocked. For an
 * executing one this is a crash: it is runnable at once after its first attempt without progress,
 * and then after a jittered back-off. From the second (or the last, if that is the first) it is
 * retried apart. At `max_attempts` it is suspended, but only if no other executing instance shared
 * the blame. */
struct store_drop_owner {
    char owner[ID_SIZE]; /* in */
    char *reason;
    bool blameless; /* Rouse ended the worker: attempts are given back */
};

struct store_loaded {
    store_row row;
    int64_t fence;
    int64_t signal;
    struct instance instance;
};

/* Locks and loads runnable instances at the owner's address, by priority and then oldest first, as
 * far as caps and pins allow: raises each one's fence and attempts, and makes it executing. Stops
 * early once 32 MiB are loaded, and may load nothing yet set `more` while it sorts a flood of
 * timers by priority. ERROR_OWNERSHIP_LOST if the owner is gone. */
struct store_claim {
    char owner[ID_SIZE]; /* in */
    int limit;
    bool apart;                  /* take those that are retried apart, instead of the others */
    struct store_loaded *loaded; /* out */
    size_t loaded_count;
    bool more;        /* runnable ones of the same sort remain */
    int64_t next_due; /* as in store_demand */
};

enum store_release {
    RELEASE_NONE,
    RELEASE_UNLOAD,    /* in good order: attempts are reset if it is idle, else given back */
    RELEASE_BLAMELESS, /* the run was cut off by Rouse: its attempt is given back */
    RELEASE_CRASH,     /* this run alone crashed: back-off or suspension, as for a dropped owner */
};

/* Checks owner and fence, or fails with ERROR_OWNERSHIP_LOST. Saving a record that is new or
 * changed is progress: it resets attempts, and ends being retried apart.
 *
 * `standing` is ignored with RELEASE_BLAMELESS and RELEASE_CRASH. A standing that is suspended,
 * finished or starts over comes with RELEASE_UNLOAD. An idle one is stored as executing if mail
 * that it waits for, or a cancel, came after `signal`. One that finishes or starts over is only
 * unlocked, as executing, if a suspend is asked for, or a cancel and it does not finish as
 * cancelled. Starting over makes a new incarnation, and keeps variables, labels, keys and unread
 * messages.
 *
 * A save to a terminated instance writes nothing but unlocks it. Unless it is a release it fails
 * too, so that the run gets no more answers. */
struct store_save {
    store_row row; /* in */
    char owner[ID_SIZE];
    int64_t fence;
    int64_t serial; /* 1, 2, 3 within the run, so that a repeated save is known */
    int64_t signal; /* the last that the run has seen */
    struct address address;
    struct changes changes;
    struct standing standing;
    enum store_release release;
    char *crash; /* the reason, with RELEASE_CRASH */
};

/* What has reached a locked instance since signal number `after`. Mail numbers are signal numbers.
 * Reads only. ERROR_OWNERSHIP_LOST unless the instance is still held under `fence`. */
struct store_signals {
    store_row row; /* in */
    int64_t fence;
    int64_t after;
    int64_t signal; /* out */
    struct mail *mail;
    size_t mail_count;
    bool cancel, suspend, unload, terminated;
};

/* An instance that an operation created, signalled, unlocked, suspended, finished or deleted. It
 * lets the host act without waiting for its next poll. `due` allows for caps and pins, and an
 * operation that makes room under a cap adds a notice of an instance that can now use it. */
struct store_notice {
    store_row row;
    char *id;
    enum instance_status status;
    bool locked;
    int64_t due; /* when it is runnable (0: whatever the time), if unlocked; else NEVER */
    bool apart;
    struct address address; /* filled in unless `due` is NEVER */
    bool elsewhere;         /* it is queued, but pinned to another machine */
    bool folder;            /* it has a folder, which STORE_FOLDERS may now list */
};

struct store_op {
    enum store_op_kind kind;
    union {
        struct store_start start;
        struct store_send send;
        struct store_control control;
        struct store_show show;
        struct store_list list;
        struct store_history history;
        struct store_get get;
        struct store_counts counts;
        struct store_logs logs;
        struct store_move move;
        struct store_schedules schedules;
        struct store_purge purge;
        struct store_declare declare;
        struct store_fire fire;
        struct store_machines machines;
        struct store_presence presence;
        struct store_hint hint;
        struct store_register_host register_host;
        struct store_owners owners;
        struct store_renew renew;
        struct store_reclaim reclaim;
        struct store_detect detect;
        struct store_log log;
        struct store_folders folders;
        struct store_forget_folder forget_folder;
        struct store_add_owner add_owner;
        struct store_drop_owner drop_owner;
        struct store_claim claim;
        struct store_save save;
        struct store_signals signals;
    };

    /* in: an object keyed by the types that the caller may touch, or NULL for all. A send, show,
     * history, get or logs of another type is ERROR_DENIED, as is a save's send (in its outcome).
     * A list leaves other types out, and is denied if it names one. */
    json_t *permitted;

    struct error error; /* out: ERROR_NONE on success */
    struct store_notice *notices;
    size_t notice_count;

    void (*done)(struct store_op *op, void *context); /* the caller's; the store never calls it */
    void *context;
    struct store_op *next;
    int64_t ticket; /* the store's: the same each time that the operation is tried */
};

struct store_op *store_op_new(enum store_op_kind kind);
void store_op_free(struct store_op *op);

/* Releases and zeroes all that is "out", so that the operation can be carried out again. */
void store_op_reset(struct store_op *op);

/* Releases the notices past the first `count`. */
void store_op_trim_notices(struct store_op *op, size_t count);
