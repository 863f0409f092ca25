use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use hookwall_agents::{AGENTS, NativeHook};
use hookwall_host::Source;
use hookwall_tests::{Scratch, seeded};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Folders, Guard, Left};

fn read(scratch: &Scratch, mut handler: Value) -> Result<Guard, Left> {
    handler["type"] = "command".into();
    let hook = NativeHook {
        event: "PreToolUse".into(),
        matcher: None,
        handler,
    };
    let folders = Folders {
        home: scratch.path("home"),
        project: Some(scratch.path("project")),
        plugin: None,
        config: scratch.path("project"),
    };
    Guard::read(AGENTS[0], &hook, &folders)
}

fn with_scripts() -> Scratch {
    let scratch = Scratch::default();
    for (file, text) in [
        ("project/h/a.sh", "#!/usr/bin/env bash\nexit 2"),
        ("project/h/z.sh", "#!/bin/zsh\nexit 2"),
        ("project/h/a b.py", "sys.exit(2)"),
        ("home/a.js", "process.exit(2)"),
    ] {
        fs::set_permissions(scratch.write(file, text), Permissions::from_mode(0o755)).unwrap();
    }
    scratch
}

#[test]
fn a_command_gives_its_script_however_it_names_that() {
    let scratch = with_scripts();
    for (command, expected) in [
        (r#""$CLAUDE_PROJECT_DIR"/h/a.sh --strict"#, "./h/a.sh"),
        ("LEVEL=2 bash h/a.sh", "bash,./h/a.sh"),
        (r#"sh "${CLAUDE_PROJECT_DIR:-.}/h/a.sh""#, "sh,./h/a.sh"),
        (
            r#"uv run --script "$(git rev-parse --show-toplevel)/h/a b.py""#,
            "uv,run,--script,./h/a b.py",
        ),
        (
            "/usr/bin/python3 -u './h/a b.py'",
            "/usr/bin/python3,-u,./h/a b.py",
        ),
        ("node ~/a.js", "node,~/a.js"),
        ("node $HOME/a.js", "node,~/a.js"),
    ] {
        let start = read(&scratch, json!({ "command": command })).unwrap().start;
        assert!(
            matches!(start.script, Some(Source::File(_))) && start.doubt.is_none(),
            "{start:?}"
        );
        assert_eq!(start.command.join(","), expected);
    }
    let without_shell = json!({ "command": "node", "args": ["${HOME}/a.js", "a; b"] });
    assert_eq!(
        read(&scratch, without_shell).unwrap().settings.arguments,
        ["a; b"]
    );
    for command in ["h/z.sh", "bash -e h/a.sh", "bun ~/a.js"] {
        assert!(
            read(&scratch, json!({ "command": command }))
                .unwrap()
                .start
                .doubt
                .is_some(),
            "{command}"
        );
    }
    assert!(read(&scratch, json!({ "command": "cat | node ~/a.js 2>&1" })).is_ok());
    let with_token = json!({ "command": "API_TOKEN=q8Zr2Lm9Xv4Tb7Kd h/a.sh" });
    assert!(matches!(read(&scratch, with_token), Err(Left::HoldsSecret)));
    assert!(matches!(
        read(&scratch, json!({ "command": "h/gone.sh" })),
        Err(Left::Missing(_))
    ));
}

#[test]
fn guards_are_told_from_loggers_and_notifiers() {
    let scratch = Scratch::default();
    let read = |file: &str, text: &str| {
        scratch.write(&format!("project/{file}"), text);
        let interpreter = if file.ends_with("py") {
            "python3"
        } else {
            "bash"
        };
        read(
            &scratch,
            json!({ "command": format!("{interpreter} {file}") }),
        )
        .map(|it| it.flaw.is_some())
    };
    for (file, text, has_flaw) in [
        ("a.sh", "grep -q x && exit 2\nexit 0", Some(false)),
        (
            "a.sh",
            r#"jq -n '{hookSpecificOutput: {permissionDecision: "ask"}}'"#,
            Some(false),
        ),
        ("a.sh", "die() { exit \"$1\"; }\ndie 2", Some(false)),
        ("a.sh", "main() {\n  return 2\n}\nmain", Some(false)),
        (
            "a.sh",
            "say_so() { printf '{\"permissionDecision\":\"%s\"}' $1; }\nsay_so deny",
            Some(false),
        ),
        ("a.sh", "lint\nstatus=$?\nexit $status", Some(true)),
        ("a.sh", "exec scanner --staged", Some(false)),
        ("a.sh", "cd src\nscanner --staged", Some(false)),
        ("a.sh", "if grep -q x; then exit 1; fi", Some(true)),
        (
            "a.py",
            "def main():\n    return 2\nsys.exit(main())",
            Some(false),
        ),
        ("a.py", "def main():\n    return 0\nsys.exit(main())", None),
        ("a.sh", "# exit 2 would block\njq . >> log || exit 1", None),
        (
            "a.sh",
            "main() {\n  notify-send hello\n}\nmain \"$@\"",
            None,
        ),
        (
            "a.sh",
            r#"echo '{"hookSpecificOutput": {"permissionDecision": "allow"}}'"#,
            None,
        ),
    ] {
        assert_eq!(read(file, text), has_flaw.ok_or(Left::NeverStops), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_command_gives_a_guard_that_can_be_written_or_a_reason(
        command in r#"(bash |uv run |A=1 |h/a\.sh|\$HOME|\$\{CLAUDE_PROJECT_DIR\}|~|[ /'"\\;=é.x\n]){0,8}"#,
    ) {
        if let Ok(guard) = read(&with_scripts(), json!({ "command": command })) {
            prop_assert!(guard.name.starts_with(char::is_alphabetic));
            assert!(guard.start.command.iter().all(|word| !word.contains(['\u{1}', '\u{2}'])));
            prop_assert!(guard.start.command.first().is_some_and(|program| !program.is_empty()));
        }
    }
}
