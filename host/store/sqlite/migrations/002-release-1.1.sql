-- Release 1.1. Add columns in the same order as for PostgreSQL.

-- The checksum of each migration from this one on, so that a store made by a draft of one is known.
CREATE TABLE migrations (
    version  INTEGER PRIMARY KEY,
    checksum TEXT NOT NULL
);

-- Release 1.0 checks the store's version only when it connects. These new names also lock out a 1.0
-- daemon that is still connected: whatever it tries to do with an instance, a lease, a cap or a
-- schedule names one of the old ones and fails. It then connects again, and finds a newer store.
ALTER TABLE owners RENAME COLUMN expires TO lease_end;
ALTER TABLE machines RENAME COLUMN expires TO lease_end;
ALTER TABLE instances RENAME COLUMN origin TO origin_kind;
ALTER TABLE alarms RENAME TO alerts;
ALTER TABLE undone RENAME TO undone_instances;
