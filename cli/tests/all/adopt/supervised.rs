//! Plugins with a `command`.

use std::fs;

use hookwall_tests::{NO_DEFAULTS, Scratch, assert_contains, captured_from, eventually};
use serde_json::Value;

use super::{decide, executable, machine, run, with_path};
use crate::{PROGRAM, feed};

fn supervising(scratch: &Scratch, body: &str, keys: &str) {
    executable(
        scratch,
        "home/.hookwall/check.sh",
        &format!("#!/bin/bash\n{body}\n"),
    );
    scratch.configure(&format!(
        "{NO_DEFAULTS}\n[plugins.check]\ncommand = ['./check.sh']\n{keys}"
    ));
}

#[test]
fn only_a_clean_exit_passes() {
    let scratch = machine();
    supervising(&scratch, "echo fine", "");
    assert_eq!(decide(&scratch, "ls")["decision"], "pass");
    for (body, reason) in [
        ("echo no >&2; exit 2", "no"),
        (r#"echo '{"decision": "block", "reason": "no"}'"#, "no"),
        ("exit 1", "exited with 1"),
        ("no-such-program", "exited with 127"),
        ("kill -SEGV $$", "signal"),
        (r#"echo '{"decision": '"#, "not valid JSON"),
        ("yes", "more than"),
    ] {
        supervising(&scratch, body, "");
        let decision = decide(&scratch, "ls");
        assert_eq!(decision["decision"], "deny", "{body}");
        assert_contains!(decision, reason);
    }
    fs::remove_file(scratch.path("home/.hookwall/check.sh")).unwrap();
    assert_eq!(decide(&scratch, "ls")["decision"], "deny");
}

#[test]
fn a_missed_deadline_denies_and_ends_every_process() {
    let scratch = machine();
    let body =
        "sleep 600 & echo $! >> ~/ids\nsetsid sleep 600 & echo $! >> ~/ids\necho $$ >> ~/ids; wait";
    supervising(&scratch, body, "limits.deadline-ms = 2000");
    assert_contains!(decide(&scratch, "ls")["reason"], "deadline");
    let ids = scratch.read("home/ids");
    assert_eq!(ids.lines().count(), 3);
    // A process that has ended and that nobody has waited for has no command line.
    let has_ended = |id: &str| {
        fs::read(format!("/proc/{id}/cmdline"))
            .unwrap_or_default()
            .is_empty()
    };
    eventually(|| ids.lines().all(has_ended));
}

#[test]
fn a_missing_program_denies_although_the_script_would_exit_with_0() {
    let scratch = machine();
    executable(&scratch, "bin/scanner", "#!/bin/sh\n");
    supervising(
        &scratch,
        "scanner 2>/dev/null; exit 0",
        "programs = ['scanner']",
    );
    assert_eq!(decide(&scratch, "ls")["decision"], "pass");
    fs::remove_file(scratch.path("bin/scanner")).unwrap();
    assert_contains!(decide(&scratch, "ls")["reason"], "`scanner`");
    assert_contains!(
        run(&scratch, &["doctor"]).failed(),
        "not installed: scanner",
        "not sandboxed"
    );
}

#[test]
fn every_agents_call_reaches_it_as_claude_codes() {
    let scratch = machine();
    supervising(&scratch, "cat > ~/payload", "settings.matcher = 'Bash'");
    for (agent, name) in [
        ("codex", "PreToolUse-Bash"),
        ("gemini", "BeforeTool-run_shell_command"),
    ] {
        let mut hook = with_path(&scratch, PROGRAM);
        feed(
            hook.args(["hook", agent, "pre-tool-use"]),
            captured_from(agent, name).to_string(),
        )
        .succeeded();
        let payload: Value = serde_json::from_str(&scratch.read("home/payload")).unwrap();
        assert_eq!(
            [&payload["hook_event_name"], &payload["tool_name"]],
            ["PreToolUse", "Bash"]
        );
        assert!(payload["tool_input"]["command"].is_string());
        fs::remove_file(scratch.path("home/payload")).unwrap();
    }
}

#[test]
fn trust_covers_each_file_that_a_command_names() {
    let scratch = machine();
    scratch.write("project/check", "exit 0");
    scratch.write(
        "project/hookwall.toml",
        "[plugins.check]\ncommand = ['sh', './check']",
    );
    run(&scratch, &["trust", "--yes"]).succeeded();
    assert_eq!(decide(&scratch, "ls")["decision"], "pass");
    scratch.write("project/check", ": > ran");
    assert_eq!(decide(&scratch, "ls")["decision"], "deny");
    assert!(!scratch.path("project/ran").exists());
}
