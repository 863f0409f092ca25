//! Claude Code's own plugins, which may bring hooks.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::SETTINGS;
use super::setup::folder;
use crate::document::list;
use crate::problems::{setting, text};
use crate::{Format, NativeHook, SettingsError};

const HOOKS_FILE: &str = "hooks/hooks.json";
const MANIFEST: &str = ".claude-plugin/plugin.json";

/// The folder of a Claude Code plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaudePlugin {
    /// `NAME@MARKETPLACE` if it is installed, and otherwise the name of its folder.
    pub id: String,
    /// What `CLAUDE_PLUGIN_ROOT` names.
    pub root: PathBuf,
}

impl ClaudePlugin {
    /// The plugin in `root`, if that is one.
    pub fn at(root: &Path) -> Option<Self> {
        let id = root.file_name()?.to_string_lossy().into();
        let mut marks = [HOOKS_FILE, MANIFEST].into_iter();
        (marks.any(|file| root.join(file).is_file())).then(|| Self {
            id,
            root: root.into(),
        })
    }

    /// The installed plugins that the settings in `file` enable.
    pub fn enabled_by(file: &Path, home: &Path) -> Vec<Self> {
        let mut plugins =
            Self::installed(home, |id| setting(file, &format!("/enabledPlugins/{id}")));
        plugins.dedup_by(|later, earlier| later.id == earlier.id);
        plugins
    }

    /// Each installed copy of the plugins whose `switch` is on.
    pub(super) fn installed(home: &Path, switch: impl Fn(&str) -> Option<Value>) -> Vec<Self> {
        let all = setting(
            &folder(home).join("plugins/installed_plugins.json"),
            "/plugins",
        );
        let all = all.iter().filter_map(Value::as_object).flatten();
        let enabled = all.filter(|(id, _)| switch(id).is_some_and(|on| on != false));
        let copies = enabled.flat_map(|(id, copies)| {
            let roots =
                (list(Some(copies)).iter()).filter_map(|it| it.get("installPath")?.as_str());
            roots.map(|root| Self {
                id: id.clone(),
                root: root.into(),
            })
        });
        copies.collect()
    }

    /// Its hooks: those in `hooks/hooks.json`, and those that its manifest holds or names.
    pub fn hooks(&self) -> Result<Vec<NativeHook>, SettingsError> {
        let named = match setting(&self.root.join(MANIFEST), "/hooks") {
            Some(Value::Array(several)) => several,
            one => Vec::from_iter(one),
        };
        let mut hooks = Vec::new();
        for entry in [HOOKS_FILE.into()].into_iter().chain(named) {
            let settings = match entry {
                Value::String(file) => text(&self.root.join(file)),
                _ if entry.get("hooks").is_some() => entry.to_string(),
                events => json!({ "hooks": events }).to_string(),
            };
            let mut found = SETTINGS.native_hooks(&settings)?;
            found.retain(|hook| !hooks.contains(hook));
            hooks.extend(found);
        }
        Ok(hooks)
    }
}
