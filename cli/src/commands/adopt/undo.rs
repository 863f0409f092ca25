//! What `uninstall` needs in order to undo `adopt`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use hookwall_agents::{Agent, NativeHook, Scope};
use hookwall_host::Config;
use hookwall_host::internal::{Adopted, Pins, Project, Trust};

use super::copies;
use crate::config_file::{self, ConfigFile};
use crate::native_hooks::taken_from;
use crate::paths::Paths;
use crate::settings_file::SettingsFile;

/// The hooks that one configuration has adopted, by the name of their plugin.
#[derive(Default)]
pub(crate) struct AdoptedHooks {
    config_file: Option<ConfigFile>,
    records: Vec<(String, Adopted)>,
}

impl AdoptedHooks {
    pub(crate) fn read(paths: &Paths, scope: Scope) -> Result<Self> {
        let located = match scope {
            Scope::System => return Ok(Self::default()),
            Scope::User(_) => ConfigFile::locate(paths, false),
            Scope::Project(root) => ConfigFile::at_top_of(paths, &root.canonicalize()?),
        };
        // `adopt` cannot have written a file that these refuse.
        let found = located.and_then(|file| Ok((file.text()?, file))).ok();
        let Some((text, config_file)) = found.filter(|(text, _)| text.contains("adopted")) else {
            return Ok(Self::default());
        };
        let mut records = Vec::new();
        let read = config_file::edited(&text, |document| {
            for name in document.names() {
                records.extend(
                    document
                        .adopted(name)
                        .into_iter()
                        .map(|it| (name.into(), it)),
                );
            }
            Ok(())
        });
        read.with_context(|| {
            format!(
                "mend {} first, since it holds the adopted hooks",
                config_file.path.display()
            )
        })?;
        Ok(Self {
            config_file: Some(config_file),
            records,
        })
    }

    pub(crate) fn taken_from(&self, settings: &SettingsFile) -> Result<Vec<NativeHook>> {
        taken_from(settings, self.records.iter().map(|(_, record)| record))
    }

    /// Removes the plugins that stood for hooks of `agents`. A project's other plugins keep their
    /// trust, and a file that has nothing else goes.
    pub(crate) fn remove_tables(&self, paths: &Paths, agents: &[&dyn Agent]) -> Result<()> {
        let records = self
            .records
            .iter()
            .filter(|(_, it)| agents.iter().any(|agent| agent.name() == it.agent));
        let names = Vec::from_iter(records.map(|(name, _)| name.as_str()));
        let Some(file) = self.config_file.as_ref().filter(|_| !names.is_empty()) else {
            return Ok(());
        };
        let (home, is_project) = (paths.home()?, file.path.ends_with(Project::FILE));
        let (trust, limit) = (Trust::new(&home), Config::default().component_mib);
        let read = |path: &Path| Project::read(path).ok().filter(|_| is_project);
        let agreed = read(&file.path)
            .and_then(|project| trust.record(&project).filter(|it| it.is_of(&project)));
        file.edit(|document| {
            names.iter().for_each(|name| document.remove(name));
            Ok(())
        })?;
        copies::remove_unused(file);
        if is_project && file.text()?.trim() == "version = 1" {
            // A trusted project whose file is missing denies every call.
            trust.revoke(file.folder())?;
            fs::remove_file(&file.path)?;
        } else if let Some((project, agreed)) = read(&file.path).zip(agreed)
            && let Ok(pins) = Pins::take(&project, &home, limit)
            && pins.are_among(&agreed, &[])
        {
            trust.grant(&project, &pins)?;
        }
        Ok(())
    }
}
