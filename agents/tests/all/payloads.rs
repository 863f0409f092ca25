use hookwall_core::path::normalize;
use hookwall_core::{EventKind, InputError};
use hookwall_tests::{assert_contains, captured, pre_tool_use, seeded};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::read;

/// The tool's kind and effects on one line, with `.` for the project.
fn summary(payload: &Value) -> Result<String, InputError> {
    let event = read(payload, None)?;
    let effects = event.effects()?;
    let mut parts = vec![event.tool.unwrap().kind.to_string()];
    parts.extend(
        effects
            .commands
            .iter()
            .map(|c| format!("run {} in {}", c.line, normalize(&c.cwd))),
    );
    parts.extend(
        effects
            .reads
            .iter()
            .map(|path| format!("read {}", normalize(path))),
    );
    parts.extend(
        effects
            .searches
            .iter()
            .map(|s| format!("search {} {:?}", normalize(&s.root), s.glob)),
    );
    parts.extend(
        effects
            .writes
            .iter()
            .map(|w| format!("write {} {:?}", normalize(&w.path), w.text)),
    );
    parts.extend(effects.urls.iter().map(|url| format!("fetch {url}")));
    Ok(parts.join("; ").replace("/home/user/project", "."))
}

/// Each built-in tool with only the fields that it needs, and what it does.
fn tools() -> Vec<(&'static str, Value, &'static str)> {
    vec![
        ("Bash", json!({ "command": "ls" }), "shell; run ls in ."),
        (
            "PowerShell",
            json!({ "command": "dir" }),
            "shell; run dir in .",
        ),
        (
            "Monitor",
            json!({ "command": "tail" }),
            "shell; run tail in .",
        ),
        (
            "Monitor",
            json!({ "ws": { "url": "wss://a" } }),
            "shell; fetch wss://a",
        ),
        (
            "Read",
            json!({ "file_path": " ~/a\u{feff}" }),
            "read; read /home/user/a",
        ),
        (
            "NotebookRead",
            json!({ "notebook_path": "a" }),
            "read; read ./a",
        ),
        ("LS", json!({ "path": "a" }), "read; read ./a"),
        ("LSP", json!({ "filePath": "a" }), "read; read ./a"),
        ("Grep", json!({ "pattern": "x" }), "search; search . None"),
        (
            "Glob",
            json!({ "pattern": "src/**/*.ts" }),
            "search; read ./src",
        ),
        ("Glob", json!({ "pattern": "/etc/s*" }), "search; read /etc"),
        (
            "Write",
            json!({ "file_path": "a", "content": "x" }),
            r#"write; write ./a Some("x")"#,
        ),
        (
            "Edit",
            json!({ "file_path": "a", "new_string": "x" }),
            r#"write; write ./a Some("x")"#,
        ),
        (
            "MultiEdit",
            json!({ "file_path": "a", "edits": [{ "new_string": "x" }, { "new_string": "y" }] }),
            r#"write; write ./a Some("x\ny")"#,
        ),
        (
            "NotebookEdit",
            json!({ "notebook_path": "a", "new_source": "x" }),
            r#"write; write ./a Some("x")"#,
        ),
        (
            "WebFetch",
            json!({ "url": "https://a" }),
            "fetch; fetch https://a",
        ),
        ("WebSearch", json!({ "query": "q" }), "fetch"),
    ]
}

#[test]
fn every_tool_is_mapped() {
    let more = [
        (
            "Grep",
            json!({ "pattern": "x", "path": "~", "glob": "*.{a,b} .env,!c" }),
            r#"search; search /home/user Some("*.{a,b}"); search /home/user Some(".env")"#,
        ),
        (
            "Glob",
            json!({ "pattern": "*", "path": "~/.ssh" }),
            "search; read /home/user/.ssh",
        ),
        (
            "NotebookEdit",
            json!({ "notebook_path": "a", "edit_mode": "delete" }),
            "write; write ./a None",
        ),
        (
            "Artifact",
            json!({ "file_paths": ["a"], "out_dir": "b" }),
            "other; read ./a; write ./b None",
        ),
        (
            "Projects",
            json!({ "path": "remote", "local_path": "a" }),
            "other; read ./a",
        ),
        ("Workflow", json!({ "scriptPath": "a" }), "other; read ./a"),
        (
            "ReadMcpResourceTool",
            json!({ "uri": "file:///a" }),
            "mcp; read /a; fetch file:///a",
        ),
        ("Agent", json!({ "prompt": "go" }), "other"),
        (
            "FromTheFuture",
            json!({ "command": "ls" }),
            "other; run ls in .",
        ),
    ];
    for (tool, input, expected) in tools().into_iter().chain(more) {
        assert_eq!(
            summary(&pre_tool_use(tool, input)).unwrap(),
            expected,
            "{tool}"
        );
    }
}

