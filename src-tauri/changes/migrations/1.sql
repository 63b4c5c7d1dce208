CREATE TABLE blobs (hash BLOB PRIMARY KEY, data BLOB NOT NULL);

-- What each folder held when it was last seen. `version` tells a process that its cached rows are stale.
CREATE TABLE trees (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root BLOB NOT NULL UNIQUE,
    version INTEGER NOT NULL DEFAULT 0,
    used_at INTEGER NOT NULL DEFAULT (unixepoch())
);
-- An overlay lists only the paths that were written, and any copy has an empty `entry` for one that was removed.
CREATE TABLE files (
    tree INTEGER NOT NULL REFERENCES trees ON DELETE CASCADE,
    path BLOB NOT NULL,
    stamp BLOB,
    entry BLOB NOT NULL,
    PRIMARY KEY (tree, path)
) WITHOUT ROWID;

-- A set of changes with one cause. `process` is set while a step runs or files are being written.
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    root BLOB NOT NULL,
    session TEXT NOT NULL,
    run TEXT NOT NULL,
    seq INTEGER NOT NULL,
    process INTEGER,
    shared INTEGER NOT NULL DEFAULT 0,
    gap TEXT,
    undone_by INTEGER REFERENCES records ON DELETE CASCADE,
    created_at INTEGER NOT NULL DEFAULT (unixepoch())
);
CREATE INDEX records_of_session ON records (session);
CREATE INDEX records_undone ON records (undone_by) WHERE undone_by IS NOT NULL;
CREATE INDEX records_open ON records (root) WHERE process IS NOT NULL;
CREATE TABLE changes (
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    path BLOB NOT NULL,
    before BLOB,
    after BLOB,
    shared INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (record, path)
) WITHOUT ROWID;

-- `offer` holds what has not been accepted, and outlives the folder.
CREATE TABLE copies (
    run TEXT PRIMARY KEY,
    root BLOB NOT NULL UNIQUE,
    offer INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    from_task TEXT,
    inherited INTEGER REFERENCES records ON DELETE SET NULL,
    touched INTEGER NOT NULL DEFAULT 0,
    throwaway INTEGER NOT NULL,
    base_commit TEXT,
    -- 'discarded' or 'branch NAME'.
    set_aside TEXT,
    -- The folder was made without the discarded changes that `offer` still holds.
    afresh INTEGER NOT NULL DEFAULT 0,
    -- JSON; null while there is no finished folder.
    layout TEXT,
    used_at INTEGER NOT NULL DEFAULT (unixepoch())
);

-- How an accept moved the base of an offer, so that undoing it can move the base back.
CREATE TABLE taken (
    accept INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    offer INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    path BLOB NOT NULL,
    before BLOB,
    after BLOB
);
CREATE INDEX taken_by_accept ON taken (accept);
CREATE INDEX taken_from_offer ON taken (offer);

CREATE TABLE setup_commands (root BLOB PRIMARY KEY, command TEXT NOT NULL);
