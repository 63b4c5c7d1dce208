//! What tools make, and can make again. A name alone proves nothing, so ask only about paths that git ignores.

use std::path::Path;

const FOLDERS: &[&str] = &[
    "node_modules",
    "bower_components",
    "vendor",
    "deps",
    "Pods",
    "target",
    "build",
    "_build",
    "dist",
    "out",
    "obj",
    "bin",
    "coverage",
    "htmlcov",
    "__pycache__",
    "venv",
    "zig-out",
    "dist-newstyle",
    "DerivedData",
    "CMakeFiles",
    ".venv",
    ".tox",
    ".nox",
    ".eggs",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".hypothesis",
    ".cache",
    ".yarn",
    ".pnpm-store",
    ".next",
    ".nuxt",
    ".output",
    ".svelte-kit",
    ".astro",
    ".angular",
    ".turbo",
    ".nx",
    ".vite",
    ".parcel-cache",
    ".nyc_output",
    ".gradle",
    ".build",
    ".dart_tool",
    ".stack-work",
    ".zig-cache",
];
/// Any folder that holds one of these is a cache, a virtual environment or a build tree.
const MARKERS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"];
const EXTENSIONS: &[&str] =
    &["o", "d", "a", "so", "lo", "la", "dylib", "class", "pyc", "pyo", "tsbuildinfo", "gcda", "gcno", "egg-info"];

/// Whether this file or folder, wherever it lies, is installed packages, build output or a cache.
pub fn is_generated(path: &Path) -> bool {
    let is_among =
        |names: &[&str], name: Option<&std::ffi::OsStr>| name.is_some_and(|name| names.iter().any(|it| name == *it));
    is_among(FOLDERS, path.file_name()) && !path.is_file()
        || is_among(EXTENSIONS, path.extension()) && (path.extension() != Some("d".as_ref()) || !path.is_dir())
        || path.is_dir() && MARKERS.iter().any(|marker| path.join(marker).exists())
}
