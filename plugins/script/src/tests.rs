//! The command lines in these tests are data: nothing runs them.

use hookwall_tests::seeded;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use super::*;

fn trigger(matcher: &str, rule: &str) -> Trigger {
    let (matcher, rule) = (matcher.into(), rule.into());
    Trigger { matcher, rule }
}

fn exit(status: u8, stdout: &str, stderr: &str) -> Result<Exit> {
    let (stdout, stderr) = (stdout.into(), stderr.into());
    Ok(Exit {
        status,
        stdout,
        stderr,
    })
}

/// The payloads with which the script is started.
fn payloads(event: &Event, trigger: &Trigger) -> Vec<Value> {
    let mut seen = Vec::new();
    let run = |text: &str| {
        seen.push(serde_json::from_str(text).unwrap());
        exit(0, "", "")
    };
    assert_eq!(judge(event, trigger, run).unwrap(), Verdict::Pass);
    seen
}

fn runs(rule: &str, event: &Event) -> bool {
    !payloads(event, &trigger("", rule)).is_empty()
}

#[test]
fn a_matcher_selects_the_translated_calls() {
    let event = Event::edit("/p/a.txt", "old", "new");
    let tools = |matcher| {
        let all = payloads(&event, &trigger(matcher, "")).into_iter();
        Vec::from_iter(all.map(|payload| payload["tool_name"].clone()))
    };
    assert_eq!(tools("Edit"), ["Edit"]);
    assert_eq!(tools("Wri.*"), ["Write"]);
    assert_eq!(tools("Bash|Read"), [""; 0]);
    assert!(judge(&event, &trigger("(", ""), |_| exit(0, "", "")).is_err());
}

#[test]
fn an_if_rule_finds_its_command_anywhere_in_a_line() {
    for (line, expected) in [
        ("git commit", true),
        ("git  commit -m 'a; b'", true),
        ("cd a && A=1 B='c d' git commit -a", true),
        ("echo \"$(git commit -a)\"", true),
        ("if true; then git commit; fi", true),
        ("timeout 5 git commit", true),
        ("cat <<E\nit's\nE\ngit commit", true),
        ("$GIT commit", true),
        ("git commit-tree", false),
        ("git status 2>&1", false),
        ("echo 'a; git commit'", false),
    ] {
        for rule in ["Bash(git commit *)", "Bash(git commit:*)"] {
            assert_eq!(runs(rule, &Event::shell(line)), expected, "{line}");
        }
    }
    assert!(!runs("Bash(git commit *)", &Event::read("/p/a")));
    assert!(runs("Edit(*.lock)", &Event::write("/p/web/a.lock", "")));
    assert!(!runs("Edit(*.lock)", &Event::write("/p/web/a.rs", "")));
}

#[test]
fn an_answer_is_a_verdict_or_an_error() {
    let answer = |status, stdout, stderr| {
        judge(&Event::shell("ls"), &Trigger::default(), |_| {
            exit(status, stdout, stderr)
        })
        .ok()
    };
    let asks =
        r#"{"hookSpecificOutput":{"permissionDecision":"ask","permissionDecisionReason":"Sure?"}}"#;
    assert_eq!(answer(0, "a note", ""), Some(Verdict::Pass));
    assert_eq!(answer(0, asks, ""), Some(Verdict::ask("Sure?")));
    assert_eq!(
        answer(0, r#"{"decision":"block","reason":"No."}"#, ""),
        Some(Verdict::deny("No."))
    );
    assert_eq!(
        answer(2, "", "\x1b[0;31mNo.\x1b[0m\n"),
        Some(Verdict::deny("No."))
    );
    assert_eq!(answer(2, "No.", ""), Some(Verdict::deny("No.")));
    for (status, stdout) in [(1, ""), (127, ""), (0, "{"), (0, r#"{"decision":"maybe"}"#)] {
        assert_eq!(answer(status, stdout, ""), None, "{status} {stdout}");
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn no_earlier_command_hides_one_from_a_rule(
        before in proptest::collection::vec(select(&[
            "ls", "echo 'a \"b'", "echo \"it's $(pwd)\"", "a=\"b c\" d", "(cd a)", "echo \\'", "é `b`",
        ][..]), 0..4),
        separator in select(&["; ", " && ", " || ", " | ", "\n", " & "][..]),
    ) {
        let line = [before, vec!["git push -f"]].concat().join(separator);
        prop_assert!(runs("Bash(git push *)", &Event::shell(&line)));
        prop_assert!(!runs("Bash(git pull *)", &Event::shell(&line)));
    }
}
