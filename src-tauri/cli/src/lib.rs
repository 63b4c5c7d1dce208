//! The banyan command.
