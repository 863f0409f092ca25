//! An agent's settings file, changed all at once or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hookwall_agents::{Agent, Scope, SettingsError};
use tempfile::NamedTempFile;

use crate::places::{absolute, user_home};

/// The arguments that `init` and `uninstall` share.
#[derive(clap::Args)]
pub(crate) struct Target {
    /// The agents whose settings to change
    #[arg(required = true, value_name = "AGENT", value_parser = crate::commands::agent())]
    pub(crate) agents: Vec<&'static dyn Agent>,
    /// Change the local, uncommitted settings of the project in this folder, not the user's
    #[arg(long)]
    pub(crate) project: bool,
}

impl Target {
    pub(crate) fn file(&self, agent: &dyn Agent) -> Result<PathBuf> {
        absolute(&match self.project {
            true => agent.settings_file(Scope::Project(&std::env::current_dir()?)),
            false => agent.settings_file(Scope::User(&user_home()?)),
        })
    }
}

/// Applies `change` to the text at `path`, and says whether that changed it.
pub(crate) fn edit(
    path: &Path,
    change: impl FnOnce(&str) -> Result<String, SettingsError>,
) -> Result<bool> {
    let edited = || {
        // A link into a dotfiles folder stays a link.
        let (file, before) = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => (path.into(), String::new()),
            _ => (path.canonicalize()?, fs::read_to_string(path)?),
        };
        let after = change(&before)?;
        if after != before {
            replace(&file, &after)?;
        }
        anyhow::Ok(after != before)
    };
    edited().with_context(|| format!("{} was left as it is", path.display()))
}

fn replace(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    if let Ok(metadata) = path.metadata() {
        ensure!(!metadata.permissions().readonly(), "it is read-only");
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
