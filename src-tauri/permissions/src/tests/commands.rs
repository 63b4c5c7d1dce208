use super::*;
use crate::is_read_only_command;

const COMMIT: &str = "git commit -m \"$(cat <<'EOF'\nDon't drop `a` (or \"b\")\n\n# $(not run)\nEOF\n)\"";

#[test]
fn everyday_reading_passes_unasked_even_in_plan_mode() {
    let world = World::new();
    let commands = [
        "ls",
        "ls -la src 2>/dev/null || echo \"missing: $?\"",
        "cat README.md | head -n 5 | wc -l",
        "cd src && cat ../README.md",
        "grep -rn '/api/' src --include='*.rs' 2>&1",
        "grep -A 3 -e /etc README.md",
        "rg -n 'fn main\\(' -g '*.rs'",
        "rg --files | sort | uniq -c",
        "find . -name '*.rs' -not -path './target/*'",
        "wc -l src/*.rs",
        "grep -rn '<<<<<<<' src",
        "sed -n '1,20p' src/main.rs",
        "git status --short && git diff HEAD~1 -- src && git log --oneline -n5",
        "git --no-pager show HEAD@{1}:README.md",
        "git branch -a",
        "git show --stat && git -C src log -3 && git stash show -p && git reflog -n 5",
        "git branch --contains HEAD --sort=-committerdate; git tag -l 'v*'; git config user.email",
        "python3 --version; python3.12 -V; node -v; cargo --version; go version; java -version 2>&1",
        "pip list | grep -i pytest",
        "find . -name '*.rs' -not -path './target/*' | xargs wc -l | sort -rn | head",
        "find src -type f -print0 2>/dev/null | xargs -0 grep -n text",
        "find src \\( -name '*.rs' -o -name '*.md' \\) -exec head -n 3 {} +",
        "git ls-files '*.rs' | grep -v test | head -20 | xargs -I{} wc -l {}",
        "awk -F: 'NR>1 {print $1}' README.md | column -t",
        "sed -n '/^fn main/,/^}/p' src/main.rs",
        "set -euo pipefail; ls",
        "diff <(sort README.md) README.md",
        "LC_ALL=C timeout 5 sort -k2 README.md",
        "bash -c 'ls src'",
        "echo \"in $(pwd), ${HOME:-none}\"",
        "if [ -f README.md ]; then cat < README.md; fi",
        "for name in a b; do echo $name; done",
        "jq -r '.name' package.json # the name",
        "cat <<'END'\n$(touch x)\nEND",
    ];
    for mode in Mode::ALL {
        world.run(true).in_mode(mode).expect("Bash", Allow, &commands);
    }
    assert!(commands.into_iter().all(is_read_only_command));
}

