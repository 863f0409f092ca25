//! Finds the hooks that agents still start themselves.

use std::path::Path;

use anyhow::{Context, Result};
use hookwall_agents::{AGENTS, Agent, ClaudePlugin, NativeHook, Scope};
use hookwall_author::adopt::{self, Guard, Left};
use hookwall_host::internal::Adopted;
use hookwall_host::{Config, Mode};

use crate::settings_file::{Folders, SettingsFile};
use crate::terminal::inline;
use crate::text_file;

/// Starts the `file` of a hook that is from one of Claude Code's plugins. The plugin's id follows.
pub(crate) const OF_PLUGIN: &str = "plugin:";

/// A native hook, and where it is from.
#[derive(Clone)]
pub(crate) struct Found {
    pub(crate) agent: &'static dyn Agent,
    /// As in [`Adopted::file`].
    pub(crate) file: String,
    pub(crate) hook: NativeHook,
    pub(crate) folders: adopt::Folders,
}

impl Found {
    pub(crate) fn new(settings: &SettingsFile, hook: NativeHook, config_folder: &Path) -> Self {
        let project =
            matches!(settings.scope, Scope::Project(_)).then(|| settings.folders.project.clone());
        Self {
            agent: settings.agent,
            file: settings.name(),
            hook,
            folders: adopt::Folders {
                home: settings.folders.home.clone(),
                project,
                plugin: None,
                config: config_folder.into(),
            },
        }
    }

    pub(crate) fn guard(&self) -> Result<Guard, Left> {
        Guard::read(self.agent, &self.hook, &self.folders)
    }

    /// What a plugin's table keeps of it.
    pub(crate) fn record(&self) -> Adopted {
        Adopted {
            agent: self.agent.name().into(),
            file: self.file.clone(),
            event: self.hook.event.clone(),
            matcher: self.hook.matcher.clone(),
            hook: self.hook.handler.to_string(),
        }
    }
}

/// The hooks among `records` that were taken from `settings`.
pub(crate) fn taken_from<'a>(
    settings: &SettingsFile,
    records: impl IntoIterator<Item = &'a Adopted>,
) -> Result<Vec<NativeHook>> {
    let own = (records.into_iter())
        .filter(|it| it.agent == settings.agent.name() && it.file == settings.name());
    let hook = |record: &Adopted| {
        Ok(NativeHook {
            event: record.event.clone(),
            matcher: record.matcher.clone(),
            handler: serde_json::from_str(&record.hook)
                .context("a `hook` under `adopted` is not JSON")?,
        })
    };
    own.map(hook).collect()
}

/// The hooks in `settings`, and if those are the user's, in the plugins that they enable.
pub(crate) fn find(settings: &SettingsFile, config_folder: &Path) -> Result<Vec<Found>> {
    let read = || {
        anyhow::Ok(
            settings
                .agent
                .format()
                .native_hooks(&text_file::read(&settings.path)?.unwrap_or_default())?,
        )
    };
    let hooks = read().with_context(|| format!("cannot read {}", settings.path.display()))?;
    let mut found = Vec::from_iter(
        hooks
            .into_iter()
            .map(|hook| Found::new(settings, hook, config_folder)),
    );
    let Scope::User(home) = settings.scope else {
        return Ok(found);
    };
    for plugin in ClaudePlugin::enabled_by(&settings.path, home) {
        let hooks = plugin
            .hooks()
            .with_context(|| format!("cannot read the hooks of {}", plugin.root.display()))?;
        found.extend(hooks.into_iter().map(|hook| {
            let mut found = Found::new(settings, hook, config_folder);
            (found.file, found.folders.plugin) = (
                format!("{OF_PLUGIN}{}", plugin.id),
                Some(plugin.root.clone()),
            );
            found
        }));
    }
    Ok(found)
}

/// Describes each guard here that lets a call run when it fails, and gives the command that ends
/// that. Settings that cannot be read are for other checks to report.
pub(crate) fn failing_open(
    folders: &Folders,
    config: &Config,
) -> Vec<(&'static dyn Agent, String, &'static str)> {
    let scopes = [
        (Scope::User(&folders.home), "hookwall adopt"),
        (Scope::Project(&folders.project), "hookwall adopt --project"),
    ];
    let adopted = Vec::from_iter(
        config
            .plugins
            .iter()
            .filter(|it| it.enabled && it.mode == Mode::Enforce)
            .flat_map(|it| &it.adopted),
    );
    let mut guards = Vec::new();
    for (scope, command) in scopes.into_iter().take(if folders.home == folders.project {
        1
    } else {
        2
    }) {
        for settings in folders.files(AGENTS, scope).unwrap_or_default() {
            let mut found = find(&settings, &folders.project).unwrap_or_default();
            found.retain(|it| {
                !adopted.contains(&&it.record())
                    && it
                        .guard()
                        .map_or_else(|left| matches!(left, Left::Missing(_)), |it| it.fails_open)
            });
            guards.extend(found.iter().map(|it| {
                let text = format!(
                    "the native guard `{}` lets a call run when it fails",
                    inline(it.hook.command(), 100)
                );
                (it.agent, text, command)
            }));
        }
    }
    guards
}