#[test]
fn every_captured_payload_is_read() {
    for (name, kind, output) in [
        ("PreToolUse-Bash", "pre-tool-use", None),
        ("PreToolUse-Edit", "pre-tool-use", None),
        ("PreToolUse-Read", "pre-tool-use", None),
        ("PreToolUse-Write", "pre-tool-use", None),
        ("PreToolUse-mcp__lab__touch", "pre-tool-use", None),
        ("PermissionRequest-Bash", "permission-request", None),
        ("PostToolUse-Bash", "post-tool-use", Some("hello")),
        (
            "PostToolUse-Edit",
            "post-tool-use",
            Some("The file has been written."),
        ),
        ("PostToolUse-Read", "post-tool-use", Some("old\n")),
        (
            "PostToolUse-Write",
            "post-tool-use",
            Some("The file has been written."),
        ),
        (
            "PostToolUse-mcp__lab__touch",
            "post-tool-use",
            Some("created"),
        ),
        (
            "PostToolUseFailure-Bash",
            "post-tool-use",
            Some("Exit code 3\noops"),
        ),
        ("UserPromptSubmit", "prompt-submit", None),
        ("SessionStart", "session-start", None),
        ("SessionEnd", "session-end", None),
        ("Stop", "stop", None),
    ] {
        let payload = captured(name);
        let event = read(&payload, Some(kind.parse().unwrap())).unwrap();
        event.effects().unwrap();
        assert_eq!(
            (&*event.session_id, &*event.cwd),
            (
                payload["session_id"].as_str().unwrap(),
                "/home/user/project"
            )
        );
        assert_eq!(event.prompt.as_deref(), payload["prompt"].as_str());
        assert_eq!(
            event.tool.as_ref().and_then(|call| call.id.as_deref()),
            payload["tool_use_id"].as_str()
        );
        assert_eq!(
            event.tool.and_then(|call| call.output).as_deref(),
            output,
            "{name}"
        );
    }
    assert_eq!(
        summary(&captured("PreToolUse-mcp__lab__touch")).unwrap(),
        "mcp; read ./marker; write ./marker None"
    );
}

#[test]
fn a_search_with_too_many_globs_is_refused() {
    let grep = |count| {
        summary(&pre_tool_use(
            "Grep",
            json!({ "pattern": "a", "glob": "a ".repeat(count) }),
        ))
    };
    assert!(grep(64).is_ok());
    assert_contains!(grep(65).unwrap_err(), "up to 64 globs");
}

#[test]
fn a_payload_of_another_event_is_refused() {
    assert_contains!(
        read(&captured("Stop"), Some(EventKind::PreToolUse)).unwrap_err(),
        "`Stop`, not for pre-tool-use"
    );
    assert_contains!(
        read(&captured("PostToolBatch"), None).unwrap_err(),
        "does not handle"
    );
    assert_contains!(
        read(&json!({}), Some(EventKind::PreToolUse)).unwrap_err(),
        "no `tool_name`"
    );
}

#[test]
fn a_rewritten_output_is_gone_from_the_payload() {
    for name in [
        "PostToolUse-Read",
        "PostToolUse-Edit",
        "PostToolUseFailure-Bash",
    ] {
        let event = read(&captured(name), None).unwrap();
        let mut call = event.tool.clone().unwrap();
        (call.input, call.output) = (json!({}), Some("redacted".into()));
        let raw = event.with_call(call).unwrap().raw().unwrap();
        assert!(
            raw.contains("redacted") && !raw.contains("old") && !raw.contains("oops"),
            "{raw}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(1024))]

    #[test]
    fn a_known_tool_without_a_field_is_an_error(
        (tool, mut input, _) in prop::sample::select(tools()),
        field: prop::sample::Index,
        wrong in prop::option::of(prop::sample::select(vec![json!(null), json!(1), json!(["a"]), json!({}), json!(true)])),
    ) {
        let fields = input.as_object_mut().unwrap();
        let key = fields.keys().nth(field.index(fields.len())).unwrap().clone();
        match wrong {
            Some(value) => fields.insert(key, value),
            None => fields.remove(&key),
        };
        let error = summary(&pre_tool_use(tool, input)).unwrap_err();
        prop_assert!(error.to_string().contains(tool));
    }
}
