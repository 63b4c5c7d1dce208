use super::*;
use crate::{
    Error, Owner,
    database::{Db, file as database},
};
use banyan_workspace::attributes::Attributes;
use std::{fs::File, io::Write};

impl Project {
    fn stored_bytes(&self) -> u64 {
        self.store.database.maintain(database::EMPTY_LOG).unwrap();
        self.stores().size()
    }

    fn append(&self, run: &str, path: &str, bytes: &[u8]) {
        let file = self.folder.root.join(path);
        let step = crate::begin_edit(&self.store, &self.folder, &self.author(run), &file).unwrap();
        File::options().create(true).append(true).open(file).unwrap().write_all(bytes).unwrap();
        step.finish(&self.store, &self.folder).unwrap();
    }

    fn damage_blobs(&self) {
        let zero = "UPDATE blobs SET data = CAST(zeroblob(14) || substr(data, 15) AS BLOB) WHERE length(data) > 14";
        assert!(self.store.transaction(|db| db.count(zero, ())).unwrap() > 0);
    }

    fn adopt(&self, run: &str) {
        let owner = Owner { author: self.author(run), throwaway: false, awaits_review: true };
        crate::adopt_copies(&self.store, &session(), &self.folder, &[owner]);
    }
}

/// Bytes that do not compress.
fn noise(seed: u8, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&[seed]).finalize_xof().fill(&mut bytes);
    bytes
}

#[test]
fn appends_cost_about_the_bytes_that_changed() {
    let project = Project::plain("");
    project.write("large", noise(0, 20_000_000));
    project.append("coder", "large", b"next");
    let first = project.stored_bytes();
    (1..20).for_each(|_| project.append("coder", "large", b"next"));
    let appended = project.stored_bytes();
    (0..200).for_each(|round| project.append("coder", "log", &noise(round + 1, 20_000)));
    let logged = project.stored_bytes();
    assert!(first < 24_000_000 && appended - first < 2_500_000 && logged - appended < 10_000_000);

    project.undo(&runs("coder"));
    assert!(fs::read(project.folder.root.join("large")).unwrap() == noise(0, 20_000_000));
}

#[test]
fn damaged_bytes_are_taken_from_the_copy_again() {
    Project::both_ways("", |project| {
        project.task("coder", "seq 40000 > long; sed -i 's/line 2$/two/' a.txt");
        project.write("a.txt", numbered(&[]));
        project.damage_blobs();
        project.accept("coder", None);
        assert_eq!(project.sh("seq 40000 | cmp - long; sed -n 2p a.txt"), "two");
    });
}

#[test]
fn damaged_bytes_that_exist_nowhere_else_are_never_written() {
    let project = Project::plain("");
    project.write("photo", noise(1, 300));
    project.edit("coder", "photo", "replaced");
    project.damage_blobs();
    let before = project.state();
    let undone = crate::undo(&project.store, &project.folder, &project.author("user"), &runs("coder"), &[], |_| true);
    assert!(matches!(undone, Err(Error::BadContent)));
    assert_eq!(project.state(), before);
}

#[test]
fn owners_and_extended_attributes_survive_accept_and_undo() {
    let project = Project::new("echo 1 > deleted; echo 2 > renamed");
    let attributes = |name: &str| {
        let file = project.folder.root.join(name);
        let Attributes { owner, extended } = Attributes::of(&file, &file.metadata().unwrap());
        (owner, extended)
    };
    // Only root can give a file away.
    let given = Attributes { owner: Some((1234, 5678)), extended: vec![(b"user.label".into(), b"red".into())] };
    for name in ["a.txt", "deleted", "renamed"] {
        given.apply(&File::open(project.folder.root.join(name)).unwrap());
    }
    let expected = attributes("a.txt");
    assert!(expected.1.contains(&given.extended[0]));

    project.task("coder", "echo 3 >> a.txt; rm deleted; mv renamed moved");
    project.accept("coder", None);
    assert_eq!(["a.txt", "moved"].map(attributes), [(); 2].map(|()| expected.clone()));
    project.undo(&runs("coder"));
    assert_eq!(["a.txt", "deleted", "renamed"].map(attributes), [(); 3].map(|()| expected.clone()));
}

#[test]
fn the_cap_forgets_the_oldest_history_and_says_so_but_keeps_unreviewed_work() {
    let project = Project::new("");
    project.task("waiting", "head -c 1000000 /dev/urandom > new");
    (0..12).for_each(|round| drop(project.edit(&format!("run{round}"), "data", noise(round, 500_000))));
    project.stores().trim(5_000_000, &[]);
    assert!(project.stored_bytes() < 5_000_000);
    let gaps = |run| crate::preview_undo(&project.store, &project.folder, &session(), &runs(run)).unwrap().gaps;
    assert!(gaps("run0")[0].contains("pruned") && gaps("run11").is_empty());

    project.stores().trim(1, &[]);
    project.undo(&runs("run11"));
    assert!(fs::read(project.folder.root.join("data")).unwrap() == noise(10, 500_000));
    project.accept("waiting", None);
    assert_eq!(project.sh("wc -c < new"), "1000000");
}

