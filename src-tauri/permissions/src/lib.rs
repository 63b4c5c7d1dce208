//! Permission rules, folder trust and the verdict on a tool call.
