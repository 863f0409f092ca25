//! What the cases are run against.

use std::path::Path;

use anyhow::{Result, ensure};
use hookwall_author::build;
use hookwall_author::cases::{Case, PROJECT};
use hookwall_host::internal::Layer;
use hookwall_host::{Host, Plugin};

use crate::commands::build::request;
use crate::describe::join;
use crate::places::{Places, absolute, digest, shown};
use crate::progress::{self, Spinner};
use crate::trial;

pub(super) enum Subject<'a> {
    /// One plugin, as `add --yes` would set it up, and a host with the last case's changes to that.
    Alone {
        places: &'a Places,
        title: String,
        plugin: Box<Plugin>,
        host: Host,
    },
    Configuration(Host),
}

impl<'a> Subject<'a> {
    pub(super) fn find(plugin: Option<&Path>, cases: &Path, places: &'a Places) -> Result<Self> {
        // The cases may be in a folder of their own within the plugin's.
        let beside = cases
            .ancestors()
            .skip(1)
            .take(2)
            .find(|folder| build::is_plugin_folder(folder));
        let is_configured = places.config_file()?.is_some();
        let Some(path) = plugin.or(beside.filter(|_| !is_configured)) else {
            let host = places.host(places.config()?)?;
            (host.config().notes.iter()).for_each(|note| log::warn!("{note}"));
            progress::load(&host).for_each(drop);
            // A project's `{project}` is its own folder, and no case happens there.
            return Ok(Self::Configuration(host.adjusted(|plugin| {
                if let Layer::Project {
                    root,
                    trusted: true,
                } = &mut plugin.layer
                {
                    *root = PROJECT.into();
                }
            })));
        };

        let file = match path.extension().is_some_and(|ending| ending == "wasm") {
            true => absolute(path)?,
            false => {
                let mut request = request(path, places)?;
                request.reuses = true;
                // The component beside a script may be in use, and built with flags that we lack.
                if request.path.is_file() {
                    let folder = request.tools.join("tested").join(digest(&request.path));
                    let name = request.path.with_extension("wasm");
                    request.output = name.file_name().map(|name| folder.join(name));
                }
                build::build(&request, &Spinner, |_| Ok(()))?.file
            }
        };
        let mut plugin = trial::plugin(&file);
        let host = places.host(trial::config(plugin.clone()))?;
        if let Some(manifest) = &trial::load(&host)?.manifest {
            plugin.extend(manifest.permits().into_iter().flatten());
            let events = manifest.event_kinds();
            if !events.is_empty() {
                plugin.events = events;
            }
        }
        let plugin = plugin.into();
        Ok(Self::Alone {
            title: shown(if path.is_file() { path } else { &file }),
            places,
            plugin,
            host,
        })
    }

    pub(super) fn title(&self) -> String {
        match self {
            Self::Alone { title, .. } => title.clone(),
            Self::Configuration(host) => {
                let plugins = host.config().plugins.iter().filter(|plugin| plugin.enabled);
                format!(
                    "the configuration ({})",
                    join(plugins.map(|plugin| &plugin.name))
                )
            }
        }
    }

    pub(super) fn host(&mut self, case: &Case) -> Result<&Host> {
        let (places, plugin, host) = match self {
            Self::Alone {
                places,
                plugin,
                host,
                ..
            } => (places, plugin, host),
            Self::Configuration(host) => {
                ensure!(
                    case.settings().is_empty() && case.grants().is_none(),
                    "{}:{}: a configuration has its own settings and grants; to test one plugin, pass --plugin",
                    case.file.display(),
                    case.line
                );
                return Ok(host);
            }
        };
        let wanted = case.set_up(plugin);
        let is_wanted = |old: &Plugin| {
            (&old.settings, &old.events) == (&wanted.settings, &wanted.events)
                && old.permits().eq(wanted.permits())
        };
        if !host.config().plugins.iter().all(is_wanted) {
            *host = places.host(trial::config(wanted))?;
            progress::load(host).for_each(drop);
        }
        Ok(host)
    }
}
