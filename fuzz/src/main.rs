//! Runs the target named by `FUZZ_TARGET` under libFuzzer.
#![no_main]

use banyan_fuzz::{TARGETS, Target};
use rustix::{
    process::{Signal, getpid, kill_process},
    time::{ClockId, clock_gettime},
};
use std::sync::LazyLock;

/// Of CPU time, so that a busy machine raises no alarm. An input is judged many times over, by instrumented code.
const MAX_SECONDS: i64 = 5;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    // libFuzzer's hook aborts on every panic, also on those of the shell parser, which Banyan catches.
    std::panic::set_hook(Box::new(|panic| eprintln!("{panic}")));
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("FUZZ_TARGET names no target").1
});

/// libFuzzer's own limit is in wall time.
static TOTAL_SECONDS: LazyLock<Option<i64>> = LazyLock::new(|| std::env::var("FUZZ_SECONDS").ok()?.parse().ok());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let start = clock_gettime(ClockId::ThreadCPUTime);
    if TOTAL_SECONDS.is_some_and(|total| start.tv_sec >= total) {
        // libFuzzer takes this signal as a request to print its figures and stop.
        kill_process(getpid(), Signal::USR1).expect("a process may signal itself");
    }
    TARGET(input);
    let seconds = (clock_gettime(ClockId::ThreadCPUTime) - start).tv_sec;
    assert!(seconds < MAX_SECONDS, "the input took {seconds} seconds");
});
