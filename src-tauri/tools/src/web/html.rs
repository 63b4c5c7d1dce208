//! HTML to Markdown, in bounded time and stack whatever the page is.

use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use html5ever::{ParseOpts, parse_document, tendril::TendrilSink};
use markup5ever_rcdom::RcDom;
use std::time::{Duration, Instant};

/// Parsing takes quadratic time on deeply nested elements, and cannot be interrupted from outside.
const PARSE_TIMEOUT: Duration = Duration::from_secs(10);
const CHUNK_BYTES: usize = 4096;
/// The converter recurses.
const MAX_DEPTH: usize = 200;

pub(super) fn markdown(html: &str) -> Result<String, String> {
    let started = Instant::now();
    let mut parser = parse_document(RcDom::default(), ParseOpts::default());
    let mut rest = html;
    while !rest.is_empty() {
        if started.elapsed() > PARSE_TIMEOUT {
            return Err("The page is too tangled to read.".into());
        }
        let chunk;
        (chunk, rest) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
    }
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_DEPTH),
        ..Options::default()
    };
    let unread = vec!["script", "style", "noscript", "template", "svg", "iframe", "img"];
    let converter = htmd::HtmlToMarkdown::builder().options(options).skip_tags(unread).build();
    converter.convert(parser.finish().document).map_err(|error| format!("The page could not be read: {error}."))
}
