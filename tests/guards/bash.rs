//! The Bash interpreter, beside the real bash, jq, grep, sed and git.
//!
//! The generated commands are only ever a script's input: nothing runs them.

use std::fs::File;
use std::time::Duration;

use hookwall_host::{Config, Decision, FailureKind, Host, Plugin, Source, Verdict};
use hookwall_tests::{Scratch, assert_contains, pre_tool_use, seeded};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::{event_in, repository};

const PIECES: &[&str] = &[
    "rm ",
    "-rf ",
    "-f",
    "git ",
    "push ",
    "commit ",
    "main",
    "Main ",
    "ls",
    "/",
    "a/.env ",
    ".env.local",
    " && ",
    ";",
    " | ",
    "\n",
    "\t",
    "'a b'",
    "\"c\"",
    "\\",
    "é",
    "日本",
    "*",
    "$x",
    "d ",
    "1",
    "RM ",
    " ",
];
const SCRIPT: &str = "project/.claude/guard.sh";

/// A host whose one plugin is the script `text`.
fn host(scratch: &Scratch, text: &str, grants: &[&str]) -> Host {
    let mut plugin = Plugin::new("guard", Source::File(scratch.write(SCRIPT, text)));
    plugin.extend(grants.iter().map(|grant| grant.parse().unwrap()));
    plugin.limits.deadline = Some(Duration::from_secs(600));
    let mut config = Config::default();
    (config.event_deadline, config.plugins) = (Duration::from_secs(600), vec![plugin]);
    let builder = Host::builder(config).home(concat!(env!("CARGO_TARGET_TMPDIR"), "/guards"));
    builder.build().unwrap()
}

fn judge(host: &Host, scratch: &Scratch, command: &str) -> Decision {
    host.decide(&event_in(scratch, "Bash", json!({ "command": command })))
}

/// Asserts that `body` prints and returns the same in the sandbox as natively, for each command.
#[track_caller]
fn assert_as_native(scratch: &Scratch, body: &str, commands: &[String]) {
    let text = format!(
        "IN=$(cat); C=$(printf %s \"$IN\" | jq -r .tool_input.command)\n\
         out=$(printf '%s\\n' \"$IN\" | {{\n{body}\n}})\n\
         jq -n --arg out \"$? $out.\" '{{hookSpecificOutput: {{additionalContext: ($out | tojson)}}}}'\n"
    );
    let host = host(
        scratch,
        &text,
        &["inform", "git", "read={project}/**", "stat=/**"],
    );
    for command in commands {
        let payload = pre_tool_use("Bash", json!({ "command": command }));
        let mut native = scratch.command("/bin/bash");
        let stdin = File::open(scratch.write("payload.json", payload.to_string())).unwrap();
        native.arg(scratch.path(SCRIPT)).stdin(stdin);
        let native = native
            .envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8")])
            .output()
            .unwrap();
        let native: Value = serde_json::from_slice(&native.stdout).unwrap();
        let native = &native["hookSpecificOutput"]["additionalContext"];

        let decision = judge(&host, scratch, command);
        assert_eq!(
            json!(decision.context),
            json!([native]),
            "{body}\nfor {command:?}: {decision:?}"
        );
    }
}

fn commands(runner: &mut TestRunner, count: usize) -> Vec<String> {
    let command = proptest::collection::vec(select(PIECES), 0..8).prop_map(|it| it.concat());
    let generated = (0..count).map(|_| command.new_tree(runner).unwrap().current());
    generated
        .chain(["git push -f origin main\nrm -rf a".into()])
        .collect()
}

#[test]
#[ignore = "needs jq"]
fn scripts_do_what_real_bash_does() {
    let (scratch, mut runner) = (Scratch::plain(), TestRunner::new(seeded(1)));
    scratch.write("project/present", "a\nb\n");
    for body in include_str!("bash/agreed.txt").split("\n\n").skip(1) {
        assert_as_native(&scratch, body, &commands(&mut runner, 3));
    }
}

