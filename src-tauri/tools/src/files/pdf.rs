//! The text of a PDF. The parser can panic, hang or fill the memory on a bad file, so it runs in another process.

use crate::{Context, cancelled, output::clip};
use banyan_protocol::{ToolDetail, ToolOutput};
use banyan_workspace::process::{self, Channel, Ending, Options};
use pdf_extract::{Document, PlainTextOutput};
use std::{
    env,
    io::{self, Write},
    ops::RangeInclusive,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    process::ExitCode,
    time::Duration,
};

const FLAG: &str = "--print-pdf";
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_MEMORY_KB: u32 = 2 << 20;
const MAX_TEXT_BYTES: usize = 60_000;

pub(crate) fn is_named_like_one(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"))
}

/// Reads `3`, `2-5` and `4-`.
pub(super) fn parse_pages(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.trim().is_empty() { Ok(u32::MAX) } else { last.trim().parse() };
    match (first.trim().parse(), last) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err(format!("pages is {text:?}. Give a page or a range, like 3, 2-5 or 4-.")),
    }
}

pub(super) async fn read(path: &Path, name: &str, pages: RangeInclusive<u32>, context: &Context) -> ToolOutput {
    let failed = |cause: &str| ToolOutput::failed(format!("Cannot read the PDF {name}: {cause}."));
    let program = match env::current_exe() {
        Ok(program) => program,
        Err(error) => return failed(&error.to_string()),
    };
    // Not every system has this limit.
    let script = format!(
        r#"ulimit -d {MAX_MEMORY_KB} 2>/dev/null; exec "$PROGRAM" {FLAG} "$FILE" {}-{}"#,
        pages.start(),
        pages.end()
    );
    let (program, file) = (program.to_string_lossy(), path.to_string_lossy());
    let variables = [("PROGRAM", &*program), ("FILE", &*file), ("BASH_ENV", "")];
    let options =
        Options { timeout: Some(TIMEOUT), variables: &variables, separate_stderr: true, ..Options::default() };
    let mut printed = Vec::new();
    let collect = |channel, bytes: &[u8]| printed.extend(bytes.iter().filter(|_| channel == Channel::Stdout));
    let ending =
        process::run(&script, &context.workdir.root, &context.environment, &options, &context.cancel, collect).await;
    let text = String::from_utf8_lossy(&printed);
    match ending {
        Ok(Ending::Exited { code: 0, .. }) => {
            ToolOutput::done(&*text).with(ToolDetail::Read { lines: text.lines().count() as u32 })
        }
        Ok(Ending::Exited { .. }) => failed(if text.is_empty() { "its parser crashed" } else { &text }),
        Ok(Ending::TimedOut) => failed("it takes too long. Ask for fewer pages"),
        Ok(Ending::Cancelled) => cancelled(),
        Err(error) => failed(&error.to_string()),
    }
}

/// `Some` in a process that was started to print a PDF, and has done so.
pub fn print_pdf() -> Option<ExitCode> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [flag, file, pages] = &arguments[..] else { return None };
    (flag == FLAG).then(|| {
        let text = parse_pages(&pages.to_string_lossy()).and_then(|pages| extract(file.as_ref(), pages));
        let (Ok(printed) | Err(printed)) = &text;
        let is_printed = io::stdout().write_all(printed.as_bytes()).and_then(|()| io::stdout().flush()).is_ok();
        if is_printed && text.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    })
}

fn extract(file: &Path, pages: RangeInclusive<u32>) -> Result<String, String> {
    let mut document = Document::load(file).map_err(|error| error.to_string())?;
    if document.is_encrypted() {
        document.decrypt("").map_err(|_| "it needs a password")?;
    }
    let count = document.get_pages().len() as u32;
    if *pages.start() > count {
        return Err(format!("it has {count} pages"));
    }
    let mut parts: Vec<String> = Vec::new();
    for page in *pages.start()..=count.min(*pages.end()) {
        if parts.iter().map(String::len).sum::<usize>() >= MAX_TEXT_BYTES {
            parts.push(format!("[Go on with pages {page}-]"));
            break;
        }
        let mut text = String::new();
        let print = || pdf_extract::output_doc_page(&document, &mut PlainTextOutput::new(&mut text), page);
        let note = match catch_unwind(AssertUnwindSafe(print)) {
            Ok(Ok(())) if text.trim().is_empty() => "[It has no text. It may be a scan or a picture.]",
            Ok(Ok(())) => "",
            _ => "[The rest of this page cannot be read.]",
        };
        parts.push(format!("[Page {page} of {count}]\n{}{note}", clip(text.trim(), MAX_TEXT_BYTES)));
    }
    Ok(parts.join("\n\n"))
}
