CREATE TABLE IF NOT EXISTS onlinelin_layout (version INTEGER PRIMARY KEY);

-- `meta` is `rules.Meta` in msgpack.
CREATE TABLE IF NOT EXISTS onlinelin_learners (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    meta BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS onlinelin_snapshots (
    learner INTEGER PRIMARY KEY REFERENCES onlinelin_learners ON DELETE CASCADE,
    snapshot BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS onlinelin_checkpoints (
    learner INTEGER NOT NULL REFERENCES onlinelin_learners ON DELETE CASCADE,
    position INTEGER NOT NULL,
    snapshot BLOB NOT NULL,
    PRIMARY KEY (learner, position)
);

-- Each entry is under the position at which it ends.
CREATE TABLE IF NOT EXISTS onlinelin_log (
    learner INTEGER NOT NULL REFERENCES onlinelin_learners ON DELETE CASCADE,
    position INTEGER NOT NULL,
    entry BLOB NOT NULL,
    PRIMARY KEY (learner, position)
);

CREATE TABLE IF NOT EXISTS onlinelin_ledger (
    learner INTEGER NOT NULL REFERENCES onlinelin_learners ON DELETE CASCADE,
    key BLOB NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (learner, key)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS onlinelin_queues (
    learner INTEGER NOT NULL REFERENCES onlinelin_learners ON DELETE CASCADE,
    queue TEXT NOT NULL,
    place INTEGER NOT NULL,
    item BLOB NOT NULL,
    PRIMARY KEY (learner, queue, place)
) WITHOUT ROWID;
