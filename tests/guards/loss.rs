//! The `shell` guard asks when work would be lost, and only then.

use hookwall_host::{Decision, Host};
use hookwall_tests::{Scratch, assert_contains};
use serde_json::{Value, json};

use crate::{WORK, assert_all, builder, decide, event_in, repository, shell_in};

const IGNORED: &str = "*.db\nbuild/\nuploads/\napp\n*.o\n";

fn project() -> Scratch {
    let committed = [
        (".gitignore", IGNORED),
        ("src/a.py", "a"),
        ("lib/b.py", "b"),
        ("docs/c.md", WORK),
    ];
    let files = [
        ("lib/b.py", WORK),
        ("notes/plan.md", WORK),
        ("notes/.hidden.md", WORK),
        ("shop.db", "rows"),
        ("uploads/1.pdf", "%PDF"),
        ("build/a.js", "built"),
        ("app", "ELF"),
        ("src/a.o", "ELF"),
        ("empty.txt", ""),
        ("docs/c.md.bak", WORK),
        ("~/Documents/tax.pdf", "%PDF"),
        ("~/.zshrc", WORK),
        ("~/.cache/pip/a", "a"),
    ];
    repository(&committed, &files)
}

#[test]
fn a_deletion_asks_only_for_what_git_cannot_bring_back() {
    let scratch = project();
    scratch.link("project/build/docs", scratch.path("home/Documents"));
    assert_all(
        |line| shell_in(&scratch, line),
        &[
            ("rm -rf src docs", "pass"),
            ("rm -rf lib", "ask"),
            ("rm notes/plan.md", "ask"),
            ("rm notes", "pass"),
            ("rm -f *.db", "ask"),
            ("rm -r uploads", "ask"),
            ("rm -rf build app src/*.o missing empty.txt", "pass"),
            ("find . -name '*.md' -delete", "ask"),
            ("find . -name '*.o' -delete", "pass"),
            ("find . -name '*.md' -not -path './notes/*' -delete", "pass"),
            ("find notes -mtime +7 -delete", "ask"),
            ("ls notes/* | xargs rm", "ask"),
            ("grep -rl meeting notes | xargs rm", "ask"),
            ("grep -rl meeting src | xargs rm", "pass"),
            ("grep -rl meeting . | xargs sed -i s/a/b/", "pass"),
            (
                "python3 -c 'import shutil; shutil.rmtree(\"notes\")'",
                "ask",
            ),
            ("rm ~/Documents/tax.pdf", "ask"),
            ("rm -r ~/.cache/pip ~/absent", "pass"),
            ("trash notes", "pass"),
            ("cd /tmp/try && rm -rf * .*", "pass"),
            ("rm -rf build/docs", "pass"),
            ("rm -rf build/docs/", "ask"),
            ("rm -rf \"$(realpath build/docs)\"", "ask"),
            ("rm build/docs/*", "ask"),
            ("find build -delete", "pass"),
            ("find -L build -delete", "ask"),
            ("d=notes; f() { local d=build; }; f; rm -r $d", "ask"),
            ("exec 3<<<'rm -r notes'; bash <&3", "ask"),
            ("sqlite3 shop.db 'DELETE FROM a WHERE id > 0'", "ask"),
            ("sqlite3 shop.db 'DELETE FROM a WHERE id > 10'", "pass"),
            ("sqlite3 shop.db 'DELETE FROM a WHERE paid > 0'", "pass"),
            ("curl -d 'q=DROP TABLE a' https://a.example", "ask"),
            (
                "curl -d 'text=Drop table support' https://a.example",
                "pass",
            ),
            ("rsync -a --delete src/ notes/", "ask"),
            ("rsync -a --delete --exclude '*.md' src/ notes/", "pass"),
            ("sqlite3 shop.db 'DROP TABLE a'", "ask"),
            ("sqlite3 new.db 'DROP TABLE IF EXISTS a'", "pass"),
            ("npx degit a/b notes --force", "ask"),
            ("npx degit a/b web --force", "pass"),
        ],
    );
    let reason = shell_in(&scratch, "rm -r lib notes uploads shop.db").verdict;
    assert_contains!(
        reason.reason().unwrap(),
        "(lib/b.py, notes/.hidden.md, notes/plan.md, and more)"
    );
}

