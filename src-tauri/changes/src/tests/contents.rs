//! What a copy holds, as an overlay and as a plain folder.

use super::*;
use std::sync::Arc;

fn notes(copy: &Worktree) -> String {
    Vec::from_iter(copy.notes()).join("\n")
}

/// Whether any file in the data folder holds these bytes.
fn is_stored(project: &Project, text: &str) -> bool {
    !project.sh(&format!("grep -rlF --devices=skip {text} ../data || true")).is_empty()
}

#[test]
fn a_copy_lies_at_the_projects_path_and_the_checkout_can_still_be_read() {
    Project::both_ways("", |project| {
        let copy = project.task("coder", "echo copy > a.txt");
        let (root, checkout) = (project.folder.root.display(), copy.checkout().display());
        let script = format!("cat {root}/a.txt; head -1 {checkout}/a.txt; touch {checkout}/x 2>/dev/null || echo no");
        assert_eq!(project.inside(&copy, &script), "copy\nline 1\nno");
    });
}

#[test]
fn generated_files_come_along_with_their_times_and_secrets_only_when_named() {
    let ignored = "printf '_version.py\\n.env*\\n*.pem\\nsecrets\\ndist\\nnode_modules\\n' > .gitignore";
    let script = format!(
        "{ignored}; echo secrets/dev > .worktreeinclude; touch package.json; echo 1 > test.pem; git add -f test.pem"
    );
    Project::both_ways(&script, |project| {
        project.sh("mkdir -p secrets dist/credentials node_modules/certs; echo tangerine > .env
                    touch _version.py secrets/dev secrets/live dist/credentials/x.js dist/.env node_modules/certs/ca.pem
                    touch -d 2001-02-03 _version.py a.txt dist");
        let copy = project.copy("coder");
        assert_eq!(
            project.inside(&copy, "git status --short; find . -name .git -prune -o -type f -printf '%P\\n' | sort"),
            ".gitignore\n.worktreeinclude\n_version.py\na.txt\ndist/credentials/x.js\nnode_modules/certs/ca.pem\n\
             package.json\nsecrets/dev\ntest.pem"
        );
        let times = "stat -c %y _version.py a.txt dist .git/HEAD";
        assert_eq!(project.inside(&copy, times), project.sh(times));
        assert!(notes(&copy).contains("may hold secrets: .env, dist/.env, secrets/live."), "{}", notes(&copy));
        assert!(!is_stored(&project, "tangerine"));
    });
}

#[test]
fn ignored_data_that_is_too_large_is_left_out_and_named() {
    Project::both_ways("printf 'data\\n*.log\\n' > .gitignore", |project| {
        project.sh("mkdir data; truncate -s 3G data/set; echo 1 > build.log");
        let copy = project.copy("coder");
        assert_eq!(project.inside(&copy, "ls"), "a.txt\nbuild.log");
        assert!(notes(&copy).contains("too large: data."));
    });
}

#[test]
fn writing_to_a_dependency_leaves_the_users_alone_and_links_stay_inside_the_copy() {
    Project::both_ways("echo node_modules > .gitignore; mkdir lib; echo main > lib/x", |project| {
        project.sh("mkdir -p node_modules/pad; echo 1 > node_modules/pad/index.js; ln -s ../lib node_modules/lib");
        let copy = project.task("coder", "echo copy > lib/x; echo 2 >> node_modules/pad/index.js");
        assert_eq!(project.inside(&copy, "cat node_modules/lib/x node_modules/pad/index.js"), "copy\n1\n2");
        assert_eq!(project.read("node_modules/pad/index.js"), "1\n");
        assert_eq!(names(&project.review("coder").files), ["lib/x"]);
    });
}

#[test]
fn an_edit_of_an_ignored_file_is_offered_as_a_change_to_it() {
    Project::both_ways("echo local.txt > .gitignore", |project| {
        project.write("local.txt", numbered(&[]));
        project.edit_in(&project.copy("coder").folder, "coder", "local.txt", numbered(&[(2, "coder")]));
        project.write("local.txt", numbered(&[(20, "user")]));
        project.accept("coder", None);
        assert_eq!(project.read("local.txt"), numbered(&[(2, "coder"), (20, "user")]));
    });
}

#[test]
fn what_counted_at_the_start_is_offered_whatever_the_ignore_rules_say() {
    let script = "echo dist > .gitignore; mkdir -p dist src/deep; echo 1 > dist/kept; git add -f dist/kept
                  echo 2 > src/x; echo 3 > src/deep/y; echo 4 > file";
    Project::both_ways(script, |project| {
        project.sh("touch dist/old");
        let work = "echo src >> .gitignore; rm -r src dist file; mkdir src dist file; echo 5 > file/z; touch dist/new";
        project.task("coder", work);
        assert_eq!(
            names(&project.review("coder").files),
            [".gitignore", "dist/kept", "file", "file/z", "src/deep/y", "src/x"]
        );
        project.task("coder", "rm -r file; git checkout -q .");
        assert_eq!(project.stage("coder"), Stage::Unchanged);
    });
}

#[test]
fn git_never_sees_a_denied_file_as_changed_or_gone() {
    Project::both_ways("mkdir private; echo tangerine > private/key", |project| {
        let hidden = vec![project.folder.root.join("private")];
        let copy = Worktree::open(&project.store, &WorktreeRequest { hidden, ..project.request("coder") }).unwrap();
        let work =
            "echo 1 > new; git add -A; git commit -qam work; git stash -q; git reset -q --hard; git checkout -q .";
        project.command_in(&copy.folder, "coder", work);
        assert_eq!(project.inside(&copy, "ls; git status --short; git show --format= --name-only"), "a.txt\nnew\nnew");
        assert_eq!(names(&project.review("coder").files), ["new"]);
        assert!(!is_stored(&project, "tangerine"));
    });
}

#[test]
fn a_denied_file_is_stored_only_when_an_agent_edits_it() {
    let project = Project::new("echo tangerine > key");
    project.store.withhold(&project.folder, Arc::new(|path| path.ends_with("key")));
    assert_eq!(project.command("lead", "echo 1 > new"), ["new"]);
    assert!(!is_stored(&project, "tangerine"));

    project.edit("coder", "key", "other");
    project.undo(&runs("coder"));
    assert_eq!(project.read("key"), "tangerine\n");
}

#[test]
fn filters_hooks_and_remotes_work_as_in_the_checkout_without_credentials() {
    let script = r#"git config filter.crypt.clean 'tr a-z "n-za-m"'; git config filter.crypt.smudge 'tr n-za-m a-z'
                    echo 'vault filter=crypt' > .gitattributes; echo plain > vault
                    git remote add origin https://user:tangerine@example.com/x.git
                    git config http.extraHeader 'Authorization: tangerine'; git config github.token tangerine"#;
    Project::both_ways(script, |project| {
        project.sh("printf '#!/bin/sh\\necho hooked >> .git/hooked' > .git/hooks/pre-commit; chmod +x .git/hooks/*");
        let copy = project.task("coder", "rm vault; git checkout -- .; git commit -q --allow-empty -m mine");
        assert_eq!(
            project.inside(&copy, "cat vault .git/hooked; git show HEAD:vault; git remote get-url origin"),
            "plain\nhooked\ncynva\nhttps://example.com/x.git"
        );
        assert_eq!(project.stage("coder"), Stage::Unchanged);
        assert!(!is_stored(&project, "tangerine"));
    });
}

#[test]
fn no_program_that_a_repository_names_runs_while_a_copy_is_made_or_judged() {
    Project::both_ways("echo '* filter=spy' > .gitattributes; echo 1 > key", |project| {
        let spy = format!("touch {}/ran; cat", project.home.display());
        let keys = "filter.spy.clean filter.spy.smudge core.fsmonitor gpg.program core.pager core.alternateRefsCommand";
        let configure =
            format!("for key in {keys}; do git config $key '{spy}'; done; git config log.showSignature true");
        // With an index as old as its files, git would read them to be sure.
        project.sh(&format!("touch -r a.txt .git/index; {configure}"));
        let hidden = vec![project.folder.root.join("key")];
        let copy = Worktree::open(&project.store, &WorktreeRequest { hidden, ..project.request("coder") }).unwrap();
        project.command_in(&copy.folder, "coder", &format!("{configure}; echo 2 > a.txt"));
        crate::refresh_copy(&project.store, &"coder".into()).unwrap();
        project.accept("coder", None);
        assert!(project.clean_up("coder"));
        assert!(!project.home.join("ran").exists());
    });
}

#[test]
fn a_submodule_is_as_in_the_checkout_and_its_changes_are_accepted() {
    let script = "git init -qb main ../library; echo 1 > ../library/code; git -C ../library add -A
                  git -C ../library commit -qm library; git -c protocol.file.allow=always submodule -q add ../library lib";
    Project::both_ways(script, |project| {
        let (copy, look) =
            (project.copy("coder"), "git status --short; git submodule status; git -C lib log --oneline");
        assert_eq!(project.inside(&copy, look), project.sh(look));
        project.command_in(&copy.folder, "coder", "echo 2 > lib/code; git -C lib commit -qam mine");
        project.accept("coder", None);
        assert_eq!(project.sh("git -C lib status --short"), " M code");
    });
}

#[test]
fn a_linked_worktree_gets_a_repository_of_its_own() {
    Project::both_ways("", |mut project| {
        project.sh("git worktree add -q ../linked; touch .git/index.lock .git/worktrees/linked/index.lock");
        let root = project.home.join("linked");
        project.folder = Folder { project: root.clone(), root };
        let refs = project.sh("git for-each-ref");
        let copy = project.task("coder", "echo 1 > new; git add new; git commit -qm mine");
        assert_eq!(project.inside(&copy, "git status -sb; git log --format=%s"), "## linked\nmine\nstart");
        assert_eq!(project.sh("git for-each-ref"), refs);
    });
}

#[test]
fn a_pointer_to_a_repository_outside_the_project_is_not_followed() {
    Project::both_ways("", |project| {
        project.sh("git init -q ../other; mkdir inner; echo 'gitdir: ../../other/.git' > inner/.git");
        assert_eq!(project.inside(&project.copy("coder"), "ls -A inner"), "");
    });
}

#[test]
fn the_messages_of_the_agents_commits_are_kept() {
    Project::both_ways("", |project| {
        project.task(
            "coder",
            "echo 1 > new; git add new; git commit -qm One -m 'And why.'; git commit -q --allow-empty -m Two",
        );
        crate::refresh_copy(&project.store, &"coder".into()).unwrap();
        crate::discard(&project.store, &"coder".into()).unwrap();
        assert!(project.clean_up("coder"));
        crate::restore(&project.store, &"coder".into()).unwrap();
        project.task("coder", "git add new; git commit -qm Three");
        crate::refresh_copy(&project.store, &"coder".into()).unwrap();
        assert_eq!(project.review("coder").messages, "One\n\nAnd why.\n\nTwo\n\nThree");
    });
}

#[test]
fn without_a_sandbox_what_leads_into_the_checkout_is_mended_or_named() {
    let mut project = Project::new("printf '.venv\\nbuild\\n' > .gitignore; mkdir src; echo 'WHO = 1' > src/app.py");
    project.store = open_store(&project.home.join("Application Support/changes"), &project.home);
    project.sh(r#"python3 -m venv --without-pip .venv; echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/app.pth"
                  printf '#!%s\nimport app; print(app.WHO)\n' "$PWD/.venv/bin/python" > .venv/bin/app; chmod +x .venv/bin/app
                  mkdir build; echo "SOURCE=$PWD" > build/CMakeCache.txt; ln -s "$PWD/src" build/src; ln -s "$PWD" up"#);
    let copy =
        Worktree::open(&project.store, &WorktreeRequest { sandboxed: false, ..project.request("coder") }).unwrap();
    project.command_in(&copy.folder, "coder", "echo 'WHO = 22' > src/app.py");

    let run = ".venv/bin/app; cat build/src/app.py; . .venv/bin/activate; python -c 'import app; print(app.WHO)'";
    assert_eq!(project.inside(&copy, run), "22\nWHO = 22\n22");
    let review = project.review("coder");
    assert_eq!(names(&review.files), ["src/app.py"]);
    assert!(review.notes.concat().ends_with("does not use the copy: build/CMakeCache.txt, up."), "{:?}", review.notes);
}
