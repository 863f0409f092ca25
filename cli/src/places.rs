//! Where the user's files are, and the host that is built from them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hookwall_agents::{AGENTS, Scope};
use hookwall_host::{AuditLog, Config, Host};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Files")]
pub(crate) struct Places {
    /// The folder of the configuration, cache and audit log [default: $HOOKWALL_HOME or ~/.hookwall]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Read this file in place of the folder's config.toml
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Places {
    pub(crate) fn home(&self) -> Result<PathBuf> {
        let from_environment = || std::env::var_os("HOOKWALL_HOME").filter(|dir| !dir.is_empty());
        let chosen = self
            .home
            .clone()
            .or_else(|| from_environment().map(Into::into));
        absolute(&chosen.unwrap_or_else(|| "~/.hookwall".into()))
    }

    /// The file that `--config` names.
    pub(crate) fn config_file(&self) -> Result<Option<PathBuf>> {
        self.config.as_deref().map(absolute).transpose()
    }

    pub(crate) fn config(&self) -> Result<Config> {
        Ok(match self.config_file()? {
            Some(file) => Config::from_file(&file)?,
            None => Config::from_home(&self.home()?)?,
        })
    }

    pub(crate) fn audit_log(&self) -> Result<AuditLog> {
        Ok(AuditLog::new(self.home()?.join("audit.jsonl")))
    }

    /// A host that loads only the plugins that it is asked about.
    pub(crate) fn host(&self, config: Config) -> Result<Host> {
        let mut builder = Host::builder(config).home(self.home()?).lazy();
        // The guard knows agents' settings by name, but not where a link to one of them leads.
        let settings = std::env::home_dir().into_iter().flat_map(|home| {
            AGENTS
                .iter()
                .map(move |agent| agent.settings_file(Scope::User(&home)))
        });
        for file in settings.chain(std::env::current_exe()) {
            builder = builder.protect(file);
        }
        Ok(builder.build()?)
    }
}

pub(crate) fn user_home() -> Result<PathBuf> {
    std::env::home_dir().context("there is no home folder; set HOME, or pass --home")
}

/// Expands `~` too, which a shell leaves alone in `--home=~/x`.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    let path = match path.strip_prefix("~") {
        Ok(rest) => user_home()?.join(rest),
        Err(_) => path.into(),
    };
    std::path::absolute(&path).with_context(|| format!("cannot locate {}", path.display()))
}
