//! The payload that Claude Code would send for a made-up event.

use hookwall_core::EventKind;
use serde_json::{Value, json};

use super::{event_name, output};
use crate::{Call, Sketch};

pub(super) fn payload(
    Sketch {
        event,
        call,
        output,
    }: &Sketch,
) -> Value {
    let folder = event
        .project_dir
        .replace(|c: char| !c.is_alphanumeric(), "-");
    let (home, session) = (&event.home_dir, &event.session_id);
    let mut fields = vec![
        ("session_id", json!(session)),
        (
            "transcript_path",
            json!(format!("{home}/.claude/projects/{folder}/{session}.jsonl")),
        ),
        ("cwd", json!(event.cwd)),
        ("permission_mode", json!("default")),
        ("hook_event_name", json!(event_name(event.kind))),
    ];
    fields.extend(match event.kind {
        EventKind::PromptSubmit => Some(("prompt", json!(event.prompt))),
        EventKind::SessionStart => Some(("source", json!("startup"))),
        EventKind::SessionEnd => Some(("reason", json!("other"))),
        EventKind::PreCompact => Some(("trigger", json!("auto"))),
        EventKind::Stop => Some(("stop_hook_active", json!(event.continued))),
        _ => None,
    });
    if let Some(call) = call {
        let (name, input) = tool(call);
        let response = |text: &String| {
            let path = input.get("file_path");
            let blank = json!({ "file": { "filePath": path }, "result": "" });
            match output::only_confirms(name) {
                true => json!({ "filePath": path }),
                false => output::replace(name, &blank, text).unwrap_or(json!(text)),
            }
        };
        fields.extend(
            output
                .as_ref()
                .map(|text| ("tool_response", response(text))),
        );
        fields.extend([("tool_name", json!(name)), ("tool_input", input)]);
    }
    Value::from_iter(fields)
}

fn tool(call: &Call) -> (&str, Value) {
    match call {
        Call::Shell { line } => ("Bash", json!({ "command": line })),
        Call::Read { path } => ("Read", json!({ "file_path": path })),
        Call::Search { root, glob: None } => ("Grep", json!({ "pattern": ".", "path": root })),
        Call::Search { root, glob } => (
            "Grep",
            json!({ "pattern": ".", "path": root, "glob": glob }),
        ),
        Call::Write { path, text } => ("Write", json!({ "file_path": path, "content": text })),
        Call::Fetch { url } => ("WebFetch", json!({ "url": url, "prompt": "Summarise it." })),
        Call::Named { name, input } => (name, input.clone()),
    }
}