#[test]
#[ignore = "needs dash"]
fn a_script_for_sh_has_its_echo() {
    let scratch = Scratch::plain();
    let host = host(
        &scratch,
        "#!/bin/sh\necho \"$(jq -r .tool_input.command)\" >&2; exit 2",
        &[],
    );
    for command in [r"a\nb c\\d \q\", r"a\cb", "-e a"] {
        let mut dash = scratch.command("/bin/dash");
        let native = dash
            .args(["-c", r#"echo "$0""#, command])
            .output()
            .unwrap()
            .stdout;
        let reason = judge(&host, &scratch, command)
            .verdict
            .reason()
            .unwrap()
            .to_owned();
        assert!(
            reason.ends_with(String::from_utf8(native).unwrap().trim()),
            "{reason:?}"
        );
    }
}

#[test]
#[ignore = "needs jq"]
fn git_answers_as_the_real_one() {
    let committed = [
        ("a.txt", "1\n2\n3\n"),
        ("src/b.rs", "b\n"),
        ("gone", "x\n"),
        (".gitignore", ".claude\n"),
    ];
    let scratch = repository(
        &committed,
        &[
            ("a.txt", "1\ntwo\n3\n"),
            ("src/b.rs", "c\n"),
            ("new file", "n\n"),
            ("d/e", ""),
            ("café", "c\n"),
        ],
    );
    scratch.script("git add a.txt café 'new file'; git rm -q gone");
    let questions = [
        "branch --show-current",
        "rev-parse --abbrev-ref HEAD",
        "symbolic-ref --short -q HEAD",
        "symbolic-ref HEAD",
        "-C src rev-parse --show-toplevel",
        "rev-parse --is-inside-work-tree",
        "-C / rev-parse --show-toplevel",
        "diff --cached --name-only",
        "diff --staged --name-only --diff-filter=ACM",
        "diff --name-only",
        "diff HEAD --name-only -- src",
        "diff --cached --quiet",
        "diff --cached | grep '^[+-][^+-]'",
        "status --porcelain",
        "check-ignore .claude/guard.sh",
        "check-ignore -q a.txt",
        "ls-files --error-unmatch src/b.rs",
        "ls-files --error-unmatch d/e",
    ];
    let body = String::from_iter(questions.map(|it| format!("git {it}; echo \"$?\"\n")));
    for change in ["git checkout -q -b topic/one", "git checkout -q --detach"] {
        scratch.script(change);
        assert_as_native(&scratch, &body, &[String::new()]);
    }
}

#[test]
fn what_the_sandbox_cannot_do_is_a_failure_however_the_script_hides_errors() {
    let scratch = repository(&[("present", "a\n")], &[]);
    let hidden = |line: &str| {
        let text = format!("if (\n{line}\n) 2>/dev/null || true; then :; fi\nexit 0\n");
        judge(
            &host(&scratch, &text, &["git", "read={project}/**", "stat=/**"]),
            &scratch,
            "ls",
        )
    };
    for line in [
        "false",
        "command -v jq",
        "[ -f absent ]",
        "cat absent",
        "grep -q x present",
    ] {
        assert_eq!(hidden(line).verdict, Verdict::Pass, "{line}");
    }
    for line in include_str!("bash/refused.txt").lines().skip(1) {
        let decision = hidden(line);
        assert!(
            decision.has_failure() && matches!(decision.verdict, Verdict::Deny(_)),
            "{line}: {decision:?}"
        );
    }
}

#[test]
fn a_missing_grant_a_loop_and_an_odd_exit_each_deny() {
    let scratch = repository(&[("rules", "a\n")], &[]);
    for (text, kind) in [
        ("cat rules 2>/dev/null || true", FailureKind::NotGranted),
        ("[ -f rules ] && exit 2; exit 0", FailureKind::NotGranted),
        ("git branch --show-current || true", FailureKind::NotGranted),
        ("exit 1", FailureKind::Error),
        ("echo '{\"decision\": '", FailureKind::Error),
        ("if then", FailureKind::Error),
    ] {
        let decision = judge(&host(&scratch, text, &[]), &scratch, "ls");
        assert_eq!(
            decision.plugins[0].result.as_ref().unwrap_err().kind,
            kind,
            "{text}"
        );
        assert!(matches!(decision.verdict, Verdict::Deny(_)));
    }
    for text in [
        "while :; do :; done",
        "f() { f; }; f || true",
        "x=a; while :; do x=$x$x; done",
    ] {
        assert!(
            judge(&host(&scratch, text, &[]), &scratch, "ls").has_failure(),
            "{text}"
        );
    }
}

#[test]
fn an_appended_log_goes_to_the_record_and_not_to_the_disk() {
    let scratch = Scratch::plain();
    let text = "mkdir -p logs; jq -r .tool_input.command >> logs/calls.log";
    let decision = judge(&host(&scratch, text, &[]), &scratch, "ls -l");
    assert_eq!(decision.verdict, Verdict::Pass);
    assert_contains!(decision.plugins[0].log.join("\n"), "calls.log: ls -l");
    assert!(!scratch.path("project/logs").exists());
}

#[test]
fn a_large_write_is_judged_within_the_default_limits() {
    let scratch = Scratch::plain();
    let text = "in=$(cat); text=$(echo \"$in\" | jq -r .tool_input.content)\n\
        echo \"$text\" | grep -qiE 'api[_-]?key\\s*=' && exit 2; exit 0";
    let (host, code) = (
        host(&scratch, text, &[]),
        "let total = price * count;\n".repeat(40_000),
    );
    for (end, verdict) in [("", "pass"), ("API_KEY = 1", "deny")] {
        let input = json!({ "file_path": "/a", "content": format!("{code}{end}") });
        let decision = host.decide(&event_in(&scratch, "Write", input));
        assert!(
            !decision.has_failure() && decision.verdict.as_str() == verdict,
            "{decision:?}"
        );
    }
}

#[test]
fn the_library_refuses_a_command_unless_the_embedder_allows_it() {
    let scratch = Scratch::plain();
    let file = scratch.write(
        "config.toml",
        format!(
            "{}\n[plugins.own]\ncommand = ['/bin/sh', '-c', ': > ran']",
            hookwall_tests::NO_DEFAULTS
        ),
    );
    let builder = || Host::builder(Config::from_file(&file).unwrap()).lazy();
    let refused = judge(&builder().build().unwrap(), &scratch, "ls");
    assert_contains!(refused.verdict.reason().unwrap(), "allow_commands");
    assert!(!scratch.path("project/ran").exists());

    assert_eq!(
        judge(&builder().allow_commands().build().unwrap(), &scratch, "ls").verdict,
        Verdict::Pass
    );
    assert!(scratch.path("project/ran").exists());
}
