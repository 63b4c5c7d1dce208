-- A blob is a small file, or a chunk of a larger one. `size` is set when `data` is compressed with LZ4.
ALTER TABLE blobs ADD COLUMN size INTEGER;
-- The hashes of a larger file's chunks, one after another.
CREATE TABLE chunk_lists (hash BLOB PRIMARY KEY, chunks BLOB NOT NULL);

-- The owner and extended attributes that the file at an absolute path had with these bytes, if they were unusual.
CREATE TABLE attributes (path BLOB NOT NULL, hash BLOB NOT NULL, json TEXT NOT NULL, PRIMARY KEY (path, hash));

-- They are files now, since they outlast a project's snapshots.
DROP TABLE setup_commands;

-- Those of the commits that led to what it offers.
ALTER TABLE copies ADD COLUMN messages TEXT NOT NULL DEFAULT '';

-- In milliseconds. A folder that is older was not made by this record.
ALTER TABLE records ADD COLUMN began_at INTEGER;
-- The commit that was made of an accept.
ALTER TABLE records ADD COLUMN git_commit TEXT;

-- What each undo took back, file by file. An undo that is itself taken back keeps its rows.
CREATE TABLE reverted (
    undo INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    path BLOB NOT NULL,
    PRIMARY KEY (record, path, undo)
) WITHOUT ROWID;
CREATE INDEX reverted_by_undo ON reverted (undo, path);
INSERT INTO reverted SELECT undone_by, id, path
FROM records JOIN (SELECT record, path FROM changes UNION SELECT accept, path FROM taken) ON record = id
WHERE undone_by IS NOT NULL;
DROP INDEX records_undone;
ALTER TABLE records DROP COLUMN undone_by;

-- The ignored folders of tools, such as `node_modules`, that a step changed. Their bytes are not kept.
CREATE TABLE generated (
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    path BLOB NOT NULL,
    PRIMARY KEY (record, path)
) WITHOUT ROWID;