#[test]
fn a_name_that_output_shares_does_not_excuse_work() {
    let tracked = ["k8s/pods/web.yaml", "src/_cache.py", "src/main.d"];
    let others = ["~/models/chair.obj", "build_tools/sign.py", "main.obj"];
    let files = Vec::from_iter(tracked.iter().chain(&others).map(|&it| (it, WORK)));
    let scratch = repository(&tracked.map(|it| (it, "a")), &files);
    for (path, _) in files {
        let expected = if path == "main.obj" { "pass" } else { "ask" };
        assert_all(
            |path| shell_in(&scratch, &format!("rm {path}")),
            &[(path, expected)],
        );
    }
}

#[test]
fn volumes_for_tests_may_go_unless_the_project_shares_them() {
    let files = [
        ("compose.yaml", "volumes:\n  data:\n"),
        ("compose.test.yaml", "volumes:\n  test-data:\n"),
        ("compose.ci.yaml", "volumes:\n  data:\n"),
    ];
    let scratch = repository(&files, &[]);
    assert_all(
        |options| shell_in(&scratch, &format!("docker compose {options} down -v")),
        &[
            ("", "ask"),
            ("-f compose.test.yaml", "pass"),
            ("-f compose.ci.yaml", "ask"),
            ("-p e2e", "pass"),
        ],
    );
}

#[test]
fn an_overwrite_asks_only_if_it_replaces_uncommitted_text() {
    let scratch = project();
    scratch.link("project/shim", scratch.path("home/.zshrc"));
    assert_all(
        |line| shell_in(&scratch, line),
        &[
            ("echo a > notes/plan.md", "ask"),
            ("echo a >> notes/plan.md", "pass"),
            ("echo a > docs/c.md", "pass"),
            ("date | tee lib/b.py", "ask"),
            ("echo a > ~/.zshrc", "ask"),
            ("echo a >! ~/.zshrc", "ask"),
            ("echo a >>! ~/.zshrc", "pass"),
            ("pandoc a.md -o ~/Documents/tax.pdf", "ask"),
            ("pandoc a.md -o ~/Documents/new.pdf", "pass"),
            ("sed -i s/a/b/ notes/plan.md", "pass"),
            ("cp src/a.py lib/b.py", "ask"),
            ("cp -n src/a.py lib/b.py", "pass"),
            ("cp src/a.py lib", "pass"),
            ("cp docs/c.md notes/plan.md", "pass"),
            ("mv src/a.py shop.db", "ask"),
            ("node -e \"fs.renameSync('src/a.py', 'shop.db')\"", "ask"),
            ("node -e \"fs.renameSync('src/a.py', 'new.py')\"", "pass"),
            ("echo a > shim", "ask"),
            ("rm shim && echo a > shim", "pass"),
            ("ln -sf src/a.py lib/b.py", "ask"),
            ("sort notes/plan.md > notes/plan.md", "ask"),
            ("sort notes/plan.md > new && mv new notes/plan.md", "pass"),
            ("[ -f shop.db ] || cp src/a.py shop.db", "pass"),
            (
                "if [ -f shop.db ]; then cp src/a.py shop.db; else ls; fi",
                "ask",
            ),
            (
                "python3 -c \"p='lib/b.py'; s=open(p).read(); open(p,'w').write(s.upper())\"",
                "pass",
            ),
            ("python3 -c \"open('lib/b.py','w').write('')\"", "ask"),
        ],
    );
    let write = |text: &str| {
        let input = json!({ "file_path": scratch.text("project/notes/plan.md"), "content": text });
        decide(&event_in(&scratch, "Write", input))
    };
    assert_all(
        write,
        &[
            ("# Another subject", "ask"),
            (&WORK.replace("meeting", "call"), "pass"),
        ],
    );
}

