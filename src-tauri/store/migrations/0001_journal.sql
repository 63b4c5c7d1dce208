-- The truth. Rows are only ever added, or deleted with their whole session.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    run TEXT NOT NULL,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (session, seq)
);
CREATE INDEX events_of_run ON events (run, seq);

-- Summaries, written with the events that they are derived from, so that lists read no events.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    state TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    summary TEXT NOT NULL
);
CREATE INDEX sessions_of_project ON sessions (project, updated_at);
CREATE INDEX sessions_at_work ON sessions (state) WHERE state IN ('working', 'needs_user');

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL,
    agent TEXT NOT NULL COLLATE NOCASE,
    attention INTEGER NOT NULL,
    summary TEXT NOT NULL
);
CREATE INDEX runs_of_session ON runs (session);
CREATE INDEX runs_of_agent ON runs (agent);
CREATE INDEX runs_for_attention ON runs (attention) WHERE attention;

-- A row with a body waits for the session's driver. A row without one was taken; `failure` says if it was refused.
CREATE TABLE commands (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL,
    body TEXT,
    failure TEXT
);
CREATE INDEX commands_waiting ON commands (session) WHERE body IS NOT NULL;
