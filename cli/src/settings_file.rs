//! Which settings file of an agent's is meant.

use std::path::PathBuf;

use anyhow::Result;
use hookwall_agents::{Agent, Scope};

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
