-- Times are milliseconds since 1970. Every `instance` column is an instances.number.
-- Payloads stay out of `instances`, which is rewritten at every save, and out of WITHOUT ROWID
-- tables, where a look-up reads each row that it passes in full.

CREATE TABLE addresses (
    number      INTEGER PRIMARY KEY,
    type        TEXT NOT NULL,
    activation  TEXT NOT NULL,
    site        TEXT NOT NULL,
    application TEXT NOT NULL,
    service     TEXT NOT NULL,
    kind        TEXT NOT NULL,
    UNIQUE (type, activation, site, application, service, kind)
);

CREATE TABLE owners (
    number       INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    host         TEXT NOT NULL,    -- random, for each time that the store is opened
    machine      TEXT NOT NULL,
    address      INTEGER NOT NULL,
    process      TEXT,
    max_attempts INTEGER NOT NULL,
    boot         TEXT NOT NULL,    -- a lease from another boot has expired
    expires      INTEGER NOT NULL  -- on that boot's monotonic clock
);

-- The daemons that are present, or were until they were lost.
CREATE TABLE machines (
    host     TEXT PRIMARY KEY, -- as in owners
    machine  TEXT NOT NULL,
    process  TEXT,
    version  TEXT NOT NULL,
    draining INTEGER NOT NULL,
    started  INTEGER NOT NULL,
    seen     INTEGER NOT NULL,
    boot     TEXT NOT NULL,
    expires  INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE instances (
    number       INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    incarnation  TEXT NOT NULL,
    address      INTEGER NOT NULL,
    parent       INTEGER,
    status       TEXT NOT NULL,
    suspension   TEXT,
    created      INTEGER NOT NULL,
    updated      INTEGER NOT NULL,
    finished     INTEGER,
    timer        INTEGER,                    -- its next timer, or the end of a delay or back-off

    -- Its place in the queue of its address. `due` is set only while it is unlocked.
    due          INTEGER,
    timed        INTEGER NOT NULL,           -- 0: runnable since `due`, whatever the clock says now
    lane         INTEGER NOT NULL,           -- enum lane
    rank         INTEGER NOT NULL,           -- lowest first; see queue.h
    priority     INTEGER NOT NULL,
    machine      TEXT NOT NULL DEFAULT '',   -- unless empty, the only machine that may run it
    moving       INTEGER,                    -- the address that it takes when it is unlocked

    owner        INTEGER,
    fence        INTEGER NOT NULL DEFAULT 0,
    claim        INTEGER NOT NULL DEFAULT 0, -- these two let a repeated claim or save be known
    serial       INTEGER NOT NULL DEFAULT 0,
    attempts     INTEGER NOT NULL DEFAULT 0,
    crashed      INTEGER NOT NULL DEFAULT 0,

    signal       INTEGER NOT NULL DEFAULT 0,
    cancel       INTEGER NOT NULL DEFAULT 0, -- the signal number of the last cancel
    suspend      INTEGER NOT NULL DEFAULT 0, -- these two are asked of the owner
    unload       INTEGER NOT NULL DEFAULT 0,
    unread       INTEGER NOT NULL DEFAULT 0,
    unread_bytes INTEGER NOT NULL DEFAULT 0,
    last_event   INTEGER NOT NULL DEFAULT 0,
    waiting_for  TEXT,                       -- a JSON array of message names
    reason       TEXT,
    origin       INTEGER NOT NULL DEFAULT 0  -- enum origin
);
CREATE INDEX instances_due ON instances (address, timed, machine, lane, rank, due)
    WHERE due IS NOT NULL;
CREATE INDEX instances_held ON instances (owner) WHERE owner IS NOT NULL;
CREATE INDEX instances_status ON instances (status, address);
CREATE INDEX instances_stuck ON instances (address) WHERE suspension <> 'operator';
CREATE INDEX instances_finished ON instances (address, finished) WHERE finished IS NOT NULL;

CREATE TABLE inputs (
    instance INTEGER PRIMARY KEY,
    data     BLOB NOT NULL,
    first    BLOB -- what it was started with, once it has started over
);

CREATE TABLE results (
    instance INTEGER PRIMARY KEY,
    data     BLOB NOT NULL
);

CREATE TABLE records (
    instance INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    entry    BLOB NOT NULL,
    data     BLOB NOT NULL,
    PRIMARY KEY (instance, number)
);

CREATE TABLE variables (
    instance INTEGER NOT NULL,
    name     TEXT NOT NULL,
    value    BLOB NOT NULL,
    PRIMARY KEY (instance, name)
);

CREATE TABLE mail (
    instance INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    kind     INTEGER NOT NULL, -- enum mail_kind; 0 is a message
    sent     INTEGER NOT NULL,
    name     TEXT,
    sender   TEXT,
    record   INTEGER NOT NULL,
    error    TEXT,
    data     BLOB NOT NULL,
    PRIMARY KEY (instance, number)
);

-- A child whose parent waits for its end.
CREATE TABLE calls (
    instance    INTEGER PRIMARY KEY,
    incarnation TEXT NOT NULL, -- the parent's
    record      INTEGER NOT NULL
);

CREATE TABLE labels (
    instance INTEGER NOT NULL,
    name     TEXT NOT NULL,
    value    TEXT NOT NULL,
    PRIMARY KEY (instance, name)
) WITHOUT ROWID;
CREATE INDEX labels_value ON labels (name, value, instance);

CREATE TABLE keys (
    type     TEXT NOT NULL,
    key      TEXT NOT NULL,
    instance INTEGER NOT NULL,
    PRIMARY KEY (type, key)
) WITHOUT ROWID;
CREATE INDEX keys_instance ON keys (instance);

CREATE TABLE dedupes (
    instance INTEGER NOT NULL,
    dedupe   TEXT NOT NULL,
    type     TEXT, -- these two for a keyed send
    key      TEXT,
    PRIMARY KEY (instance, dedupe)
) WITHOUT ROWID;
CREATE INDEX dedupes_keyed ON dedupes (type, key, dedupe) WHERE key IS NOT NULL;

CREATE TABLE events (
    instance INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    event    TEXT NOT NULL,
    detail   TEXT,
    PRIMARY KEY (instance, number)
) WITHOUT ROWID;

CREATE TABLE logs (
    instance INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    start    INTEGER NOT NULL, -- the bytes in all the lines that came before
    text     TEXT NOT NULL,
    PRIMARY KEY (instance, number)
);

CREATE TABLE folders (
    name     TEXT PRIMARY KEY,
    machine  TEXT NOT NULL,
    type     TEXT NOT NULL,
    instance INTEGER -- null once the folder is to be removed
) WITHOUT ROWID;
CREATE INDEX folders_instance ON folders (instance, machine);

-- Every value that instances.machine has had.
CREATE TABLE pins (machine TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO pins VALUES ('');

-- Only types that have a cap are here. 0 is no cap.
CREATE TABLE caps (
    type          TEXT PRIMARY KEY,
    machine       TEXT NOT NULL,    -- that gave them
    max_running   INTEGER NOT NULL,
    max_instances INTEGER NOT NULL,
    rate_count    INTEGER NOT NULL,
    rate_interval INTEGER NOT NULL,
    begun         INTEGER NOT NULL, -- a tally that rises as instances begin
    ended         INTEGER NOT NULL  -- and one that leaves those that have not finished
) WITHOUT ROWID;

-- When instances of a type with a rate began, for the last interval.
CREATE TABLE beginnings (
    type  TEXT NOT NULL,
    at    INTEGER NOT NULL,
    begun INTEGER NOT NULL, -- caps.begun until then
    PRIMARY KEY (type, at)
) WITHOUT ROWID;

-- What a retry of a failed instance needs: the keys that it had, and whether its undos have run.
CREATE TABLE former_keys (
    instance INTEGER NOT NULL,
    key      TEXT NOT NULL,
    PRIMARY KEY (instance, key)
) WITHOUT ROWID;
CREATE TABLE undone (instance INTEGER PRIMARY KEY);

-- Only types that have an on_failure are here.
CREATE TABLE alarms (
    type    TEXT PRIMARY KEY,
    machine TEXT NOT NULL,   -- that gave it
    address INTEGER NOT NULL -- of its alerts
) WITHOUT ROWID;

CREATE TABLE schedules (
    type         TEXT NOT NULL,
    name         TEXT NOT NULL,
    machine      TEXT,             -- that last declared it, unless that has dropped it since
    rule         TEXT,             -- compared, never read
    through      INTEGER NOT NULL, -- every time up to this one has been dealt with
    last_due     INTEGER,
    instance     INTEGER,          -- the last that it started
    last_success INTEGER,
    skipped      INTEGER NOT NULL,
    PRIMARY KEY (type, name)
) WITHOUT ROWID;

-- The instances that schedules have started.
CREATE TABLE firings (
    instance   INTEGER PRIMARY KEY,
    type       TEXT NOT NULL,
    name       TEXT NOT NULL,
    at         INTEGER NOT NULL,
    unfinished INTEGER NOT NULL
);
CREATE INDEX firings_unfinished ON firings (type, name) WHERE unfinished = 1;

-- One row, changed only to find out whether the store can commit.
CREATE TABLE probe (count INTEGER NOT NULL);
INSERT INTO probe VALUES (0);
