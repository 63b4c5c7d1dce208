//! The tools that work on files, the shell and the web.
