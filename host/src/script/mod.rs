//! Plugins that are no components: hook scripts, and native guards.
//!
//! Each is run by a component, its runtime. That is the bundled interpreter for Bash, the script's
//! own build for Python and JavaScript, and the bundled supervisor for a native guard.

mod git;
mod git_question;
mod language;
mod process;
mod references;
mod settings;
mod sources;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookwall_kernel::calls::{Caller, HostCalls, HostRequest, HostResponse, Output};
use hookwall_kernel::{PluginError, Seed};
use sha2::{Digest, Sha256};

pub use git_question::is_git_question;
pub use language::Language;
pub use process::missing_programs;
pub use settings::ScriptSettings;
pub use sources::Sources;

use crate::config::{Plugin, Source};

/// A script or a native guard whose files have been read and verified.
pub struct Script {
    /// Its files.
    pub sources: Sources,
    /// The hash of those.
    pub sha256: [u8; 32],
    /// Whether the events that it judges are from other machines.
    pub(crate) is_remote: bool,
}

impl Script {
    /// Where the component of a script in Python or JavaScript is, once it has been built. The path
    /// changes with all that goes into the build, so an outdated component never runs.
    pub fn built_file(sources: &Sources, plugin: &Plugin, home: &Path) -> PathBuf {
        let setting = |key| plugin.settings.get(key);
        let inputs = serde_json::json!([
            hex::encode(Sha256::digest(sources.bytes())),
            sources.entry.to_string_lossy(),
            plugin.events,
            plugin.layer.as_str() == "project",
            setting("matcher"),
            setting("arguments"),
        ]);
        let digest = hex::encode(Sha256::digest(inputs.to_string()));
        home.join("built").join(format!("{digest:.32}.wasm"))
    }
}

impl Plugin {
    /// Whether it is a native program, which runs outside the sandbox.
    pub fn is_native(&self) -> bool {
        matches!(self.source, Source::Command { .. })
    }

    /// The files of a script or a native guard, as far as they can be read now.
    #[doc(hidden)]
    pub fn script_files(&self, limit: u64) -> Vec<PathBuf> {
        let sources = Sources::read(&self.source, limit).ok().flatten();
        sources
            .iter()
            .flat_map(Sources::paths)
            .map(Into::into)
            .collect()
    }
}

/// Answers the requests with which a script starts a program, and passes all others on.
pub(crate) struct Programs<F> {
    pub(crate) others: Arc<dyn HostCalls>,
    /// Runs the plugin's own command, if it has one.
    pub(crate) run: F,
}

impl<F> HostCalls for Programs<F>
where
    F: Fn(&str, &Caller) -> Option<Result<Output, PluginError>> + Send + Sync,
{
    fn call(&self, request: &HostRequest, caller: Caller) -> Result<HostResponse, PluginError> {
        match request {
            HostRequest::GitCommand { path, arguments } => {
                git::run(&*self.others, caller, path, arguments).map(HostResponse::GitCommand)
            }
            HostRequest::RunProcess { stdin } if let Some(output) = (self.run)(stdin, &caller) => {
                output.map(HostResponse::RunProcess)
            }
            _ => self.others.call(request, caller),
        }
    }

    fn seed(&self) -> Seed {
        self.others.seed()
    }
}
