-- The last journal row that was read of each session. The greatest of them is where reading goes on.
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, last_event INTEGER NOT NULL) WITHOUT ROWID;

-- Terms only, by the journal's row id. `said` has messages and replies; `done` has tools and thinking.
CREATE VIRTUAL TABLE IF NOT EXISTS said USING fts5 (terms, tokenize = ascii, content = '', contentless_delete = 1);
CREATE VIRTUAL TABLE IF NOT EXISTS done USING fts5 (terms, tokenize = ascii, content = '', contentless_delete = 1);
-- Room for the terms of one batch, which then makes one segment to merge instead of several.
INSERT INTO done (done, rank) SELECT 'hashsize', 16 << 20 WHERE NOT EXISTS (SELECT 1 FROM done_config WHERE k = 'hashsize');
CREATE TABLE IF NOT EXISTS entries (session TEXT, event INTEGER, PRIMARY KEY (session, event)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rewinds (session TEXT, event INTEGER, PRIMARY KEY (session, event)) WITHOUT ROWID;

-- Sums for each quarter of an hour, which lies within one day in every time zone.
CREATE TABLE IF NOT EXISTS spending (
    since INTEGER,
    session TEXT,
    model TEXT,
    agent TEXT,
    requests INTEGER NOT NULL,
    unpriced INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    usd REAL NOT NULL,
    PRIMARY KEY (since, session, model, agent)
) WITHOUT ROWID;
