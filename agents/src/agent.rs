//! The trait that each agent's adapter implements.

use std::path::{Path, PathBuf};

use hookwall_core::{Decision, Dialect, Event, EventKind, InputError, Payload};
use serde_json::Value;

use crate::{Abilities, Edit, Format, InstalledHooks, Scope, SetupProblem, SyntheticEvent, events};

/// Static facts about an agent.
pub struct Profile {
    /// Its name on the command line and in events.
    pub name: &'static str,
    /// The events for which `init` installs hooks, with the agent's names for them.
    pub events: &'static [(&'static str, EventKind)],
    /// The names of its executables: first the terminal program, then any other.
    pub programs: &'static [&'static str],
    /// Other files and folders in its [folder](Agent::folder) that can disable or add hooks.
    pub switches: &'static [&'static str],
    /// An environment variable that it sets for the commands that it runs.
    pub shell_variable: &'static str,
    /// The JSON pointer to `allow`, `ask` or `deny` in an answer at `pre-tool-use`.
    pub permission: &'static str,
    /// What it never shows to a hook.
    pub blind_spots: &'static [&'static str],
    /// Whether the adapter has been tested against the real agent.
    pub was_run: bool,
    pub(crate) dialect: &'static dyn Dialect,
    pub(crate) format: &'static dyn Format,
    pub(crate) folder: fn(&Path) -> PathBuf,
    pub(crate) settings_file: fn(Scope) -> PathBuf,
}

/// An adapter for one agent's hook protocol and settings.
pub trait Agent: Sync {
    /// Static facts about the agent.
    fn profile(&self) -> &'static Profile;

    /// Its name on the command line and in events.
    fn name(&self) -> &'static str {
        self.profile().name
    }

    /// The event that `payload` says it is for, whichever hook received it.
    fn stated_kind(&self, payload: &Payload) -> Option<EventKind> {
        events::stated(self.profile().events, payload)
    }

    /// The gate that `payload` is for, if it reached a hook that was configured for another event.
    ///
    /// The agent reads our answer as an answer to that gate, so the deny must use that gate's
    /// format.
    fn misplaced_gate(&self, payload: &Payload, configured: EventKind) -> Option<EventKind> {
        (self.stated_kind(payload)).filter(|&kind| kind.is_gate() && kind != configured)
    }

    /// Reads a payload, which must be for the `expected` event if one is given.
    ///
    /// It reads no file and none of the agent's environment variables. [`Self::locate`] does that.
    fn event(&self, payload: Payload, expected: Option<EventKind>) -> Result<Event, InputError>;

    /// Completes a local event with facts from the hook's environment and the disk.
    fn locate(&self, _event: &mut Event) -> Result<(), InputError> {
        Ok(())
    }

    /// If `event` is about to give a tool's output to the model, a `post-tool-use` event for that
    /// output.
    fn nested_output(&self, _event: &Event) -> Option<Event> {
        None
    }

    /// If the call in `event` passes two gates, the tool name that it had at the first.
    fn earlier_name(&self, _event: &Event) -> Option<String> {
        None
    }

    /// Interprets the arguments of its tools.
    fn dialect(&self) -> &'static dyn Dialect {
        self.profile().dialect
    }

    /// The payloads that the agent would send for `synthetic`: one for each tool that can make the
    /// call, the usual tool first. Empty if the agent has no such event or tool.
    fn payloads(&self, synthetic: &SyntheticEvent) -> Vec<Value>;

    /// Each of those [payloads](Self::payloads), with the event that is read from it.
    fn simulate(&self, synthetic: &SyntheticEvent) -> Vec<(String, Event)> {
        let read = |payload: Value| {
            let payload = payload.to_string();
            let parsed = Payload::parse(payload.as_bytes()).ok()?;
            Some((
                payload,
                self.event(parsed, Some(synthetic.event.kind)).ok()?,
            ))
        };
        self.payloads(synthetic)
            .into_iter()
            .filter_map(read)
            .collect()
    }

    /// The event of a plugin that stands for a hook at the agent's event `name`, if there is one.
    fn kind_for_hook(&self, name: &str) -> Option<EventKind> {
        events::kind(self.profile().events, Some(name), None).ok()
    }

    /// Which parts of `decision` the agent can express at `event`.
    ///
    /// An implementation must list every event, which Clippy checks. Its wildcard arm, for events
    /// that are added later, must be able to deny.
    fn abilities(&self, event: &Event, decision: &Decision) -> Abilities;

    /// Turns `decision` into one that this agent can express. See [`Abilities`].
    fn downgrade(&self, event: &Event, decision: Decision) -> Decision {
        self.abilities(event, &decision)
            .downgrade(event.kind, decision)
    }

    /// The answer for a [downgraded](Self::downgrade) decision. `None` means that nothing is
    /// printed.
    fn answer(&self, event: &Event, decision: &Decision) -> Option<Value>;

    /// The same answer as a message for stderr, if exit code 2 can express it.
    fn blocking_message(&self, _event: &Event, _decision: &Decision) -> Option<String> {
        None
    }

    /// Serializes an answer in a form that the agent can read.
    fn print(&self, answer: &Value) -> String {
        answer.to_string()
    }

    /// The agent's configuration folder for the user with this home folder.
    fn folder(&self, home: &Path) -> PathBuf {
        (self.profile().folder)(home)
    }

    /// Whether it has settings of this scope.
    fn has_scope(&self, _scope: Scope<'_>) -> bool {
        true
    }

    /// The file that holds its hooks, in a scope that it has.
    fn settings_file(&self, scope: Scope<'_>) -> PathBuf {
        (self.profile().settings_file)(scope)
    }

    /// The settings of `project` that its team commits, if the agent has local ones besides.
    fn shared_settings_file(&self, _project: &Path) -> Option<PathBuf> {
        None
    }

    /// Reads and edits the hooks in its settings file.
    fn format(&self) -> &'static dyn Format {
        self.profile().format
    }

    /// Other files that the agent needs before it loads the settings file, in the order to write
    /// them.
    fn companions(&self, _scope: Scope<'_>) -> Vec<(PathBuf, &'static dyn Edit)> {
        Vec::new()
    }

    /// Finds the settings that keep the installed hooks from running.
    fn setup_problems(&self, _installed: &InstalledHooks) -> Vec<SetupProblem> {
        Vec::new()
    }

    /// Advice to show the user after hookwall's hooks are removed from these settings.
    fn after_uninstall(&self, _settings: &str) -> Option<&'static str> {
        None
    }
}
