//! The Read tool.

use super::{EDITABLE_BYTES, document::Document, missing, notebook, pdf, picture, require_regular, stamp, unreadable};
use crate::{Call, Context, Input, Workdir, blocking, cancelled, output::clip};
use banyan_protocol::{Access, ToolDetail, ToolOutput};
use banyan_workspace::files::resolve;
use encoding_rs_io::DecodeReaderBytesBuilder;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use std::{
    fmt::Write as _,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read as _},
    ops::RangeInclusive,
    path::{Path, PathBuf},
};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

const DEFAULT_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 4000;
const MAX_TEXT_BYTES: usize = 80_000;
/// A zero byte among the first of these marks a binary file, as in git.
const SNIFFED_BYTES: usize = 8000;
/// Up to this size, reading takes less time than handing the work to another thread.
const MAX_INLINE_BYTES: u64 = 128 << 10;

/// Read a text file, a notebook or a PDF, or see an image. Each line comes after its number and a tab. Gives up to
/// 2000 lines; for a large file, Grep first and read the part you need. Read several files in one turn.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    /// Absolute, or relative to your folder
    file_path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
    /// Of a PDF, like 2-5
    pages: Option<String>,
}

impl Input for Read {
    const NAME: &str = "Read";

    fn into_call(self, workdir: &Workdir) -> Result<Box<dyn Call>, String> {
        let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES);
        let path = workdir.locate(&self.file_path)?;
        let pages = self.pages.as_deref().filter(|pages| !pages.is_empty()).unwrap_or("1-");
        let pages = pdf::is_named_like_one(&path).then(|| pdf::parse_pages(pages)).transpose()?;
        Ok(Box::new(ReadCall { path, first: self.offset.unwrap_or(1).max(1), limit, pages }))
    }
}

struct ReadCall {
    path: PathBuf,
    first: usize,
    limit: usize,
    /// Set for a PDF.
    pages: Option<RangeInclusive<u32>>,
}

impl Call for ReadCall {
    fn access(&self) -> Access {
        Access::Read { path: self.path.clone() }
    }

    fn run(self: Box<Self>, context: Context) -> BoxFuture<'static, ToolOutput> {
        Box::pin(async move {
            let name = context.workdir.show(&self.path).into_owned();
            let metadata = match fs::metadata(&self.path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return blocking(move || Err(missing(&self.path, &context))).await;
                }
                metadata => metadata.map_err(|error| unreadable(&name, &error)),
            };
            let size = match metadata.and_then(|metadata| require_regular(&metadata, &name).map(|()| metadata.len())) {
                Ok(size) => size,
                Err(message) => return ToolOutput::failed(message),
            };
            if let Some(pages) = self.pages.clone() {
                return pdf::read(&self.path, &name, pages, &context).await;
            }
            if picture::is_named_like_one(&self.path) {
                return blocking(move || picture::read(&self.path, &name, size)).await;
            }
            let read = move || match self.text(&resolve(&self.path), &name, size, &context.cancel) {
                Err(_) if context.cancel.is_cancelled() => Ok(cancelled()),
                result => result.map_err(|error| unreadable(&name, &error)),
            };
            if size <= MAX_INLINE_BYTES { read().unwrap_or_else(ToolOutput::failed) } else { blocking(read).await }
        })
    }
}

impl ReadCall {
    fn text(&self, path: &Path, name: &str, size: u64, cancel: &CancellationToken) -> io::Result<ToolOutput> {
        if notebook::is_named_like_one(path) && size <= EDITABLE_BYTES {
            let bytes = fs::read(path)?;
            let seen = Some(stamp(path, xxh3_128(&bytes)));
            // A damaged notebook is shown as text, so that it can be mended.
            if let Some(cells) =
                Document::decode(bytes).and_then(|it| notebook::read(&it, self.first, self.limit, MAX_TEXT_BYTES))
            {
                return Ok(ToolOutput { seen, ..cells });
            }
        }
        let mut source = Source { file: File::open(path)?, hash: Xxh3Default::new(), cancel };
        let mut decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&mut source);
        let mut start = Vec::with_capacity(SNIFFED_BYTES);
        decoder.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut start)?;
        if start.starts_with(b"%PDF-") {
            return Ok(ToolOutput::failed(format!(
                "{name} is a PDF. Copy it to a name that ends in .pdf, and Read that."
            )));
        }
        if start.contains(&0) {
            return Ok(ToolOutput::failed(format!("{name} is a binary file of {size} bytes, not text.")));
        }

        let mut reader = BufReader::with_capacity(size.clamp(1 << 10, 64 << 10) as usize, start.chain(decoder));
        let mut passed = 0;
        while passed + 1 < self.first && reader.skip_until(b'\n')? > 0 {
            passed += 1;
        }
        let (mut text, mut line, mut shown) = (String::new(), Vec::new(), 0);
        while shown < self.limit && text.len() < MAX_TEXT_BYTES {
            line.clear();
            // A little over, so that a line ending or a split character is never what gets clipped.
            if reader.by_ref().take(MAX_LINE_BYTES as u64 + 8).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let skipped = if line.ends_with(b"\n") { 0 } else { reader.skip_until(b'\n')? };
            shown += 1;
            let decoded = String::from_utf8_lossy(&line);
            let content = decoded.lines().next().unwrap_or_default();
            let _ = write!(text, "{}\t{}", passed + shown, clip(content, MAX_LINE_BYTES));
            if content.len() > MAX_LINE_BYTES {
                let _ = write!(text, " [line cut: it has {} bytes]", line.len() + skipped);
            }
            text.push('\n');
        }

        let next = passed + shown + 1;
        let is_editable = size <= EDITABLE_BYTES;
        if !reader.fill_buf()?.is_empty() {
            let more = if is_editable { count_lines(&mut reader)?.to_string() } else { "Many".into() };
            let _ = write!(text, "[{more} more lines. Go on with offset {next}.]");
        } else if passed + shown == 0 {
            text.push_str("[The file is empty.]");
        } else if shown == 0 {
            let _ = write!(text, "[The file ends at line {passed}.]");
        } else {
            text.pop();
        }
        let seen = is_editable.then(|| stamp(path, source.hash.digest128()));
        Ok(ToolOutput { seen, ..ToolOutput::done(text).with(ToolDetail::Read { lines: shown as u32 }) })
    }
}

fn count_lines(reader: &mut impl BufRead) -> io::Result<usize> {
    let mut lines = 0;
    while reader.skip_until(b'\n')? > 0 {
        lines += 1;
    }
    Ok(lines)
}

/// Hashes the very bytes that are shown, so the stamp cannot describe some other version of the file.
struct Source<'a> {
    file: File,
    hash: Xxh3Default,
    cancel: &'a CancellationToken,
}

impl io::Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        let count = self.file.read(buffer)?;
        self.hash.update(&buffer[..count]);
        Ok(count)
    }
}
