//! The SDK inside a guest, where it talks to the host.

use bindings::exports::hookwall::plugin::handler;
pub(crate) use bindings::hookwall::plugin::event;
use bindings::hookwall::plugin::{context, host, rewrite};

use super::Handler;
use crate::{Command, Event, EventKind, Search, ToolKind, Verdict};

#[allow(unsafe_code, reason = "generated calls across the component ABI")]
pub mod bindings {
    wit_bindgen::generate!({ world: "hook", pub_export_macro: true });
}

pub fn handle(handler: Handler) -> Result<handler::Verdict, String> {
    // Without this, a panic is a bare trap.
    std::panic::set_hook(Box::new(|panic| host::log(&panic.to_string())));
    Ok(match handler(&Event(Backend), host::settings)? {
        Verdict::Pass => handler::Verdict::Pass,
        Verdict::Ask(reason) => handler::Verdict::Ask(reason),
        Verdict::Deny(reason) => handler::Verdict::Deny(reason),
        Verdict::Approve(reason) => handler::Verdict::Approve(reason),
    })
}

#[derive(Debug)]
pub(crate) struct Backend;

impl Backend {
    pub(crate) fn kind(&self) -> EventKind {
        event::kind().as_str().into()
    }

    pub(crate) fn tool_kind(&self) -> Option<ToolKind> {
        event::tool_kind().as_deref().map(Into::into)
    }

    pub(crate) fn commands(&self) -> Vec<Command> {
        let commands = event::commands().into_iter();
        commands
            .map(|event::Command { line, cwd }| Command { line, cwd })
            .collect()
    }

    pub(crate) fn searches(&self) -> Vec<Search> {
        let searches = event::searches().into_iter();
        searches
            .map(|event::Search { root, glob }| Search { root, glob })
            .collect()
    }

    pub(crate) fn new_text(&self, path: &str) -> Option<String> {
        event::new_text(path)
    }

    pub(crate) fn log(&self, message: &str) {
        host::log(message);
    }

    pub(crate) fn warn(&self, message: &str) {
        host::warn(message);
    }

    pub(crate) fn inform(&self, text: &str) {
        context::inform(text);
    }

    pub(crate) fn set_command(&self, line: &str) {
        rewrite::set_command(line);
    }

    pub(crate) fn set_input(&self, json: &str) {
        rewrite::set_input(json);
    }

    pub(crate) fn set_output(&self, text: &str) {
        rewrite::set_output(text);
    }
}
