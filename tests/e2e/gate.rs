//! Failing closed.

use std::fs;

use hookwall_tests::assert_contains;
use serde_json::json;

use crate::lab::{Lab, PROGRAM, SETTINGS};

#[test]
fn control_a_plain_script_that_exits_1_lets_the_action_happen() {
    let lab = Lab::bare();
    lab.script("project/hook.sh", ": > hook-ran; exit 1");
    let hooks =
        json!({ "PreToolUse": [{ "hooks": [{ "type": "command", "command": "./hook.sh" }] }] });
    lab.write(SETTINGS, json!({ "hooks": hooks }).to_string());
    lab.touch().assert_acted();
    assert!(lab.path("project/hook-ran").exists());
}

#[test]
fn a_pass_leaves_the_agents_own_permissions_alone() {
    let mut lab = Lab::bare();
    lab.permissive = false;
    lab.touch().assert_blocked("needs approval");

    lab.hookwall(&["init", "claude-code"]);
    lab.probe(
        "pass",
        "",
        "events = ['pre-tool-use', 'permission-request']",
    );
    lab.touch().assert_blocked("needs approval");
    let passed: Vec<_> = lab
        .audit()
        .into_iter()
        .filter(|record| record["tool"] == "Bash")
        .collect();
    assert!(
        passed.len() == 2
            && passed
                .iter()
                .all(|record| record["plugins"][0]["verdict"] == "pass")
    );

    lab.permissive = true;
    lab.touch().assert_acted();
}

#[test]
fn a_deny_or_any_failure_stops_the_action() {
    let lab = Lab::new();
    lab.probe("pass", "", "");
    lab.touch().assert_acted();
    for (action, keys, reason) in [
        ("deny", "", "hookwall (probe): not today"),
        ("panic", "", "`probe` crashed"),
        ("spin", "limits.fuel = 10_000_000", "spent all of its fuel"),
        (
            "spin",
            "limits = { fuel = 9_000_000_000_000_000, deadline-ms = 200 }",
            "missed its deadline",
        ),
        ("unheard-of", "", "returned an error"),
        (
            "pass",
            &format!("sha256 = '{}'", "0".repeat(64)),
            "has changed",
        ),
        (
            "pass",
            "enabeld = true",
            "config.toml:5: unknown key `enabeld`",
        ),
    ] {
        lab.probe(action, "not today", keys);
        lab.touch().assert_blocked(reason);
    }
}

#[test]
fn a_tolerated_failure_lets_it_happen_and_is_logged_as_an_error() {
    let lab = Lab::new();
    lab.probe("panic", "oh no", "on-failure = 'pass'");
    lab.touch().assert_acted();

    let record = lab
        .audit()
        .into_iter()
        .find(|record| record["event"] == "pre-tool-use")
        .unwrap();
    assert_eq!(
        json!([
            record["level"],
            record["decision"],
            record["plugins"][0]["failure"]
        ]),
        json!(["error", "pass", "trap"])
    );
    assert_contains!(record["plugins"][0]["log"][0], "oh no", "probe/src/lib.rs");
}

#[test]
fn a_program_that_is_gone_killed_or_late_stops_the_action_and_not_the_agent() {
    let lab = Lab::bare();
    lab.configure("event-deadline-ms = 2000");
    lab.hookwall(&["init", "claude-code"]);
    lab.touch().assert_acted();

    fs::remove_file(lab.path(PROGRAM)).unwrap();
    for body in [
        None,
        Some("kill -KILL $$"),
        Some("[ $3 != pre-tool-use ] || sleep 60"),
    ] {
        body.inspect(|body| lab.script(PROGRAM, body));
        let session = lab.touch();
        session.assert_blocked(
            "Reinstall it and run hookwall init claude-code, or remove its hooks from",
        );
        assert_eq!(session.turns, 2, "a blocked stop would add turns");
    }
}

#[test]
fn a_redactors_output_stays_withheld_when_the_program_dies() {
    let lab = Lab::bare();
    lab.write("project/file", "classified");
    lab.probe(
        "pass",
        "",
        "events = ['post-tool-use']\non-failure = 'deny'",
    );
    lab.hookwall(&["init", "claude-code"]);
    assert_contains!(
        lab.shell("touch marker; cat file").conversation,
        "classified"
    );

    lab.script(PROGRAM, "[ $3 != post-tool-use ] || kill -KILL $$");
    let session = lab.shell("touch marker; cat file");
    assert!(
        session.acted && !session.conversation.contains("classified"),
        "{session:?}"
    );
}

#[test]
fn uninstall_gets_out_of_a_broken_configuration() {
    let lab = Lab::new();
    lab.configure("broken");
    lab.touch().assert_blocked("config.toml:1");
    lab.hookwall(&["uninstall", "claude-code"]);
    lab.touch().assert_acted();
}

#[test]
fn a_projects_environment_cannot_redirect_the_hook() {
    let lab = Lab::new();
    lab.probe("deny", "not today", "");
    lab.script("project/bin/hookwall", "exit 0");
    let path = format!("{}:/usr/bin:/bin", lab.text("project/bin"));
    let env = json!({ "PATH": path, "HOOKWALL_HOME": lab.text("project") });
    lab.write(
        "project/.claude/settings.json",
        json!({ "env": env }).to_string(),
    );
    lab.touch().assert_blocked("not today");

    lab.probe("pass", "", "");
    lab.touch().assert_acted();
}

#[test]
fn a_projects_local_settings_work_too() {
    let lab = Lab::bare();
    lab.probe("deny", "not today", "");
    lab.touch().assert_acted();
    lab.hookwall(&["init", "claude-code", "--project"]);
    lab.touch().assert_blocked("not today");
}
