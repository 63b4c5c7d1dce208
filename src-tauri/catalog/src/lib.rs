//! Agent definitions, skills, plugins and instructions as they are on disk.
