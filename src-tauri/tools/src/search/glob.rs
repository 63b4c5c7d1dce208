//! The Glob tool.

use super::{Walk, results::Results};
use crate::{Call, Context, Input, Workdir, blocking};
use banyan_protocol::{Access, ToolOutput};
use banyan_workspace::files::resolve;
use futures_util::future::BoxFuture;
use globset::{GlobBuilder, GlobMatcher};
use ignore::DirEntry;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

const MAX_LISTED: usize = 200;

/// List files by a pattern such as `src/**/*.{ts,tsx}`, sorted by path. `*` stays within one folder and `**` crosses
/// them. Skips what git ignores, unless the pattern starts there.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Glob {
    pattern: String,
    /// Folder to search; default yours
    path: Option<String>,
}

impl Input for Glob {
    const NAME: &str = "Glob";

    fn into_call(self, workdir: &Workdir) -> Result<Box<dyn Call>, String> {
        let pattern = banyan_workspace::system::from_shell(&self.pattern);
        // The literal start of the pattern is where the walk begins, and so what the gate must judge.
        let split = match pattern.find(['*', '?', '[', '{', '\\']) {
            Some(wildcard) => pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1),
            None => pattern.len(),
        };
        let (start, rest) = pattern.split_at(split);
        let rest = if rest.is_empty() { "*" } else { rest };
        let folder = PathBuf::from(self.path.unwrap_or_default());
        let glob = GlobBuilder::new(rest).literal_separator(true).empty_alternates(true).build();
        Ok(Box::new(Listing {
            folder: workdir.locate(&folder.to_string_lossy())?,
            base: workdir.locate(&folder.join(start).to_string_lossy())?,
            matcher: glob.map_err(|error| format!("Invalid pattern: {error}"))?.compile_matcher(),
            depth: (!rest.contains("**")).then(|| rest.split('/').count()),
        }))
    }
}

struct Listing {
    folder: PathBuf,
    base: PathBuf,
    matcher: GlobMatcher,
    depth: Option<usize>,
}

impl Call for Listing {
    fn access(&self) -> Access {
        Access::Read { path: self.base.clone() }
    }

    fn run(self: Box<Self>, context: Context) -> BoxFuture<'static, ToolOutput> {
        Box::pin(blocking(move || {
            let results = Results::new(0, MAX_LISTED);
            // A missing `path` is a mistake, but a pattern may well name what is not there.
            if self.base.exists() || !self.folder.exists() {
                self.list(&results, &context)?;
            }
            let nothing = match self.depth {
                Some(_) => "No files match. Start the pattern with **/ to look in every folder.",
                None => "No files match.",
            };
            Ok(results.finish(&context, false, nothing, |_| "Narrow the pattern.".into()))
        }))
    }
}

impl Listing {
    fn list(&self, results: &Results, context: &Context) -> Result<(), String> {
        let mut walk = Walk::new(&self.base, context)?;
        walk.options.max_depth(self.depth);
        let visit = |entry: &DirEntry| {
            let path = entry.path();
            let matches = match path.strip_prefix(&self.base) {
                Ok(inside) if entry.depth() > 0 => self.matcher.is_match(inside),
                _ => self.matcher.glob().glob() == "*",
            };
            if matches && !walk.is_denied(path) && !(entry.path_is_symlink() && (context.unreadable)(&resolve(path))) {
                results.add_line(path, context.workdir.show(path).into_owned(), 0);
            }
        };
        walk.run(|_| true, || &visit);
        Ok(())
    }
}
