//! An event in no agent's words, from which each agent makes the payload that it would send.

use hookwall_core::{Event, EventKind, ToolCall, ToolKind};
use serde_json::{Value, json};

/// An event that is made up, for trying plugins out.
#[derive(Clone, Debug)]
pub struct Sketch {
    /// All but the tool call, which is `call`.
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

impl Sketch {
    /// The event before `line` runs, here and now.
    pub fn shell(line: &str) -> Self {
        Self {
            event: Event::new(EventKind::PreToolUse),
            call: Some(Call::Shell { line: line.into() }),
            output: None,
        }
    }

    /// The event as a program that embeds hookwall would make it, with conventional keys.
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
