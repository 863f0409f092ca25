//! The variables that a line sets for the programs that it runs.

use std::collections::BTreeMap;

use crate::analysis::Action;
use crate::flow::Source;
use crate::parameter::{ON, TRACE};
use crate::shell::{MAX_COMMAND_VARIABLES, MAX_NAME_BYTES, Shell};
use crate::text::without_markers;

/// Every command repeats the values, so only the start of each is kept.
const MAX_VALUE_BYTES: usize = 256;
/// Each byte is also written as JSON, and read again by every plugin.
const WORK_PER_BYTE: usize = 4;

impl Shell<'_> {
    /// A script's exports are left out. They are many, and the agent has not chosen them.
    pub(crate) fn export(&mut self, name: &str) {
        if self.context.script.is_none()
            && self.exported_names.len() < MAX_COMMAND_VARIABLES
            && name.len() <= MAX_NAME_BYTES
        {
            self.exported_names.insert(without_markers(name));
        }
    }

    /// Records that the variables in the file at `path` go into the environment.
    pub(crate) fn export_file(&mut self, path: &str) {
        self.with(
            |context| context.exporting = true,
            |shell| shell.record_file(Action::Load, path, false),
        );
    }

    /// Whether the shell would print each assignment that it takes from the file at `path`, under `set -x`.
    pub(crate) fn is_traced(&mut self, path: &str) -> bool {
        self.variables.get(TRACE).as_deref() == Some(ON) && self.is_file(path)
    }

    /// Follows `body` in a process of its own. The files that it loads into its environment do not reach
    /// ours, so they count as shown only if it has looked at its secrets itself.
    pub(crate) fn child_process(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        let (exported, sources) = (self.exported.len(), self.sources.len());
        let printed = self.subshell(body);
        let has_looked = || self.sources.iter().skip(sources).any(Source::is_secret);
        // In `export $(cat FILE)`, it is we who load the file.
        if self.exported.len() > exported && !self.context.exporting && !has_looked() {
            self.exported.truncate(exported);
        }
        printed
    }

    pub(crate) fn command_environment(&mut self) -> BTreeMap<String, String> {
        let names = (self.exported_names.iter()).chain(self.context.variables.iter());
        let environment = BTreeMap::from_iter(names.filter_map(|name| {
            let value = self.variables.get(name)?;
            let start = value.get(..value.floor_char_boundary(MAX_VALUE_BYTES))?;
            Some((name.clone(), without_markers(start)))
        }));
        let bytes = environment.iter().map(|(name, it)| name.len() + it.len());
        self.charge(bytes.sum::<usize>() * WORK_PER_BYTE);
        environment
    }
}