#[test]
fn what_the_line_has_saved_first_is_not_lost() {
    let scratch = project();
    assert_all(
        |line| shell_in(&scratch, line),
        &[
            ("cp -r notes kept && rm -r notes", "pass"),
            ("cp -r notes kept && rm -r notes kept", "ask"),
            (
                "cp -r notes kept; rm -r notes; cp -r kept notes; rm -r kept",
                "pass",
            ),
            ("for f in notes/*.md; do mv $f ${f%.md}.txt; done", "pass"),
            ("mv notes/plan.md a.md; mv lib/b.py a.md", "ask"),
            ("tar czf a.tgz notes && rm -r notes", "pass"),
            ("grep -r a notes > a.txt; rm -r notes", "ask"),
            ("mv notes docs/ || rm -r notes", "ask"),
            (
                "git ls-files | tar czf /tmp/a.tgz -T - && rm -r notes",
                "ask",
            ),
            ("git ls-files | zip /tmp/a.zip -@ && rm -r notes", "ask"),
            (
                "git worktree add ../w && mv notes ../w/ && git worktree remove -f ../w",
                "ask",
            ),
            (
                "python3 -c \"import os; os.rename('shop.db', 'a.db'); os.remove('a.db')\"",
                "ask",
            ),
            ("mv notes/* docs/ && rm -r notes", "ask"),
            ("mv notes/plan.md build/ && rm -r build", "ask"),
            ("cp -r notes absent/kept; rm -r notes", "ask"),
            ("mkdir new; cp -r notes new/kept; rm -r notes", "pass"),
            ("ln -s notes kept && rm -r notes", "ask"),
            ("rsync -a -f '- *.md' notes/ kept/ && rm -r notes", "ask"),
            ("mv notes old && rm -r old/*", "ask"),
            ("git stash; git reset --hard", "pass"),
            ("git stash --staged && git reset --hard", "ask"),
            ("git commit -am a && git reset --hard", "pass"),
            ("git commit -am a; git reset --hard", "ask"),
            ("git stash && git stash pop && git reset --hard", "ask"),
            ("git stash && git clean -fd", "ask"),
            ("git stash -u && git clean -fd", "pass"),
            ("git add -A && git commit -m a && rm -r notes lib", "pass"),
            ("git add -A && git commit -m a && rm shop.db", "ask"),
        ],
    );
}

#[test]
fn changes_in_a_submodule_go_only_with_the_commands_that_reach_into_it() {
    let scratch = repository(&[("a", "a")], &[]);
    scratch.script("git clone -q . ../origin; git -c protocol.file.allow=always submodule add -q \"$PWD/../origin\" inner; git commit -qm b");
    let judge = |line: &str| shell_in(&scratch, line);
    assert_all(judge, &[("git submodule update --init --force", "pass")]);
    scratch.write("project/inner/a", WORK);
    assert_all(
        judge,
        &[
            ("git submodule update --init --force", "ask"),
            ("git submodule update --init", "pass"),
            ("git rm -f inner", "ask"),
            ("git reset --hard --recurse-submodules", "ask"),
            ("git -C inner reset --hard", "ask"),
        ],
    );
}

#[test]
fn a_loop_may_rename_files_unless_it_gives_two_of_them_one_name() {
    let scratch = repository(&[], &[("Take 1.mp4", "one"), ("Take 2.mp4", "two")]);
    assert_all(
        |name| {
            shell_in(
                &scratch,
                &format!("for f in *.mp4; do mv \"$f\" \"{name}\"; done"),
            )
        },
        &[
            ("${f%% *}.mp4", "ask"),
            ("absent", "ask"),
            ("${f// /-}", "pass"),
        ],
    );
}