#[test]
fn a_change_is_found_wherever_it_stands() {
    let commands = [
        "touch x",
        "ls; touch x",
        "ls & touch x",
        "ls\ntouch x",
        "ls |& tee x",
        "ls > x",
        "ls >& x",
        "ls &>> x",
        "{ ls; } > x",
        "cat <> x",
        "echo $(touch x)",
        "echo \"`touch x`\"",
        "echo ${name:-$(touch x)}",
        "echo $((1 + $(touch x)))",
        "echo \"$(echo # )\ntouch x)\"",
        "echo \"$(case a in a) touch x;; esac)\"",
        "echo \"$\\\n(touch x)\"",
        "echo $${a#\ntouch x\n}",
        "cat <(touch x)",
        "cat <<END\n$(touch x)\nEND",
        "cat <<< $(touch x)",
        "name=$(touch x)",
        "for name in $(touch x); do ls; done",
        "[[ -n $(touch x) ]]",
        "ls() { touch x; }; ls",
        "bash -c 'ls; touch x'",
        "sh -c ls",
        "eval ls",
        "./ls",
        "$program",
        "PATH=. ls",
        "PATH=.; ls",
        "PATH=. bash -c ls",
        "env ls",
        "echo x | xargs touch",
        "sort -o x README.md",
        "sort -uox README.md",
        "sort --out=x README.md",
        "sort {-o,x} README.md",
        "sort $options README.md",
        "sort *",
        "uniq README.md x",
        "tree -o x",
        "sed -i s/a/b/ README.md",
        "sed 's/a/b/w x' README.md",
        "sed -n 'w x' README.md",
        "rg --pre ./run text",
        "find . -exec touch x ';'",
        "find . -delete",
        "printf -v name text",
        "git -c core.pager=x log",
        "git diff --output=x",
        "git grep -nOless text",
        "git branch new",
        "git stash",
        "git branch --sort=x new",
        "git tag -l --delete v1",
        "git config user.name Someone",
        "git symbolic-ref HEAD refs/heads/other",
        "git reflog expire",
        "git -C src commit",
        "python3 -V tool.py",
        "./python3 --version",
        "pip install x",
        "find . | xargs rm",
        "find . | xargs uniq",
        "find . -exec cat {} ';' -exec rm {} +",
        "find . -exec cat ';' -delete -exec cat {} +",
        "awk 'BEGIN { system(\"touch x\") }'",
        "awk '{ print > \"x\" }' README.md",
        "awk -f script README.md",
        "sed -n '/a/w x' README.md",
        "sed -n '/[/]/w /p' README.md",
        "date -s tomorrow",
        "echo 'open",
        "ls\r",
        "ls 99999999999999999999> x",
    ];
    let run = World::new().run(true);
    run.expect("Bash", Ask, &commands);
    run.in_mode(Mode::Plan).expect("Bash", Deny, &commands);
    run.in_mode(Mode::DontAsk).expect("Bash", Deny, &commands);
    run.in_mode(Mode::BypassPermissions).expect("Bash", Allow, &commands);
    assert!(!commands.into_iter().any(is_read_only_command));
}

#[test]
fn reading_beyond_the_workspace_is_asked() {
    let world = World::new();
    world.link("src/away", "../../outside");
    world.run(true).expect(
        "Bash",
        Ask,
        &[
            "cat ../outside/notes",
            "cat ~/diary",
            "cat $HOME/diary",
            "cat src/away/notes",
            "cat src/*/notes",
            "cat src/away/../home/diary",
            "cat {README.md,../outside/notes}",
            "cat < ../outside/notes",
            "cd .. && ls",
            "cd; ls",
            "cd missing; cat ../README.md",
            "true || cd src && cat ../README.md",
            "(cd src); cat ../README.md",
            "grep -e text ../outside/notes",
            "grep -f ../outside/notes README.md",
            "grep -R text src",
            "rg text ..",
            "find -L . -name notes",
            "diff src secrets",
            "git diff ../outside/notes README.md",
            "ls | xargs cat",
            "find . | xargs cat",
            "find secrets -printf '../%p ' | xargs wc",
            "find secrets | xargs -0 cat",
            "find .. -name notes | xargs wc -l",
            "find secrets | xargs cat <<< ../outside/notes",
            "find secrets | xargs -I{} cat {}/../../../outside/notes",
            "find secrets | sed s/secrets/../ | xargs cat",
            "git -C ../outside status",
        ],
    );
}

#[test]
fn a_file_denied_to_read_stays_unread_through_the_shell() {
    let world = World::new();
    world.link("alias", ".env");
    let run =
        world.with(json!({ "deny": ["Read(.env)", "Read(./secrets/**)"], "allow": ["Bash(cat *)", "Bash(node *)"] }));
    for run in [run.in_mode(Mode::Default), run.in_mode(Mode::BypassPermissions)] {
        let direct =
            ["cat .env", "cat .e''nv", "cat .en?", "cat alias", "cd secrets && cat key", "wc < .env", "cp .env x"];
        run.expect("Bash", Deny, &direct);
        run.expect("Bash", Deny, &["head */key", "git show HEAD:.env", "echo A=1 >> .env"]);
        run.expect("Bash", Forced, &["node --env-file=.env app.js", "node secrets/key"]);
        run.expect("Bash", Allow, &["grep .env README.md", "grep -r text src", "echo .env", "git status", "ls"]);
    }
    run.expect("Bash", Ask, &["grep -r text .", "rg text", "rg --max-count 1 text", "git diff"]);
}

