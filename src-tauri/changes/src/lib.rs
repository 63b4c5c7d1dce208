//! Snapshots, isolated copies, merges and undo.