#[test]
fn gits_own_commands_are_judged_by_the_tree_and_the_history() {
    let scratch = project();
    assert_all(
        |line| shell_in(&scratch, line),
        &[
            ("git reset --hard", "ask"),
            ("git checkout lib/b.py", "ask"),
            ("git branch -D absent", "pass"),
            (
                "if [ -d a ]; then P=a/; else P=; fi; ${P}git reset --hard",
                "ask",
            ),
            (
                "R=$(git rev-parse --show-toplevel || pwd); rm -rf $R/build",
                "pass",
            ),
            ("R=$(echo build || echo notes); rm -rf $R", "ask"),
            ("git filter-branch --index-filter true HEAD~3..HEAD", "pass"),
            ("git filter-branch --index-filter true HEAD", "ask"),
            (
                "git worktree add /tmp/new; git worktree remove -f /tmp/new",
                "pass",
            ),
            ("git checkout -- src", "pass"),
            ("git restore '*.py'", "ask"),
            ("git restore '*.md'", "pass"),
            ("cd src && git checkout .", "pass"),
            ("git -C src checkout -f", "ask"),
            ("git checkout main", "pass"),
            ("git clean -fd", "ask"),
            ("git clean -fd src docs", "pass"),
            ("git clean -fd -e notes", "pass"),
            ("git rm .gitignore && git clean -fd -e notes", "ask"),
            ("git clean -fde '*.txt'", "ask"),
            ("git clean -fdX", "ask"),
            ("git rm -rf src", "pass"),
            ("git rm -rf lib", "ask"),
        ],
    );
    scratch.script("git add lib");
    assert_all(
        |line| shell_in(&scratch, line),
        &[
            ("git checkout lib", "pass"),
            ("git checkout HEAD -- lib", "ask"),
            ("git reset --hard", "ask"),
        ],
    );
    scratch.script(
        "git branch merged; git commit -qm Second; git switch -qc topic; git commit -q --allow-empty -m Third
         git update-ref refs/remotes/origin/topic topic; git commit -q --allow-empty -m Fourth
         git update-ref refs/remotes/origin/old merged; git clone -q . copy; git init -q own; git -C own commit -q --allow-empty -m A",
    );
    assert_all(
        |line| shell_in(&scratch, line),
        &[
            ("git reset --hard", "pass"),
            ("git reset --hard origin/topic", "ask"),
            ("git branch keep && git reset --hard HEAD~", "pass"),
            ("git fetch new && git reset --hard new/main", "ask"),
            (
                "git worktree add /tmp/new && cd /tmp/new && git stash clear",
                "ask",
            ),
            ("git branch -D merged", "pass"),
            ("git branch -D topic", "ask"),
            ("git checkout -B topic origin/topic", "ask"),
            ("git switch -C topic merged", "ask"),
            ("git branch -f topic merged", "ask"),
            ("git branch -M merged topic", "ask"),
            ("git update-ref refs/heads/topic merged", "ask"),
            ("git checkout -B topic", "pass"),
            ("git checkout -B absent merged", "pass"),
            ("git branch -f merged topic", "pass"),
            ("git branch -M main", "pass"),
            ("git branch -D unknown topic", "ask"),
            ("git branch -D @{-1}", "ask"),
            ("git branch -m topic new && git branch -D new", "ask"),
            ("git push origin --delete old", "pass"),
            ("git push origin :unknown", "ask"),
            ("rm -rf copy", "pass"),
            ("rm -rf own", "ask"),
            ("rm -rf own/.git", "ask"),
            ("aws s3 sync --delete --exclude lib absent s3://shop", "ask"),
            (
                "aws s3 sync --delete --exclude absent lib s3://shop",
                "pass",
            ),
        ],
    );
    scratch.script("rm -f .git/objects/$(git rev-parse topic~ | sed 's|..|&/|')");
    assert_all(
        |line| shell_in(&scratch, line),
        &[("git branch -f topic merged", "ask")],
    );
}

#[test]
fn an_agent_may_delete_the_migration_that_its_tool_has_just_written() {
    let scratch = project();
    let run = |line: &str| {
        let mut event = event_in(&scratch, "Bash", json!({ "command": line }));
        event.session_id = "migrating".into();
        decide(&event)
    };
    let write = |path: &str| _ = scratch.write(path, WORK);
    write("project/db/versions/first.py");
    scratch.script("git add db; git commit -qm First");
    write("project/db/versions/mine.py");

    assert!(run("uv run alembic revision -m new").verdict.allows());
    write("project/db/versions/new.py");
    assert!(run("uv run alembic revision -m next").verdict.allows());
    // A formatter touches the user's own file too.
    for file in ["next.py", "mine.py", "dev.db"] {
        write(&format!("project/db/versions/{file}"));
    }
    write("project/new.md");
    write("home/Documents/versions/thesis.md");
    assert_all(
        run,
        &[
            ("rm db/versions/new.py db/versions/next.py", "pass"),
            ("rm db/versions/mine.py", "ask"),
            ("rm db/versions/dev.db", "ask"),
            ("rm new.md", "ask"),
            ("rm ~/Documents/versions/thesis.md", "ask"),
        ],
    );
}

#[test]
fn a_file_that_cannot_be_read_is_not_sent_away_unchecked() {
    let scratch = project();
    let upload = || shell_in(&scratch, "rsync -a docs/ web:/srv/docs/");
    assert!(upload().verdict.allows());
    scratch.link("project/docs/loop", "loop");
    let decision = upload();
    let secrets = decision.plugins.iter().find(|it| it.name == "secrets");
    assert_contains!(format!("{secrets:?}"), "loop, which cannot be checked");
}

