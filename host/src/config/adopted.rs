//! The native hooks whose place a plugin has taken.

use super::entry::{Entry, Result, get};

/// One entry of a plugin's `adopted`. `uninstall` puts the hook back from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adopted {
    /// The agent whose settings had the hook.
    pub agent: String,
    /// Which of its files that was.
    pub file: String,
    /// The agent's name for the event.
    pub event: String,
    /// The matcher of the hook's group, if that had one.
    pub matcher: Option<String>,
    /// The hook, as JSON.
    pub hook: String,
}

impl Adopted {
    pub(super) fn read(table: Entry) -> Result<Self> {
        let entries = table.table_with_keys(&["agent", "file", "event", "matcher", "hook"])?;
        let optional = |key| {
            get(&entries, key)
                .map(|it| it.string().map(String::from))
                .transpose()
        };
        let text = |key| {
            optional(key)?
                .ok_or_else(|| table.error(format!("an entry of `adopted` has no `{key}`")))
        };
        Ok(Self {
            agent: text("agent")?,
            file: text("file")?,
            event: text("event")?,
            matcher: optional("matcher")?,
            hook: text("hook")?,
        })
    }
}
