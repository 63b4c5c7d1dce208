mod corpus;
mod editing;
mod instructions;
mod loading;
mod reading;
mod skills;
mod watching;

use banyan_catalog::{Catalog, Definition, Origin, Reading, Scope, Sources};
use std::{fs, path::PathBuf};

/// A home folder, and a repository in `work/project` beside it.
struct Disk {
    _folder: tempfile::TempDir,
    root: PathBuf,
    sources: Sources,
}

impl Disk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (project, home) = (root.join("work/project"), root.join("home"));
        fs::create_dir_all(project.join(".git")).unwrap();
        fs::create_dir_all(&home).unwrap();
        Self {
            _folder: folder,
            root,
            sources: Sources { project, user: home.join(".claude"), home, ..Sources::default() },
        }
    }

    /// Relative to the project, or with `~/` to the home folder. Its folder is created.
    fn path(&self, name: &str) -> PathBuf {
        let path = name
            .strip_prefix("~/")
            .map_or_else(|| self.sources.project.join(name), |rest| self.sources.home.join(rest));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn agent(&self, file: &str, name: &str, prompt: &str) -> &Self {
        self.write(
            file,
            format!("---\nname: {name}\ndescription: Checks database migrations for locks.\n---\n{prompt}\n"),
        )
    }

    #[cfg(unix)]
    fn link(&self, name: &str, target: &str) -> &Self {
        std::os::unix::fs::symlink(self.path(target), self.path(name)).unwrap();
        self
    }

    fn load(&self) -> Catalog {
        Catalog::load(&self.sources, None)
    }
}

fn read(text: &str) -> Reading {
    Reading::of(text, &Origin { scope: Scope::Project, path: "agents/sample.md".into(), plugin: None })
}

fn definition(frontmatter: &str) -> Definition {
    let reading = read(&format!("---\n{frontmatter}\n---\nThe prompt.\n"));
    reading.definition.unwrap_or_else(|| panic!("{frontmatter} gave {:?}", reading.problems))
}

fn prompt_of<'a>(catalog: &'a Catalog, name: &str) -> Option<&'a str> {
    catalog.find(name).map(|definition| definition.prompt.as_str())
}

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}