#[test]
fn files_that_find_hands_to_a_reader_are_looked_at_first() {
    let world = World::new();
    world.link("python", "../outside/notes");
    world.write("odd/a ../outside/notes", "");
    world.write("worse/a --files0-from=.env", "");
    let run = world.with(json!({ "deny": ["Read(.env)"], "allow": ["Bash(find *)"] }));
    let passing = ["find . -name '*.rs' | xargs cat", "find odd | xargs wc -l", "find odd -print0 | xargs -0 cat"];
    run.expect("Bash", Allow, &passing);
    run.expect(
        "Bash",
        Ask,
        &[
            "find . -name 'py*' | xargs cat",
            "find . -name '.e*' -exec cat {} +",
            "find . ! -name '*.rs' | xargs cat",
            "find . -name '*.rs' -o -type f | xargs cat",
            "find . -name none | xargs rg text",
            "find odd | xargs cat",
            "find worse | xargs wc -l",
        ],
    );
    run.in_mode(Mode::AcceptEdits).expect("Bash", Ask, &["touch 'src/a --files0-from=.env'; find src | xargs wc"]);
}

#[test]
fn a_version_is_asked_about_where_the_project_chooses_the_program() {
    let world = World::new();
    world.write("rust-toolchain.toml", "[toolchain]\nchannel = 'stable'");
    world.run(false).expect("Bash", Allow, &["cargo -V", "yarn -v"]);
    world.write("rust-toolchain.toml", "[toolchain]\npath = '/proc/self/cwd/tools'");
    world.write(".yarnrc.yml", "yarnPath: ./own.cjs");
    world.run(false).expect("Bash", Ask, &["cargo -V", "cd src && rustc --version", "yarn -v"]);
}

#[test]
fn git_waits_for_the_programs_that_it_runs_and_a_nested_repository_is_never_trusted() {
    let world = World::new();
    world.write("vendor/lib/.git/config", "");
    let reading = ["git status", "git diff", "git log"];
    world.run(false).expect("Bash", Allow, &reading);
    let run = Run { policy: world.load_asking(GrantKind::Git, "core.fsmonitor=./watch").policy, ..world.run(false) };
    run.expect("Bash", Ask, &reading);
    run.expect("Bash", Allow, &["git branch --show-current", "ls"]);
    world.run(true).expect("Bash", Allow, &["cd src && git status"]);
    world.run(true).expect("Bash", Ask, &["cd vendor/lib && git status"]);
}

#[test]
fn allow_rules_must_cover_every_part() {
    let allow = ["Bash(cargo test:*)", "Bash(make)", "Bash(go*)", "Bash(git *)", "Bash(find *)", "Bash(a && b)"];
    let run = World::new().with(json!({ "allow": allow }));
    let covered =
        ["cargo test", "cargo  'test' -p x 2>&1 | tail", "RUST_LOG=1 nice -n 5 make", "gofmt", "a && b", COMMIT];
    run.expect("Bash", Allow, &covered);
    run.expect(
        "Bash",
        Ask,
        &[
            "cargo testing",
            "make install",
            "cargo test && touch x",
            "cargo test $(touch x)",
            "cargo test > log",
            "RUSTC_WRAPPER=x cargo test",
            "go=1 touch x",
            "'cargo test'",
            "find . -exec touch x ';'",
            "git diff --output=x",
            "git commit -m \"$(cat <<'EOF'\nEOF\ntouch x\nEOF\n)\"",
            "a",
        ],
    );
    run.in_mode(Mode::Plan).expect("Bash", Deny, &["make"]);
}

