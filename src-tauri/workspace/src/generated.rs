//! What tools make, and can make again. A name alone proves nothing, so ask only about paths that git ignores.

use std::path::Path;

const FOLDERS: &[&str] = &[
    "node_modules",
    "bower_components",
    "Pods",
    "_build",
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
/// People keep their own data under these names too, so each counts only beside a file of a tool that writes it.
const OUTPUTS: &[(&str, &[&str])] = &[
    ("target", &["Cargo.toml", "pom.xml", "build.sbt", "project.clj"]),
    (
        "build",
        &[
            "package.json",
            "pyproject.toml",
            "setup.py",
            "build.gradle",
            "build.gradle.kts",
            "CMakeLists.txt",
            "meson.build",
            "pubspec.yaml",
        ],
    ),
    ("dist", &["package.json", "pyproject.toml", "setup.py"]),
    ("out", &["tsconfig.json", "build.gradle", "build.gradle.kts"]),
    ("coverage", &["package.json", "Gemfile"]),
    ("vendor", &["go.mod", "composer.json", "Gemfile", "Cargo.toml"]),
    ("deps", &["mix.exs"]),
    ("obj", &["obj/project.assets.json"]),
    ("bin", &["obj/project.assets.json"]),
];
/// Any folder that holds one of these is a cache, a virtual environment or a build tree.
const MARKERS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"];
const EXTENSIONS: &[&str] =
    &["o", "d", "a", "so", "lo", "la", "dylib", "class", "pyc", "pyo", "tsbuildinfo", "gcda", "gcno", "egg-info"];

/// Whether this file or folder, wherever it lies, is installed packages, build output or a cache.
pub fn is_generated(path: &Path) -> bool {
    let is_among =
        |names: &[&str], name: Option<&std::ffi::OsStr>| name.is_some_and(|name| names.iter().any(|it| name == *it));
    let is_output = |(name, signs): &(&str, &[&str])| {
        path.ends_with(name) && signs.iter().any(|sign| path.with_file_name(sign).exists())
    };
    (is_among(FOLDERS, path.file_name()) || OUTPUTS.iter().any(is_output)) && !path.is_file()
        || is_among(EXTENSIONS, path.extension()) && (path.extension() != Some("d".as_ref()) || !path.is_dir())
        || path.is_dir() && MARKERS.iter().any(|marker| path.join(marker).exists())
}
