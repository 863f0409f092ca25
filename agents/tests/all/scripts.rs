//! Finding a hook script in Claude Code's settings.

use hookwall_agents::ScriptHook;
use serde_json::{Value, json};

/// The arguments, and whether there is more to the command.
fn found(handler: Value) -> Option<(String, bool)> {
    let settings = json!({ "hooks": { "Stop": [{ "matcher": "m", "hooks": [handler] }] } });
    let script = "/my project/.claude/hooks/a.py".as_ref();
    let hook = ScriptHook::find(&format!("\u{feff}{settings}\r\n"), script)
        .unwrap()
        .pop()?;
    assert_eq!((hook.event.as_str(), hook.matcher.as_str()), ("Stop", "m"));
    Some((hook.arguments.join("|"), hook.has_more))
}

#[test]
fn a_script_is_found_however_its_path_is_spelt() {
    for (command, expected) in [
        (
            r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/a.py"#,
            Some(("", false)),
        ),
        (
            "uv run ${CLAUDE_PROJECT_DIR}/.claude/hooks/a.py -x 'b c'",
            Some(("-x|b c", false)),
        ),
        ("python3 ./.claude/hooks/a.py", Some(("", false))),
        (
            "python3 '/my project/.claude/hooks/a.py'",
            Some(("", false)),
        ),
        (
            "python3 .claude/hooks/a.py x 2>/dev/null || true",
            Some(("x", true)),
        ),
        ("STRICT=1 .claude/hooks/a.py", Some(("", true))),
        ("python3 .claude/other/a.py", None),
        ("python3 .claude/hooks/aa.py", None),
        ("unbalanced '", None),
    ] {
        let expected = expected.map(|(arguments, has_more)| (arguments.into(), has_more));
        assert_eq!(found(json!({ "command": command })), expected, "{command}");
    }
    let without_shell =
        json!({ "command": "python3", "args": [".claude/hooks/a.py", "b c"], "if": "Bash(git *)" });
    assert_eq!(found(without_shell), Some(("b c".into(), true)));
}