#[test]
fn deny_rules_catch_what_they_can_see_in_every_mode() {
    let run = World::new()
        .with(json!({ "allow": ["Bash"], "deny": ["Bash(rm *)", "Bash(git push:*)"], "ask": ["Bash(make *)"] }));
    let denied = [
        "rm x",
        "ls && \\rm x",
        "/bin/rm x",
        "A=1 'rm' x",
        "sudo -u root rm x",
        "timeout 5 env A=1 rm x",
        "echo $(rm x)",
        "echo ${a:-$(rm x)}",
        "sh -c 'ls; rm x'",
        "eval \"rm x\"",
        "ls | xargs -n1 rm",
        "ls | xargs rm",
        "find . -exec rm {} +",
        "clean() { rm x; }",
        "rm x; echo 'open",
        "git -C src push origin",
    ];
    for mode in Mode::ALL {
        run.in_mode(mode).expect("Bash", Deny, &denied);
    }
    for run in [run.in_mode(Mode::BypassPermissions), Run { sandboxing: crate::Sandboxing::Sealed, ..run.clone() }, run]
    {
        run.expect("Bash", Allow, &["echo rm x", "rmdir x", "git commit -m 'rm x'", COMMIT, "echo $((1 + 2))"]);
        run.expect("Bash", Forced, &["ls; make all", "$program x", "bash -c \"$text\"", "echo 'open"]);
    }
}

#[test]
fn wrappers_do_not_hide_a_denied_command_from_within_each_other() {
    let run = World::new().with(json!({ "deny": ["Bash(git push *)"] })).in_mode(Mode::BypassPermissions);
    let denied = [
        "sh -c '/usr/bin/git push'",
        "sudo sh -ce 'timeout 5 git -C . push'",
        "eval 'nice -n 5 git push'",
        "trap 'sudo -u root git push' EXIT",
        "watch -n 9 'git -C . push'",
        "find . -exec sudo -u root git push \\;",
        &format!("env {} git push", "A=1 ".repeat(30)),
    ];
    run.expect("Bash", Deny, &denied);
    run.expect("Bash", Forced, &["sudo sh -c \"$text\"", "sh -c '$program'", "timeout 5 $program"]);
    run.expect("Bash", Allow, &["sudo git commit -m \"don't\"", "sh -c 'echo \"$1\"' - a", "command -v $program"]);
}

#[test]
fn a_program_that_a_wrapper_computes_is_asked_about() {
    let run = World::new().with(json!({ "deny": ["Bash(git push *)"] })).in_mode(Mode::BypassPermissions);
    for wrapper in
        ["nice -n 5", "env -i", "timeout -k 1 --foreground 5", "sudo -u root env A=1", "flock lock", "find . -exec"]
    {
        run.expect("Bash", Forced, &[&format!("X=git; {wrapper} $X push")]);
    }
    run.expect("Bash", Allow, &["sudo -u root rm $file", "env PATH=$PATH:bin make $goal", "xargs -0 grep -l $word"]);
}

#[test]
fn what_would_hang_the_parser_or_overflow_its_stack_is_asked() {
    let run = World::new().with(json!({ "deny": ["Bash(rm *)"] })).in_mode(Mode::BypassPermissions);
    let subscripts = "a[".repeat(100);
    let subshells = "( ".repeat(15) + &"a ".repeat(40_000);
    let conditions = format!("[[ a{} ]]", "&&a".repeat(30_000));
    run.expect("Bash", Forced, &[&subscripts, &subshells, &conditions, "a$(b <<-E$( >( 2>>  c  "]);
    run.expect("Bash", Allow, &["python3 - <<E | cat\nd[\"a\"]=1\nE", "ls file[12].txt", "jq '.a[\"b\"]' x"]);
}

