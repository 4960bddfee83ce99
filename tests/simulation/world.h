/* All that one execution of a program consists of. Chance picks what happens next: a thread makes a
 * request, a save commits, an inbox item arrives, time passes, or a fault strikes. */
#pragma once

#include "host/flow/flow.h"
#include "tests/simulation/edits.h"
#include "tests/simulation/program.h"
#include "tests/unit/flow/stored.h"

/* The place of a failure that an operator's retry may or may not have taken back. */
#define PLACE_UNKNOWN (-1)

/* Code that runs under a handle. */
struct thread {
    const struct statement *owner; /* the block or scope that it runs, or the step that it tries */
    const struct statement *at;
    int64_t handle;
    int awaited;   /* answers */
    bool overlaps; /* the operations that it opened last are concurrent */
    const struct statement *to_withdraw;
    int status;
    bool continuing; /* it has asked for a `continue` */
    int counter;     /* as last read */
    bool done;
    size_t offer;        /* among the run's, from 1; or 0 */
    const json_t *grant; /* for its next operation, or NULL */

    /* These are for a step's code. */
    bool cleaning;
    bool unanswered;    /* it is a try, and the worker has heard nothing that follows its end */
    bool must_rejoin;   /* the host has restarted since the worker last spoke of it */
    bool stopped, hung; /* it has been told to stop; it will never end */
    int64_t attempt, began;
    char place[48], key[96];
};

/* What is known of a statement, over all runs. */
struct facts {
    bool opened, ended, withdrawn; /* at least once */
    char *answer;                  /* the last, as text */
    enum error_code code;
    int winner, message;
    int64_t question; /* as a receive gave it */
    char *dedupe;     /* of the question that an ask last put */
    bool rejected;    /* that question has been */
    int place;        /* of its answer among all those that the code has heard, from 1 */

    bool copied; /* it is a completed step that a rerun has copied */
    char *key;
    int tries;
    bool unrecorded; /* a try has begun whose end has not been committed */
    bool worked;     /* a try has had its effect */
    bool unclean;    /* a try has begun, and neither its success nor its cleanup is committed */
    bool hung;       /* a try has ignored a stop */
    int cleanups;
    int64_t handed_in; /* the last attempt that was handed in after a restart */
    int completion;    /* its place among the steps and scopes whose success is committed, from 1 */
    int undone_by;     /* the caller that was told to undo it */
    const struct statement *tried_in; /* its parent then, which an edit may change */
    bool tried_in_undo;
    bool tried_with_undo;
    bool owes_undo;     /* it had an undo when it completed */
    bool undo_finished; /* the success of its undo is committed */
    int action_lists;
    int64_t record; /* of a scope whose code has ended, until it completes */
};

/* Decisions on their way to the disk. */
struct save {
    struct flow_decisions decisions;
    const struct statement *ends; /* whose `end` led to them, or NULL */
    int status;
    bool cleaned; /* that `end` was a cleanup's */
};

/* See lookup.h. */
struct lookup {
    bool asked;
    size_t after_saves;
    struct want *wants;
    struct supply *supplies; /* NULL until the store has read them */
    size_t count;
};

/* What does not outlive a run. */
struct run {
    struct flow *flow;
    bool draining, stranded;
    int64_t seen;    /* the last inbox item delivered */
    int cancel_seen; /* as world.c ranks cancels */
    struct lookup lookup;
    struct kept_offer *offers; /* see offers.h */
    size_t offer_count;
    json_t *grants; /* all that it has been given, or NULL */
    struct save *saves;
    size_t save_count, committed;
    uint64_t heard; /* the number of the last set of decisions whose answers have been */
    int last_place; /* the highest of the places that this run has heard */
    struct thread threads[4 * PROGRAM_STATEMENTS];
    int thread_count;
    struct thread *callers[PROGRAM_STATEMENTS];
    int undone_by[PROGRAM_STATEMENTS]; /* in this run: the caller that undid it, plus one */
};

/* A message that has been sent to the instance. */
struct letter {
    int64_t number; /* in the inbox */
    char name;
    bool asked, replied, given_back;
    bool past; /* it was read before a `continue` */
};

/* Another instance, whose end or reply is waited for. */
struct child {
    char *id;
    int64_t record;
    bool fails;
    const struct statement *ask; /* or NULL */
};

struct tally {
    long lookups, requests, taken, granted, crashes, unloads, undos, suspensions;
    long restarts, hand_ins, cleanups, stops, overdue, timeouts;
    long edits, accepted, forced, reruns;
    long withdrawn, asks, replies, given_back, continues;
    long completed, failed, cancelled;
};

struct world {
    const struct program *program;
    struct forecast *forecast; /* NULL if the worker takes no grants */
    struct edits *edits;       /* NULL if the program stays as it is */
    bool edited; /* the journal may hold what these facts do not: after an edit, or in a rerun */
    bool forced; /* an operator has forced changes, and so answers for what is lost */
    uint64_t chance;
    bool faults_everywhere;
    bool trace;
    int64_t now;

    struct stored stored;
    struct standing standing;
    struct child *children;
    size_t child_count;
    struct lock_request lock_queue[2 * PROGRAM_STATEMENTS]; /* a stranger's has no record */
    int lock_count;
    struct letter letters[2 * PROGRAM_STATEMENTS]; /* from 1 to `messages` */
    int64_t last_item_of_original;                 /* in a rerun */
    bool continues; /* this round ends with a `continue`, if it gets that far */
    int messages, completions, retries, places;
    bool retried; /* by an operator, for any reason */
    bool revived; /* it has been retried after it timed out */

    struct run run;
    struct facts facts[PROGRAM_STATEMENTS];
    struct tally *tally;
};

/* Runs the program to its end, and then a rerun of it if it has no edits. `world` has its program,
 * chance, tally and flags, and is otherwise zeroed. Aborts if a rule is broken. */
void world_execute(struct world *world);

/* Has the worker hear an answer. */
void world_hear(struct world *world, const struct flow_answer *answer);

/* Makes a request, and queues what the flow decides. Takes `header`. */
void world_request(struct world *world, const struct statement *caller, json_t *header,
                   const char *payload);
