//! Claude Code, as version 2.1.358 behaves.

mod answer;
mod output;
mod script;
mod sketch;
mod tools;
mod wiring;

use std::path::PathBuf;

use hookwall_core::{Decision, Dialect, Event, EventKind, InputError, Payload, ToolCall};
use serde_json::Value;

pub use script::ScriptHook;

use crate::{Abilities, Agent, Scope, SettingsError, Sketch, Wiring};

const NAME: &str = "claude-code";
/// A tool that fails reports through an event of its own.
const TOOL_FAILED: &str = "PostToolUseFailure";
const EVENTS: &[(&str, EventKind)] = &[
    ("PreToolUse", EventKind::PreToolUse),
    ("PermissionRequest", EventKind::PermissionRequest),
    ("PostToolUse", EventKind::PostToolUse),
    (TOOL_FAILED, EventKind::PostToolUse),
    ("UserPromptSubmit", EventKind::PromptSubmit),
    ("SessionStart", EventKind::SessionStart),
    ("SessionEnd", EventKind::SessionEnd),
    ("PreCompact", EventKind::PreCompact),
    ("Stop", EventKind::Stop),
];

pub(crate) struct ClaudeCode;

impl Agent for ClaudeCode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn event(
        &self,
        mut payload: Payload,
        expected: Option<EventKind>,
    ) -> Result<Event, InputError> {
        let fields = payload.fields();
        let name = fields.optional_text("hook_event_name")?;
        let mut event = Event::new(kind(name, expected)?);
        event.agent = NAME.into();
        event.payload = Some(payload.text());
        event.session_id = fields
            .optional_text("session_id")?
            .unwrap_or_default()
            .into();
        if let Some(cwd) = fields.optional_text("cwd")? {
            event.cwd = cwd.into();
        }
        // `cwd` follows the shell's `cd`, and this does not.
        let project = std::env::var("CLAUDE_PROJECT_DIR").ok();
        event.project_dir =
            (project.filter(|dir| dir.starts_with('/'))).unwrap_or(event.cwd.clone());
        let continued = fields.optional("stop_hook_active", "true or false", Value::as_bool)?;
        event.continued = continued.unwrap_or(false);

        if event.kind == EventKind::PromptSubmit {
            event.prompt = Some(fields.text("prompt")?.into());
        }
        if event.kind.has_tool() {
            let failed = name == Some(TOOL_FAILED);
            let tool = fields.text("tool_name")?.to_owned();
            let id = fields.optional_text("tool_use_id")?.map(Into::into);
            let output = match event.kind {
                EventKind::PostToolUse if failed => Some(fields.text("error")?.into()),
                EventKind::PostToolUse => {
                    Some(output::text(&tool, &payload.take("tool_response")?))
                }
                _ => None,
            };
            let mut call = ToolCall::new(&tool, tools::kind(&tool), payload.take("tool_input")?);
            call.dialect = self.dialect();
            call.id = id;
            call.output = output;
            event.tool = Some(call);
        }
        Ok(event)
    }

    fn dialect(&self) -> &'static dyn Dialect {
        &tools::Tools
    }

    fn payload(&self, sketch: &Sketch) -> Value {
        sketch::payload(sketch)
    }

    fn abilities(&self, event: &Event, decision: &Decision) -> Abilities {
        answer::abilities(event, decision)
    }

    fn answer(&self, event: &Event, decision: &Decision) -> Option<Value> {
        answer::answer(event, decision)
    }

    fn settings_file(&self, scope: Scope<'_>) -> PathBuf {
        match scope {
            Scope::Project(project) => project.join(".claude/settings.local.json"),
            Scope::User(home) => {
                let moved = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty());
                moved
                    .map_or_else(|| home.join(".claude"), PathBuf::from)
                    .join("settings.json")
            }
        }
    }

    fn install(&self, settings: &str, wiring: &Wiring) -> Result<String, SettingsError> {
        wiring::install(settings, wiring)
    }

    fn uninstall(&self, settings: &str) -> Result<String, SettingsError> {
        wiring::uninstall(settings)
    }

    fn obstacle(&self, settings: &str) -> Option<&'static str> {
        wiring::obstacle(settings)
    }
}

fn event_name(kind: EventKind) -> Option<&'static str> {
    let known = EVENTS.iter().find(|(_, known)| *known == kind);
    known.map(|(name, _)| *name)
}

fn kind(name: Option<&str>, expected: Option<EventKind>) -> Result<EventKind, InputError> {
    let Some(name) = name else {
        return Ok(expected.unwrap_or(EventKind::PreToolUse));
    };
    let found = EVENTS.iter().find(|(known, _)| *known == name);
    match (found, expected) {
        (Some(&(_, kind)), _) if expected.is_none_or(|expected| expected == kind) => Ok(kind),
        (_, Some(expected)) => Err(InputError::WrongEvent {
            found: name.into(),
            expected,
        }),
        (_, None) => Err(InputError::UnknownEvent(name.into())),
    }
}
