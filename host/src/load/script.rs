//! Loading a script or a native guard: verifying its files, and choosing the component that runs it.

use std::sync::{Arc, OnceLock};

use hookwall_core::text::clean;
use hookwall_kernel::Layer;
use sha2::{Digest, Sha256};

use super::error::{LoadError, Problem};
use super::lazy::LazyPlugin;
use super::loader::Loader;
use super::source::read_script;
use super::verifier::{Candidate, check_location};
use crate::bundled::{BASH, Guard, SUPERVISOR};
use crate::config::{Plugin, Source};
use crate::script::{Language, Script, ScriptSettings};

/// What a host allows scripts, and the bundled runtimes that they share.
#[derive(Default)]
pub(crate) struct Scripts {
    pub(crate) allows_commands: bool,
    pub(crate) is_remote: bool,
    pub(crate) bash: OnceLock<Arc<LazyPlugin>>,
    pub(crate) supervisor: OnceLock<Arc<LazyPlugin>>,
}

impl Loader {
    /// The script that `plugin` is, with its runtime. It gives `None` for a component.
    pub(super) fn script(
        &self,
        plugin: &Plugin,
    ) -> Result<Option<(Script, Arc<LazyPlugin>)>, LoadError> {
        let source = &plugin.source;
        check_location(plugin)?;
        if plugin.is_native() && !self.scripts.allows_commands {
            return Err(Problem::NoCommands.with(source));
        }
        let Some(sources) = read_script(source, self.component_mib)? else {
            return Ok(None);
        };
        // An untrusted script must not see the value, and without it might skip its check.
        let is_set = |name: &&String| std::env::var_os(name).is_some();
        if let Some(name) = plugin
            .variables
            .iter()
            .find(is_set)
            .filter(|_| plugin.layer.is_untrusted())
        {
            return Err(Problem::Withheld(clean(name)).with(source));
        }
        let bytes = sources.bytes();
        let candidate = Candidate {
            file: Some(&sources.entry),
            sha256: Sha256::digest(&bytes).into(),
            wasm: Some(&bytes),
        };
        self.verify(plugin, &candidate)?;
        // An empty script exits with 0, and so would pass every call.
        if sources
            .files
            .get(&sources.entry)
            .is_some_and(|it| it.trim_ascii().is_empty())
        {
            return Err(Problem::Empty.with(source));
        }
        // With a NUL, one file could have the hash of several.
        if sources.language.is_some() && sources.texts().any(|(_, text)| text.contains('\0')) {
            return Err(Problem::NotText.with(source));
        }
        let refused = |key: &str, why: &str| {
            Problem::UnknownSetting(clean(key))
                .with(source)
                .because(why)
        };
        let settings =
            ScriptSettings::read(&plugin.settings).map_err(|(key, why)| refused(&key, &why))?;

        // Natively it saw every variable, so after an edit it must not take one for unset.
        if !plugin.adopted.is_empty() && sources.language == Some(Language::Bash) {
            let is_unlisted = |name: &&String| {
                !plugin.variables.contains(name) && !settings.env.contains_key(*name)
            };
            if let Some(name) = sources
                .inherited_variables()
                .iter()
                .filter(is_unlisted)
                .find(is_set)
            {
                return Err(Problem::Unlisted(name.clone()).with(source));
            }
        }

        let bundled = |slot: &OnceLock<_>, guard: &Guard| {
            let runtime = || Plugin::new(guard.name, Source::Builtin(guard.name.into()));
            Arc::clone(slot.get_or_init(|| LazyPlugin::new(runtime())))
        };
        let runtime = match sources.language {
            None => bundled(&self.scripts.supervisor, &SUPERVISOR),
            Some(Language::Bash) => bundled(&self.scripts.bash, &BASH),
            Some(_) if !settings.rule.is_empty() => {
                return Err(refused("if", "only Bash and a `command` have one"));
            }
            Some(_) => {
                let file =
                    (self.home.as_deref()).map(|home| Script::built_file(&sources, plugin, home));
                let command = if plugin.layer.is_untrusted() {
                    "trust"
                } else {
                    "sync"
                };
                let file = file
                    .filter(|it| it.exists())
                    .ok_or_else(|| Problem::NotBuilt(command).with(source))?;
                let mut built = Plugin::new(&plugin.name, Source::File(file));
                (built.layer, built.is_built) = (Layer::Trial, true);
                LazyPlugin::new(built)
            }
        };
        let script = Script {
            sha256: candidate.sha256,
            is_remote: self.scripts.is_remote,
            sources,
        };
        Ok(Some((script, runtime)))
    }
}
