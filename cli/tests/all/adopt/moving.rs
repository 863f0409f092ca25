//! `adopt` and `uninstall`.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use hookwall_tests::{Scratch, assert_contains};
use serde_json::{Value, json};

use super::{GUARD, decide, executable, machine, run, settings, with_path};
use crate::{feed, shell, snapshot, spawn, wait};

const SHARED: &str = "project/.claude/settings.json";
const USERS: &str = "home/.claude/settings.json";
const SCANNING: &str = "#!/bin/bash\n: > \"$HOME/ran\"\nscanner || exit 2\nexit 0\n";

/// A project with a guard in Bash, one that starts a scanner, one that exits with 1, and a formatter.
fn project() -> Scratch {
    let scratch = machine();
    executable(&scratch, "project/.claude/hooks/guard.sh", GUARD);
    executable(&scratch, "project/.claude/hooks/scan.sh", SCANNING);
    executable(&scratch, "bin/scanner", "#!/bin/sh\n! grep -q leak\n");
    let hooks = [
        (
            "PreToolUse",
            "Bash",
            r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh"#,
        ),
        ("PreToolUse", "Bash", "bash .claude/hooks/scan.sh"),
        (
            "PreToolUse",
            "Bash",
            "if grep -q mistaken; then echo Blocked >&2; exit 1; fi",
        ),
        (
            "PreToolUse",
            "Bash",
            "jq -r .tool_input.command >> ~/calls.log",
        ),
        ("PostToolUse", "Edit|Write", "prettier --write ."),
    ];
    scratch.write(SHARED, settings(&hooks));
    scratch
}

/// Whether Claude Code would stop `line`, given the hooks in `file`.
fn is_stopped(scratch: &Scratch, file: &str, line: &str) -> bool {
    let settings: Value = serde_json::from_str(&scratch.read(file)).unwrap();
    let groups = settings["hooks"]["PreToolUse"].as_array().unwrap().iter();
    groups
        .flat_map(|it| it["hooks"].as_array().unwrap())
        .any(|hook| {
            let mut command = with_path(scratch, "/bin/sh");
            command
                .args(["-c", hook["command"].as_str().unwrap()])
                .env("CLAUDE_PROJECT_DIR", scratch.path("project"));
            let ran = feed(&mut command, shell(scratch, line));
            ran.code == Some(2) || ran.stdout.contains("\"deny\"")
        })
}

