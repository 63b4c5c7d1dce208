//! Processes, the sandbox, git and diffs.