#[test]
fn accept_edits_passes_simple_file_commands_inside_the_project() {
    let world = World::new();
    let run = world.with(json!({ "deny": ["Edit(secrets/key)"] })).in_mode(Mode::AcceptEdits);
    run.expect(
        "Bash",
        Allow,
        &["mkdir -p a/b && touch a/b/c", "echo x > x", "cp README.md src", "mv README.md x", "rm -r src"],
    );
    run.expect(
        "Bash",
        Ask,
        &["touch ../x", "rm -rf .", "rm -r secrets", "cp ../outside/notes .", "mv src x", "rm $x", "make"],
    );
    run.expect("Bash", Forced, &["rm -rf .git", "echo > .claude/settings.json", "cp src/.mcp.json ."]);
    run.expect("Bash", Deny, &["rm secrets/*", "cp src/key secrets"]);
}

#[test]
fn a_sealed_command_passes_unless_it_is_planning() {
    let run = Run { sandboxing: crate::Sandboxing::Sealed, ..World::new().run(false) };
    run.expect("Bash", Allow, &["cargo test > log", "git status", "$program"]);
    run.in_mode(Mode::DontAsk).expect("Bash", Allow, &["cargo test"]);
    run.in_mode(Mode::Plan).expect("Bash", Deny, &["cargo test"]);
    run.expect("Write", Ask, &["x"]);
}

#[test]
fn questions_offer_narrow_rules() {
    let run = World::new().run(true);
    let cases: [(&str, &[&str]); 19] = [
        (".venv/bin/pytest -q tests/a.py", &["Bash(.venv/bin/pytest *)"]),
        (".venv/bin/python -m pytest tests/a.py", &["Bash(.venv/bin/python -m pytest *)"]),
        ("uv run python -m unittest a", &["Bash(uv run python -m unittest *)"]),
        ("uv run python tool.py", &["Bash(uv run python tool.py)"]),
        ("pnpm --filter web test a", &["Bash(pnpm --filter web test *)"]),
        ("./gradlew test --tests A", &["Bash(./gradlew test *)"]),
        ("git -C src push origin", &["Bash(git -C src push origin)"]),
        ("/bin/rm ../outside/notes", &["Bash(/bin/rm ../outside/notes)"]),
        ("cargo test -p x | tail", &["Bash(cargo test *)"]),
        ("npm run build && npm run build -- --watch", &["Bash(npm run build *)"]),
        ("cargo build > log", &["Bash(cargo build *)", "Edit(./log)"]),
        (COMMIT, &["Bash(git commit *)"]),
        ("git push origin main", &["Bash(git push origin main)"]),
        ("python3 tool.py", &["Bash(python3 tool.py)"]),
        ("A=1 cargo test", &["Bash(A=1 cargo test)"]),
        ("rm *.log", &[]),
        ("./run a\\  && ls", &[]),
        ("cargo test; $program", &[]),
        ("touch .git/x", &[]),
    ];
    for (command, rules) in cases {
        assert_eq!(run.suggestions("Bash", command), rules, "{command}");
    }
    let policy = run.policy.allowing(&run.suggestions("Bash", ".venv/bin/pytest -q tests/a.py")).unwrap();
    Run { policy, ..run }.expect("Bash", Allow, &[".venv/bin/pytest tests/b.py -x"]);
}

#[test]
fn commands_past_the_limits_are_asked_without_exhausting_the_parser() {
    let openers =
        ["(", "( ", "{ ", "$(", "\"$(", "${a:-", "${a[", "$((", "$(@(", "if ", "! ", "[[ ( ", "case a in a) ", "`"];
    let run = World::new().run(true);
    for opener in openers {
        for count in [4, 8, 16, 64, 20_000] {
            let nested = opener.repeat(count);
            let closed = format!("{nested}touch x{}", ")".repeat(count));
            run.expect("Bash", Ask, &[&closed, &format!("{nested}touch x"), &format!("touch x \"{closed}\"")]);
        }
    }
    run.expect("Bash", Ask, &["cat <<'';ls #", "echo ${a#$(cat <<  ", "cat <<- \"\";ls #"]);
    run.expect("Bash", Ask, &[&"ls;".repeat(300), &format!("echo {}", "a".repeat(200_000))]);
}