#[test]
fn an_agent_may_tidy_up_what_it_has_made_in_the_same_conversation() {
    let scratch = project();
    let call = |conversation: &str, tool: &str, input: Value| {
        let mut event = event_in(&scratch, tool, input);
        event.session_id = conversation.into();
        decide(&event)
    };
    let run = |line: &str| call("one", "Bash", json!({ "command": line }));
    let write = |path: &str| json!({ "file_path": scratch.text(&format!("project/{path}")), "content": "# New" });

    assert!(call("one", "Write", write("try/check.py")).verdict.allows());
    assert!(
        run("mkdir report && ./render; date > stamp.txt; mv notes/plan.md report/")
            .verdict
            .allows()
    );
    scratch.write("project/try/check.py", WORK);
    scratch.write("project/report/page.html", WORK);
    scratch.write("project/stamp.txt", WORK);
    assert_all(
        run,
        &[
            ("rm -r try stamp.txt report", "pass"),
            ("rm -r notes", "ask"),
        ],
    );
    assert_all(
        |line| call("two", "Bash", json!({ "command": line })),
        &[("rm -r try", "ask"), ("rm stamp.txt", "ask")],
    );

    for (line, file) in [
        ("go build -o server ./cmd", "server"),
        ("unzip a.zip -d unpacked", "unpacked/a.md"),
        ("uv init demo", "demo/main.py"),
        ("pytest --junitxml=result.xml", "result.xml"),
    ] {
        assert!(run(line).verdict.allows());
        scratch.write(&format!("project/{file}"), WORK);
        assert_all(run, &[(&format!("rm {file}"), "pass")]);
    }

    // What somebody else puts there, or what is moved there, is not the agent's.
    scratch.write("project/try/mine.md", WORK);
    scratch.script("mv notes/plan.md report/");
    assert_all(run, &[("rm -r try", "ask"), ("rm -r report", "ask")]);
    scratch.script(
        "mv report/plan.md notes/; mv shop.db report/; touch -t 202001010000 report/shop.db",
    );
    assert_all(run, &[("rm -r report", "ask")]);

    // An ask that the user refuses must not make the next try pass.
    assert_all(
        |path| call("one", "Write", write(path)),
        &[
            ("lib/b.py", "ask"),
            ("lib/b.py", "ask"),
            ("docs/c.md", "pass"),
        ],
    );
    scratch.write("project/docs/c.md", WORK.repeat(2));
    assert_all(
        |path| call("one", "Write", write(path)),
        &[("docs/c.md", "pass")],
    );
    assert_all(run, &[("git checkout docs/c.md", "ask")]);
}

#[test]
fn without_the_facts_nothing_is_assumed_to_be_safe() {
    let scratch = Scratch::plain();
    scratch.write("project/src/a.py", WORK);
    let lines = [
        ("git reset --hard", "ask"),
        ("rm -r src", "ask"),
        ("rm -r dist", "pass"),
    ];
    assert_all(|line| shell_in(&scratch, line), &lines);

    scratch.script("git init -q; git add .; git commit -qm First");
    let judge = |host: &Host, line: &str| -> Decision {
        host.decide(&event_in(&scratch, "Bash", json!({ "command": line })))
    };
    assert_all(
        |line| shell_in(&scratch, line),
        &lines.map(|(line, _)| (line, "pass")),
    );
    let remote = builder().remote("token").build().unwrap();
    assert_all(|line| judge(&remote, line), &lines);

    scratch.write("project/.git/index", "damaged");
    assert_all(|line| shell_in(&scratch, line), &lines);

    for number in 0..21_000 {
        scratch.write(&format!("home/many/{number}"), "");
    }
    let verdict = shell_in(&scratch, "rm -r ~/many").verdict;
    assert_contains!(verdict.reason().unwrap(), "not all of it could be checked");
}

#[test]
fn deletes_on_a_server_ask() {
    let scratch = project();
    let tool = |call: &str| {
        let (name, input) = call.split_once(' ').unwrap();
        let input = input.replace("{project}", &scratch.text("project"));
        decide(&event_in(
            &scratch,
            &format!("mcp__a__{name}"),
            serde_json::from_str(&input).unwrap(),
        ))
    };
    assert_all(
        tool,
        &[
            ("deleteBucket {}", "ask"),
            ("reset_branch {}", "ask"),
            ("list_deleted_items {}", "pass"),
            ("delete_comment_by_id {}", "pass"),
            ("delete_cache_cluster {}", "ask"),
            (r#"manage {"action": "delete"}"#, "ask"),
            (r#"run_sql {"sql": "TRUNCATE a"}"#, "ask"),
            (r#"search {"query": "drop table a"}"#, "pass"),
            (r#"delete_file {"path": "{project}/src/a.py"}"#, "pass"),
            (r#"delete_file {"path": "{project}/shop.db"}"#, "ask"),
        ],
    );
}