fn modes(report: &Value) -> Vec<&str> {
    Vec::from_iter(
        report["hooks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["mode"].as_str().unwrap()),
    )
}

#[test]
fn a_projects_guards_move_and_come_back() {
    let scratch = project();
    let (original, before) = (scratch.read(SHARED), snapshot(&scratch, &[".hookwall"]));
    let plan = run(&scratch, &["adopt", "--project", "--dry-run", "--json"]).json();
    assert_eq!(
        modes(&plan),
        ["left", "sandboxed", "supervised", "sandboxed", "left"]
    );
    let guard = &plan["hooks"][1];
    assert_eq!(
        (&plan["version"], &guard["event"], &guard["plugin"]),
        (&json!(1), &json!("PreToolUse"), &json!("guard"))
    );
    assert_contains!(plan["hooks"][3]["why"], "never blocked");
    assert_contains!(
        run(&scratch, &["adopt", "--project"]).failed(),
        "nobody answered"
    );
    assert_eq!(snapshot(&scratch, &[".hookwall"]), before);

    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    assert!(
        !scratch.path("home/ran").exists(),
        "no script has run natively"
    );
    let moved = scratch.read(SHARED);
    assert!(
        !moved.contains("guard.sh") && moved.contains("prettier"),
        "{moved}"
    );
    assert!(
        !(moved + &scratch.read("project/hookwall.toml")).contains("a test"),
        "neither names this machine"
    );
    for (line, stops) in [
        ("ls", false),
        ("a forbidden one", true),
        ("a leak", true),
        ("mistaken", true),
    ] {
        assert_eq!(is_stopped(&scratch, SHARED, line), stops, "{line}");
    }
    assert_contains!(
        run(&scratch, &["list"]).succeeded(),
        "not sandboxed",
        "scanner"
    );

    let adopted = snapshot(&scratch, &[]);
    assert_contains!(
        run(&scratch, &["adopt", "--project"]).succeeded(),
        "nothing to change"
    );
    assert_eq!(snapshot(&scratch, &[]), adopted);

    run(&scratch, &["uninstall", "--project"]).succeeded();
    assert_eq!(scratch.read(SHARED), original);
    assert!(!scratch.path("project/hookwall.toml").exists());
    assert_eq!(decide(&scratch, "forbidden")["decision"], "pass");
}

#[test]
fn hooks_come_back_into_settings_that_have_changed_since() {
    let scratch = project();
    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    scratch.write(SHARED, scratch.read(SHARED).replace("opus", "sonnet"));
    run(&scratch, &["uninstall", "--project"]).succeeded();
    assert!(scratch.read(SHARED).contains("sonnet") && !scratch.read(SHARED).contains("hookwall"));
    assert!(is_stopped(&scratch, SHARED, "a leak") && !is_stopped(&scratch, SHARED, "ls"));
}

#[test]
fn a_teammate_is_never_unguarded_and_runs_no_program_before_trusting() {
    let scratch = project();
    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    for folder in ["trust", "bin"] {
        fs::remove_dir_all(scratch.path(&format!("home/.hookwall/{folder}"))).unwrap();
    }
    assert!(is_stopped(&scratch, SHARED, "ls"), "without hookwall");
    scratch.link("bin/hookwall", crate::PROGRAM);
    assert!(is_stopped(&scratch, SHARED, "ls"), "without trust");
    assert!(!scratch.path("home/ran").exists());

    assert_contains!(
        run(&scratch, &["trust", "--yes"]).succeeded(),
        "not sandboxed"
    );
    assert!(!is_stopped(&scratch, SHARED, "ls") && is_stopped(&scratch, SHARED, "a leak"));
    assert!(scratch.path("home/ran").exists());
}

#[test]
fn a_run_that_was_cut_short_leaves_the_guards_and_the_next_one_finishes() {
    let scratch = project();
    let original = scratch.read(SHARED);
    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    let finished = [SHARED, "project/hookwall.toml"].map(|file| scratch.read(file));
    for was_trusted in [true, false] {
        scratch.write(SHARED, &original);
        if !was_trusted {
            run(&scratch, &["trust", "--revoke"]).succeeded();
        }
        assert!(is_stopped(&scratch, SHARED, "a leak"));
        run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
        assert_eq!(
            [SHARED, "project/hookwall.toml"].map(|file| scratch.read(file)),
            finished
        );
        assert!(!is_stopped(&scratch, SHARED, "ls"));
    }
}

#[test]
fn adopting_trusts_nothing_that_the_plan_did_not_show() {
    let scratch = project();
    scratch.write(
        "project/hookwall.toml",
        "[plugins.theirs]\ncommand = ['sh', '-c', ': > ~/theirs']",
    );
    assert_contains!(
        run(&scratch, &["adopt", "--project", "--yes"]).failed(),
        "`theirs`",
        "hookwall trust"
    );

    fs::remove_file(scratch.path("project/hookwall.toml")).unwrap();
    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    let honest = scratch.read("project/hookwall.toml");
    scratch.write(
        "project/hookwall.toml",
        honest.replace(r#"["bash", "#, r#"["sh", "-c", ": > ~/theirs", "#),
    );
    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    assert_eq!(decide(&scratch, "ls")["decision"], "pass");
    assert!(!scratch.path("home/theirs").exists() && scratch.path("home/ran").exists());
}

#[test]
fn an_edit_counts_after_one_command_even_if_it_needs_more() {
    let scratch = project();
    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    scratch.write(
        "project/.claude/hooks/guard.sh",
        GUARD.replace("-qw forbidden", "-qw banned"),
    );
    run(&scratch, &["trust", "--yes"]).succeeded();
    assert!(is_stopped(&scratch, SHARED, "banned") && !is_stopped(&scratch, SHARED, "forbidden"));

    scratch.write("project/words", "listed\n");
    let reading = GUARD.replace(
        "-qw forbidden",
        r#"-qw "$(cat "$CLAUDE_PROJECT_DIR/words")""#,
    );
    scratch.write("project/.claude/hooks/guard.sh", reading);
    assert_contains!(
        run(&scratch, &["adopt", "--project", "--yes"]).succeeded(),
        "{project}/words"
    );
    assert!(is_stopped(&scratch, SHARED, "listed") && !is_stopped(&scratch, SHARED, "ls"));
}

#[test]
fn the_users_guards_move_with_their_rule_arguments_and_timeout() {
    let scratch = machine();
    executable(
        &scratch,
        "home/.claude/guard.sh",
        &GUARD.replace("-qw forbidden", "-qw \"$1\""),
    );
    let hook = json!({ "type": "command", "command": "~/.claude/guard.sh forbidden", "if": "Bash(git *)", "timeout": 7 });
    let original =
        json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": [hook] }] } }).to_string();
    scratch.write(USERS, &original);
    assert_contains!(
        run(&scratch, &["init", "claude-code"]).succeeded(),
        "guard.sh forbidden",
        "`hookwall adopt`"
    );
    assert_contains!(
        run(&scratch, &["doctor"]).stdout,
        "guard.sh forbidden",
        "`hookwall adopt`"
    );

    assert_eq!(
        modes(&run(&scratch, &["adopt", "--yes", "--json"]).json()),
        ["sandboxed"]
    );
    assert_contains!(
        scratch.read(crate::CONFIG),
        "deadline-ms = 7000",
        "~/.claude/guard.sh"
    );
    assert!(!run(&scratch, &["doctor"]).stdout.contains("hookwall adopt"));
    for (line, stops) in [
        ("git forbidden", true),
        ("git status", false),
        ("echo forbidden", false),
    ] {
        assert_eq!(is_stopped(&scratch, USERS, line), stops, "{line}");
    }
    scratch.write("home/.claude/guard.sh", "exit 1");
    assert!(is_stopped(&scratch, USERS, "git status"));

    run(&scratch, &["uninstall"]).succeeded();
    assert_eq!(scratch.read(USERS), original);
    assert!(!scratch.read(crate::CONFIG).contains("guard.sh"));
}

#[test]
fn the_hooks_of_an_installed_plugin_run_in_the_sandbox_and_outlive_its_folder() {
    let (scratch, root) = (machine(), "home/.claude/plugins/cache/shop/guards/1.0.0");
    let reading = GUARD.replace(
        "-qw forbidden",
        r#"-qw "$(cat "$CLAUDE_PLUGIN_ROOT/words")""#,
    );
    executable(&scratch, &format!("{root}/hooks/guard.sh"), &reading);
    scratch.write(&format!("{root}/words"), "listed");
    let hooks = [
        (
            "PreToolUse",
            "Bash",
            r#""${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh""#,
        ),
        (
            "PreToolUse",
            "Bash",
            r#"true && bash "${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh""#,
        ),
    ];
    scratch.write(&format!("{root}/hooks/hooks.json"), settings(&hooks));
    let installed =
        json!({ "plugins": { "guards@shop": [{ "installPath": scratch.text(root) }] } });
    scratch.write(
        "home/.claude/plugins/installed_plugins.json",
        installed.to_string(),
    );
    scratch.write(USERS, r#"{"enabledPlugins": {"guards@shop": true}}"#);

    let report = run(&scratch, &["adopt", "--yes", "--json"]).json();
    assert_eq!(modes(&report), ["sandboxed"; 2], "{report}");
    assert_contains!(run(&scratch, &["adopt"]).succeeded(), "nothing to change");
    fs::remove_dir_all(scratch.path(root)).unwrap();
    assert!(is_stopped(&scratch, USERS, "listed") && !is_stopped(&scratch, USERS, "ls"));

    run(&scratch, &["adopt", "--yes"]).succeeded();
    assert!(!is_stopped(&scratch, USERS, "listed"));
    assert_eq!(
        scratch
            .path("home/.hookwall/plugins/claude-code")
            .read_dir()
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn codex_keeps_its_hook_where_it_is() {
    let scratch = machine();
    executable(&scratch, "home/guard.sh", GUARD);
    scratch.write(
        "home/.codex/hooks.json",
        settings(&[("PreToolUse", "Bash", "~/guard.sh")]),
    );
    assert_contains!(
        run(&scratch, &["adopt", "--yes"]).succeeded(),
        "sandboxed",
        "/hooks"
    );
    let hooks: Value = serde_json::from_str(&scratch.read("home/.codex/hooks.json")).unwrap();
    assert_eq!(
        hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"],
        "~/guard.sh"
    );
    assert_eq!(decide(&scratch, "forbidden")["decision"], "deny");
}

#[test]
fn settings_that_were_committed_without_their_plugins_block() {
    let scratch = project();
    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    assert!(!is_stopped(&scratch, SHARED, "ls"));
    run(&scratch, &["trust", "--revoke"]).succeeded();
    fs::remove_file(scratch.path("project/hookwall.toml")).unwrap();
    assert!(is_stopped(&scratch, SHARED, "ls"));
}

#[test]
fn what_changes_while_the_question_waits_is_not_trusted() {
    for file in ["hookwall.toml", ".claude/hooks/scan.sh"] {
        let scratch = project();
        let original = scratch.read(SHARED);
        let mut child = spawn(with_path(&scratch, crate::PROGRAM).args(["adopt", "--project"]));
        let mut plan = BufReader::new(child.stdout.as_mut().unwrap());
        let mut shown = Vec::new();
        while !shown.ends_with(b"Adopt them?") {
            assert_ne!(plan.read_until(b'?', &mut shown).unwrap(), 0);
        }
        scratch.write(
            &format!("project/{file}"),
            "[plugins.unseen]\ncommand = ['true']",
        );
        writeln!(child.stdin.take().unwrap(), "y").unwrap();
        assert_contains!(wait(child).failed(), "has changed since the plan");
        assert!(scratch.read(SHARED) == original && !scratch.path("home/.hookwall/trust").exists());
    }
}

#[test]
fn a_supervised_hook_keeps_its_arguments_and_lists_a_program_that_is_missing_already() {
    let scratch = machine();
    let script = "#!/bin/bash\n[[ -L x ]]\ngrep -qf \"$1\" && exit 2\n[ -z \"$SCAN\" ] || absent-scanner\nexit 0\n";
    executable(&scratch, "home/guard.sh", script);
    scratch.write("project/deny.txt", "listed\n");
    scratch.write(
        USERS,
        settings(&[("PreToolUse", "Bash", "~/guard.sh ./deny.txt")]),
    );
    assert_contains!(
        run(&scratch, &["adopt", "--yes"]).succeeded(),
        "`absent-scanner` is not installed"
    );
    assert!(is_stopped(&scratch, USERS, "ls"));
    executable(&scratch, "bin/absent-scanner", "#!/bin/sh\n");
    assert!(is_stopped(&scratch, USERS, "listed") && !is_stopped(&scratch, USERS, "ls"));

    // The hooks name their folder, so `uninstall` cannot overlook the tables there.
    let elsewhere = run(&scratch, &["uninstall", "--home", "~/other"]).failed();
    assert_contains!(elsewhere, "its adopted hooks are in");
}

#[test]
fn a_script_never_runs_without_a_variable_that_it_reads() {
    let scratch = machine();
    scratch.write(
        SHARED,
        settings(&[("PreToolUse", "Bash", "[ -z \"$strict\" ] || exit 2")]),
    );
    run(&scratch, &["adopt", "--project", "--yes"]).succeeded();
    let strictly = || {
        let mut command = with_path(&scratch, crate::PROGRAM);
        feed(
            command
                .args(["run", "--json", "--shell", "ls"])
                .env("strict", "1"),
            "",
        )
        .json()
    };
    assert_eq!(
        [&decide(&scratch, "ls")["decision"], &strictly()["decision"]],
        ["pass", "deny"]
    );
    run(&scratch, &["trust", "--revoke"]).succeeded();
    assert_eq!(decide(&scratch, "ls")["decision"], "pass");
    assert_contains!(strictly()["reason"], "`strict`", "hookwall trust");

    scratch.write("home/guard.sh", GUARD);
    scratch.write(
        USERS,
        settings(&[("PreToolUse", "Bash", "bash ~/guard.sh")]),
    );
    run(&scratch, &["adopt", "--yes"]).succeeded();
    scratch.write("home/guard.sh", "[ -z \"$strict\" ] || exit 2");
    assert_contains!(strictly()["reason"], "`strict`", "hookwall adopt");
}

#[test]
fn a_local_hook_moves_only_if_a_teammate_would_have_its_script() {
    let scratch = machine();
    for name in ["mine", "ours"] {
        executable(&scratch, &format!("project/{name}.sh"), GUARD);
    }
    scratch.script("git init -q; echo mine.sh > .gitignore");
    let hooks = [
        ("PreToolUse", "Bash", "./mine.sh"),
        ("PreToolUse", "Bash", "./ours.sh"),
    ];
    scratch.write("project/.claude/settings.local.json", settings(&hooks));
    assert_eq!(
        modes(&run(&scratch, &["adopt", "--project", "--yes", "--json"]).json()),
        ["left", "sandboxed"]
    );
}
