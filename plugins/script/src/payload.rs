//! Turns an event into the payloads that Claude Code would send.

use hookwall_sdk::{Event, EventKind, Result, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::trigger::Matcher;

pub(crate) struct Payload {
    /// The JSON that the script reads.
    pub(crate) text: String,
    /// Empty at an event without a tool.
    pub(crate) tool: String,
    /// The tool's arguments. `None` if they are the event's own.
    pub(crate) input: Option<Value>,
}

/// The fields that select a payload. The others are not parsed.
#[derive(Deserialize)]
struct Head {
    hook_event_name: Option<String>,
    tool_name: Option<String>,
    source: Option<String>,
    trigger: Option<String>,
    reason: Option<String>,
}

impl Head {
    fn is_matched(&self, matcher: &Matcher) -> bool {
        let subjects = [&self.tool_name, &self.source, &self.trigger, &self.reason];
        let subject = subjects.into_iter().find_map(Option::as_ref);
        // A hook for `PostToolUse` is not started when the tool has failed.
        self.hook_event_name.as_deref() != Some("PostToolUseFailure")
            && subject.is_none_or(|subject| matcher.matches(subject))
    }
}

/// The payloads that `matcher` selects. One call of another agent may become several.
pub(crate) fn all(event: &Event, matcher: &Matcher) -> Result<Vec<Payload>> {
    if event.agent() == "claude-code" {
        let text = event.raw();
        let head: Head = serde_json::from_str(&text)?;
        if head.hook_event_name.is_some() {
            let is_matched = head.is_matched(matcher);
            let (tool, input) = (head.tool_name.unwrap_or_default(), None);
            return Ok(Vec::from_iter(is_matched.then_some(Payload {
                text,
                tool,
                input,
            })));
        }
    }

    let common = common_fields(event)?;
    let Some(name) = event.tool_name() else {
        let (text, tool, input) = (common.to_string(), String::new(), None);
        let is_matched = Head::deserialize(&common)?.is_matched(matcher);
        return Ok(Vec::from_iter(is_matched.then_some(Payload {
            text,
            tool,
            input,
        })));
    };
    let mut calls = translated_calls(event, matcher);
    // A hook that was written for this agent names the tool itself.
    let is_named = matches!(matcher, Matcher::Names(_)) && calls.iter().all(|(it, _)| *it != name);
    if calls.is_empty() || is_named || event.tool_kind() == Some(ToolKind::Other) {
        calls.push((&name, event.tool_input()?));
    }
    calls.retain(|(tool, _)| matcher.matches(tool));

    let payload = |(tool, input): (&str, Value)| {
        let id = event.call_id().unwrap_or_default();
        let response = event
            .tool_output()
            .map(|text| json!({ "tool_response": response(tool, &input, &text) }));
        let call = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": id });
        Payload {
            text: merged([common.clone(), call].into_iter().chain(response)).to_string(),
            tool: tool.into(),
            input: Some(input),
        }
    };
    Ok(calls.into_iter().map(payload).collect())
}

fn common_fields(event: &Event) -> Result<Value> {
    let (name, own) = match event.kind() {
        EventKind::PreToolUse => ("PreToolUse", json!({})),
        EventKind::PermissionRequest => ("PermissionRequest", json!({})),
        EventKind::PostToolUse => ("PostToolUse", json!({})),
        EventKind::PromptSubmit => ("UserPromptSubmit", json!({ "prompt": event.prompt() })),
        EventKind::SessionStart => ("SessionStart", json!({ "source": "startup" })),
        EventKind::SessionEnd => ("SessionEnd", json!({ "reason": "other" })),
        EventKind::PreCompact => (
            "PreCompact",
            json!({ "trigger": "auto", "custom_instructions": "" }),
        ),
        EventKind::Stop => ("Stop", json!({ "stop_hook_active": false })),
        _ => return Err("Claude Code has no such event".into()),
    };
    let common = json!({
        "session_id": event.session_id(),
        "transcript_path": "",
        "cwd": event.cwd(),
        "permission_mode": "default",
        "hook_event_name": name,
    });
    Ok(merged([common, own]))
}

fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = objects.into_iter().filter_map(|object| match object {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    fields.flatten().collect()
}

/// A call of one of Claude Code's tools for each thing that the event's call would do.
fn translated_calls<'a>(event: &Event, matcher: &Matcher) -> Vec<(&'a str, Value)> {
    let mut calls = Vec::new();
    if event.tool_kind() == Some(ToolKind::Mcp) {
        return calls;
    }
    let commands = event.commands().into_iter();
    calls.extend(commands.map(|it| ("Bash", json!({ "command": it.line }))));
    let reads = event.reads().into_iter();
    calls.extend(reads.map(|path| ("Read", json!({ "file_path": path }))));
    for search in event.searches() {
        let glob = search.glob.map(|glob| json!({ "glob": glob }));
        let input = json!({ "pattern": "", "path": search.root });
        calls.push(("Grep", merged([input].into_iter().chain(glob))));
    }
    for path in event.writes() {
        let text = event.new_text(&path).unwrap_or_default();
        // Other agents have one tool for both, so a hook for either must see every write.
        calls.push(match matcher.matches("Write") {
            true => ("Write", json!({ "file_path": path, "content": text })),
            false => {
                let old = event.old_text(&path).unwrap_or_default();
                let input = json!({ "file_path": path, "old_string": old, "new_string": text });
                ("Edit", input)
            }
        });
    }
    let urls = event.urls().into_iter();
    calls.extend(urls.map(|url| ("WebFetch", json!({ "url": url, "prompt": "" }))));
    calls
}

fn response(tool: &str, input: &Value, text: &str) -> Value {
    let path = input.get("file_path");
    match tool {
        "Bash" => json!({ "stdout": text, "stderr": "", "interrupted": false }),
        "Read" => json!({ "type": "text", "file": { "filePath": path, "content": text } }),
        "Grep" => json!({ "mode": "content", "content": text }),
        "Write" | "Edit" => json!({ "filePath": path }),
        "WebFetch" => json!({ "result": text }),
        _ => json!([{ "type": "text", "text": text }]),
    }
}
