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

-- The command of the hook that made it.
ALTER TABLE records ADD COLUMN hook TEXT;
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
CREATE INDEX reverted_by_path ON reverted (path);
INSERT INTO reverted SELECT undone_by, id, path
FROM records JOIN (SELECT record, path FROM changes UNION SELECT accept, path FROM taken) ON record = id
WHERE undone_by IS NOT NULL;
-- An undo now notes in `taken` how it moved a base, as an accept does.
INSERT INTO taken SELECT undone_by, offer, path, after, before FROM taken JOIN records ON id = accept
WHERE undone_by IS NOT NULL ORDER BY accept DESC;
DROP INDEX records_undone;
ALTER TABLE records DROP COLUMN undone_by;

-- The ignored folders of tools, such as `node_modules`, that a step changed. Their bytes are not kept.
CREATE TABLE generated (
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    path BLOB NOT NULL,
    PRIMARY KEY (record, path)
) WITHOUT ROWID;

-- The files that a record renamed, in the order in which it did.
CREATE TABLE renames (record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE, old BLOB NOT NULL, new BLOB NOT NULL);
CREATE INDEX renames_of_record ON renames (record);

-- The folders, owners and extended attributes that a record changed, as JSON. A row is `listed` unless another change
-- of the record implies it.
CREATE TABLE nodes (
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    path BLOB NOT NULL,
    before TEXT,
    after TEXT,
    listed INTEGER NOT NULL DEFAULT 0,
    shared INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (record, path)
) WITHOUT ROWID;
