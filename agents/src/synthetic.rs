//! Synthetic events: agent-neutral descriptions from which each adapter builds the payload that its
//! agent would send.

use hookwall_core::{Event, EventKind, ToolCall, ToolKind};
use serde_json::{Map, Value, json};

use crate::events::{self, EventNames};

/// A tool's name and arguments, as one agent spells them.
pub(crate) type Tool = (String, Value);

/// A tool with these arguments. Null arguments are left out.
pub(crate) fn tool(name: &str, mut input: Value) -> Tool {
    if let Value::Object(fields) = &mut input {
        fields.retain(|_, value| !value.is_null());
    }
    (name.into(), input)
}

/// An event that no agent sent, for testing plugins.
#[derive(Clone, Debug)]
pub struct SyntheticEvent {
    /// The event without its tool call.
    pub event: Event,
    /// The call, where [`EventKind::has_tool`].
    pub call: Option<Call>,
    /// What the tool returned, at `post-tool-use`.
    pub output: Option<String>,
}

/// What a tool is asked to do. Paths are absolute.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Call {
    Shell {
        line: String,
    },
    Read {
        path: String,
    },
    Search {
        root: String,
        glob: Option<String>,
    },
    Write {
        path: String,
        text: String,
    },
    Fetch {
        url: String,
    },
    /// A tool by the agent's own name for it, or as `mcp__SERVER__TOOL`.
    Named {
        name: String,
        input: Value,
    },
}

impl SyntheticEvent {
    /// A `pre-tool-use` event for running `line` in the current folder.
    pub fn shell(line: &str) -> Self {
        Self {
            event: Event::new(EventKind::PreToolUse),
            call: Some(Call::Shell { line: line.into() }),
            output: None,
        }
    }

    /// Calls `payload` once for each tool that `tools` returns for the call, or once with `None` if
    /// the event has no call. Returns nothing if the event is not in `names`.
    pub(crate) fn payloads(
        &self,
        names: EventNames,
        tools: fn(&Call) -> Vec<Tool>,
        payload: impl Fn(&'static str, Option<Tool>) -> Value,
    ) -> Vec<Value> {
        let Some(name) = events::name(names, self.event.kind) else {
            return Vec::new();
        };
        match &self.call {
            Some(call) => Vec::from_iter(tools(call).into_iter().map(|it| payload(name, Some(it)))),
            None => vec![payload(name, None)],
        }
    }

    /// The payload fields that most agents share with Claude Code, except the tool's output.
    pub(crate) fn fields(&self, event_name: &str, tool: Option<Tool>) -> Map<String, Value> {
        let event = &self.event;
        let mut fields = vec![
            ("session_id", json!(event.session_id)),
            ("cwd", json!(event.cwd)),
            ("hook_event_name", json!(event_name)),
        ];
        fields.extend(match event.kind {
            EventKind::PromptSubmit => Some(("prompt", json!(event.prompt))),
            EventKind::SessionStart => Some(("source", json!("startup"))),
            EventKind::SessionEnd => Some(("reason", json!("other"))),
            EventKind::PreCompact => Some(("trigger", json!("auto"))),
            EventKind::Stop => Some(("stop_hook_active", json!(event.continued))),
            _ => None,
        });
        if let Some((name, input)) = tool {
            fields.extend([("tool_name", json!(name)), ("tool_input", input)]);
        }
        Map::from_iter(fields.into_iter().map(|(key, value)| (key.into(), value)))
    }

    /// The event as a program that embeds hookwall would build it, with conventional argument keys.
    pub fn embedded(&self) -> Event {
        let mut event = self.event.clone();
        event.tool = self.call.as_ref().map(|call| {
            let (kind, input) = match call {
                Call::Shell { line } => (ToolKind::Shell, json!({ "command": line })),
                Call::Read { path } => (ToolKind::Read, json!({ "path": path })),
                Call::Search { root, glob } => {
                    (ToolKind::Search, json!({ "path": root, "glob": glob }))
                }
                Call::Write { path, text } => {
                    (ToolKind::Write, json!({ "path": path, "content": text }))
                }
                Call::Fetch { url } => (ToolKind::Fetch, json!({ "url": url })),
                Call::Named { name, input } if name.starts_with("mcp__") => {
                    (ToolKind::Mcp, input.clone())
                }
                Call::Named { input, .. } => (ToolKind::Other, input.clone()),
            };
            let name = match call {
                Call::Named { name, .. } => name,
                _ => kind.as_str(),
            };
            let mut call = ToolCall::new(name, kind, input);
            call.output.clone_from(&self.output);
            call
        });
        event
    }
}
