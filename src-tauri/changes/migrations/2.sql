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
