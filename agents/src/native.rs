//! The hooks in an agent's settings that are not hookwall's.

use serde_json::Value;

/// A hook that the agent starts itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NativeHook {
    /// The agent's name for the event.
    pub event: String,
    /// The matcher of its group, if that has one.
    pub matcher: Option<String>,
    /// Its entry in the settings.
    pub handler: Value,
}

impl NativeHook {
    /// The text under `key` in its entry.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.handler.get(key)?.as_str()
    }

    /// Its program and arguments, if the agent starts it without a shell.
    pub fn words(&self) -> Option<Vec<&str>> {
        let arguments = self.handler.get("args")?.as_array()?.iter();
        let arguments = arguments.filter_map(Value::as_str);
        Some(self.text("command").into_iter().chain(arguments).collect())
    }

    /// Its command as one line of shell. A hook of another type has its address or its prompt.
    pub fn command(&self) -> String {
        let keys = ["command", "bash", "url", "prompt", "type"];
        let written = || keys.into_iter().find_map(|key| self.text(key));
        (self.words().map(|words| words.join(" "))).unwrap_or(written().unwrap_or_default().into())
    }
}
