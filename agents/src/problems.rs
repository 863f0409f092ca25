//! Problems that keep an installed hook from running, and helpers that read agents' settings to
//! find them.

use std::path::Path;

use serde_json::Value;

use crate::document::{Document, Syntax, list};
use crate::{Hook, Scope};

/// The largest settings file that is read. An untrusted project could supply one of any size.
const MAX_BYTES: u64 = 16 << 20;

/// hookwall's hooks in one settings file, and the folders in which the agent runs.
#[derive(Clone, Copy, Debug)]
pub struct InstalledHooks<'a> {
    /// The user's home folder.
    pub home: &'a Path,
    /// The folder in which the agent starts.
    pub project: &'a Path,
    /// The scope of the settings file.
    pub scope: Scope<'a>,
    /// The settings file.
    pub file: &'a Path,
    /// hookwall's hooks in that file.
    pub hooks: &'a [Hook],
}

/// A reason why the hooks do not run, and how to fix it.
#[derive(Debug)]
pub struct SetupProblem {
    /// The kind of problem.
    pub kind: SetupProblemKind,
    /// What is wrong, for the user to read.
    pub description: String,
    /// What the user should do about it.
    pub fix: String,
}

/// The kinds of [`SetupProblem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetupProblemKind {
    /// The agent rejects the file that holds the hooks.
    Invalid,
    /// The user's or the system's settings disable the hooks.
    SwitchedOff,
    /// The project's settings disable the hooks.
    Shadowed,
    /// The user has not yet trusted the hooks or the folder.
    Untrusted,
    /// The hooks run, but other code can overrule their answers.
    Overruled,
}

impl InstalledHooks<'_> {
    /// The problem that `setting` in `file` disables the hooks.
    pub(crate) fn disabled_by(&self, file: &Path, setting: &str) -> SetupProblem {
        let is_projects = file.starts_with(self.project) && !self.home.starts_with(self.project);
        SetupProblem {
            kind: match is_projects {
                true => SetupProblemKind::Shadowed,
                false => SetupProblemKind::SwitchedOff,
            },
            description: format!("{} has {setting}, so the hooks do not run", file.display()),
            fix: "remove that setting".into(),
        }
    }

    /// The problem that the agent ignores all of `file` because it contains `what`.
    pub(crate) fn invalid_file(&self, file: &Path, what: &str) -> SetupProblem {
        SetupProblem {
            kind: SetupProblemKind::Invalid,
            description: format!(
                "{} has {what}, so the agent loads none of it",
                file.display()
            ),
            fix: "correct that".into(),
        }
    }

    pub(crate) fn is_system(&self) -> bool {
        matches!(self.scope, Scope::System)
    }
}

/// The text of `file`. Empty if it is missing, unreadable, too large or not a regular file.
pub(crate) fn text(file: &Path) -> String {
    let is_plain = (file.metadata()).is_ok_and(|it| it.is_file() && it.len() <= MAX_BYTES);
    let text = is_plain.then(|| std::fs::read_to_string(file).ok());
    text.flatten().unwrap_or_default()
}

/// The value at `pointer` in a JSON file.
pub(crate) fn setting(file: &Path, pointer: &str) -> Option<Value> {
    let document = Document::parse(&text(file), Syntax::Commented).ok()?;
    document.value().ok()?.pointer_mut(pointer).map(Value::take)
}

/// The entries under `hooks` in a settings file, for all events.
pub(crate) fn entries(file: &Path) -> Vec<Value> {
    let events = setting(file, "/hooks").unwrap_or_default();
    let events = events.as_object().into_iter().flatten();
    let entries = events.flat_map(|(_, entries)| list(Some(entries)));
    entries.cloned().collect()
}

/// The items of the list at `pointer` in a JSON file. Empty if there is no list.
pub(crate) fn items(file: &Path, pointer: &str) -> Vec<Value> {
    list(setting(file, pointer).as_ref()).to_vec()
}

pub(crate) fn is_set(file: &Path, pointer: &str) -> bool {
    setting(file, pointer).is_some_and(|value| value == true)
}
