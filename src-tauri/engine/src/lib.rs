//! The run loop, supervisor, mailbox and gate.