#[test]
fn a_copy_is_offered_again_when_the_database_is_lost_or_damaged() {
    for harm in ["rm snapshots.db", "printf 'not a database at all' > snapshots.db"] {
        Project::both_ways("echo 1 > gone; echo 1 > users; echo 1 > both", |mut project| {
            project.task("coder", "rm gone; echo 2 > new; echo 2 >> a.txt; echo 2 > both");
            project.sh("echo 3 > users; echo 3 > both; echo 3 > later");
            project.store.database.maintain(database::EMPTY_LOG).unwrap();
            let home = project.store.database.home.clone();
            project.store = open_store(&project.home.join("other"), &project.home);
            project.sh_in(&home, harm);
            assert!(database::trouble(&home).is_some());

            project.store = open_store(home.ancestors().nth(2).unwrap(), &project.home);
            assert!(Worktree::open(&project.store, &project.request("coder")).is_err());
            project.adopt("coder");
            let review = project.review("coder");
            assert_eq!(names(&review.files), ["a.txt", "both", "gone", "new"]);
            assert_eq!(Vec::from_iter(review.conflicts.iter().map(|it| &it.path)), ["both"]);
            assert_eq!(project.inside(&project.copy("coder"), "cat new"), "2");
            assert_eq!(project.stores().troubles().len(), 1);
        });
    }
}

#[test]
fn a_newer_format_is_refused_and_left_untouched() {
    let mut project = Project::plain("");
    project.store.database.maintain("PRAGMA user_version = 3").unwrap();
    let (folder, file) = (project.store.data.path.clone(), project.store.database.home.join(database::FILE));
    project.store = open_store(&project.home.join("other"), &project.home);
    let before = fs::read(&file).unwrap();
    let refusal = projects::open_store(&folder, "projects/test".as_ref(), environment(&project.home)).err().unwrap();
    assert!(refusal.to_string().contains("newer Banyan"));
    assert!(fs::read(&file).unwrap() == before);
}

#[test]
fn a_project_that_is_stuck_stops_no_other() {
    let (stuck, other) = (Project::plain(""), Project::plain(""));
    stuck.edit("coder", "a.txt", "lost");
    let (store, root) = (&stuck.store, &stuck.folder.root);
    let changes = store.transaction(|db| records::changes(db, 1)).unwrap();
    Writer::lock(store)
        .unwrap()
        .announce(Kind::Accept, root, &stuck.author("coder"), &Writes { changes: changes.clone(), ..Writes::default() })
        .unwrap();
    stuck.damage_blobs();
    assert!(Writer::lock(store).is_err());
    assert!(stuck.stores().troubles()[0].contains("cannot be put back"));

    // The open transaction stands for a process that was suspended in it.
    let elsewhere = |_: &Db| {
        let (store, author) = (stuck.stores().open(&session(), &other.folder)?, other.author("coder"));
        let step = crate::begin_edit(&store, &other.folder, &author, &other.folder.root.join("new"))?;
        other.write("new", "1");
        step.finish(&store, &other.folder)?;
        crate::undo(&store, &other.folder, &author, &runs("coder"), &[], |_| false)
    };
    store.transaction(elsewhere).unwrap();
    assert_eq!(other.sh("ls"), "a.txt");

    stuck.write("a.txt", numbered(&[]));
    assert!(Writer::lock(store).is_ok());
}

#[test]
fn names_that_are_not_utf8_stay_apart() {
    let script = r"echo node_modules > .gitignore; d=$(printf 'd\351'); mkdir -p $d/node_modules; echo 1 > $d/node_modules/x
                   git init -q $d/inner; git -C $d/inner commit -qm inner --allow-empty";
    Project::both_ways(script, |project| {
        project.task(
            "coder",
            r"cat d*/node_modules/x; echo 1 > $(printf 'a\351'); echo 2 > $(printf 'a\352'); echo 3 > 'a\xE9'",
        );
        let files = project.review("coder").files;
        assert_eq!(names(&files), [r"a\x5CxE9", r"a\xE9", r"a\xEA"]);
        project.accept("coder", Some(&[pick(&files[2], None)]));
        assert_eq!(fs::read(project.folder.root.join(disk::path_of(b"a\xEA"))).unwrap(), b"2\n");
        assert_eq!(project.review("coder").files.len(), 2);
    });
}

#[test]
fn a_waiting_copy_moves_with_the_data_folder() {
    Project::both_ways("", |mut project| {
        project.task("coder", "echo 1 > first");
        project.store = open_store(&project.home.join("other"), &project.home);
        project.sh("mv ../data ../moved");
        project.store = open_store(&project.home.join("moved/changes"), &project.home);
        project.task("coder", "cat first > second");
        project.accept("coder", None);
        assert_eq!(project.sh("cat first second; test ! -e ../data"), "1\n1");
    });
}
