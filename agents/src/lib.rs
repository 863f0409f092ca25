//! The hook protocols of coding agents: payload in, answer out, and the settings
//! that make an agent call hookwall.
//!
//! This crate knows no WebAssembly and writes no file. It serves the `hookwall`
//! program, and its API may change in any release.

mod abilities;
mod claude_code;
mod document;
mod settings;
mod sketch;

use std::path::{Path, PathBuf};
use std::time::Duration;

use hookwall_core::{Decision, Dialect, Event, EventKind, InputError, Payload};
use serde_json::Value;

pub use abilities::Abilities;
pub use claude_code::ScriptHook;
pub use settings::SettingsError;
pub use sketch::{Call, Sketch};

/// Every supported agent.
pub const AGENTS: &[&dyn Agent] = &[&claude_code::ClaudeCode];

/// One agent's side of hooks.
pub trait Agent: Sync {
    /// Its name on the command line and in events.
    fn name(&self) -> &'static str;

    /// Reads a payload, which must be for `expected` if that is given.
    fn event(&self, payload: Payload, expected: Option<EventKind>) -> Result<Event, InputError>;

    /// What makes sense of its tools' arguments.
    fn dialect(&self) -> &'static dyn Dialect;

    /// The payload that it would send for a made-up event.
    fn payload(&self, sketch: &Sketch) -> Value;

    /// Which parts of `decision` it can be told at `event`.
    fn abilities(&self, event: &Event, decision: &Decision) -> Abilities;

    /// The decision as it will take effect in this agent.
    fn fit(&self, event: &Event, decision: Decision) -> Decision {
        self.abilities(event, &decision).fit(decision)
    }

    /// What to print for a decision that has been [fitted](Self::fit). `None` is silence.
    fn answer(&self, event: &Event, decision: &Decision) -> Option<Value>;

    /// The file that holds its hooks.
    fn settings_file(&self, scope: Scope<'_>) -> PathBuf;

    /// The text of that file with hookwall's hooks in it, and nothing else changed.
    fn install(&self, settings: &str, wiring: &Wiring) -> Result<String, SettingsError>;

    /// The text of that file without them.
    fn uninstall(&self, settings: &str) -> Result<String, SettingsError>;

    /// What in these settings would keep hooks from running, if anything.
    fn obstacle(&self, settings: &str) -> Option<&'static str>;
}

/// Whose settings are meant.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// Those of the user with this home folder.
    User(&'a Path),
    /// The local, uncommitted ones of the project in this folder.
    Project(&'a Path),
}

/// How an agent is to call hookwall. Paths are absolute: a project can set a
/// hook's `PATH` and `HOME`.
#[derive(Clone, Debug)]
pub struct Wiring {
    /// The `hookwall` program.
    pub program: String,
    /// The user's home folder, which is what `~` means in the configuration.
    pub user_home: String,
    /// What follows `hook AGENT EVENT`.
    pub options: Vec<String>,
    /// The agent's settings file, which is the way out if the program is gone.
    pub settings_file: String,
    /// How long hookwall may take to answer.
    pub deadline: Duration,
    /// The events that must be blocked if it gives no answer.
    pub blocking: Vec<EventKind>,
}
