//! The configuration that holds now, with its plugins loaded.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Result, bail};
use hookwall_host::internal::signature_file;
use hookwall_host::{AuditLog, Host};

use super::{Reload, Watched};
use crate::Setup;
use crate::lanes::{Lanes, Scheduler};

/// All that follows from one reading of the configuration.
pub(crate) struct Generation {
    pub(crate) host: Host,
    pub(crate) lanes: Arc<Lanes>,
    pub(crate) audit: AuditLog,
    pub(crate) flaw: Option<Flaw>,
}

/// Why calls fail, whatever they hold.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("{0}")]
    Config(String),
    #[error("the plugin `{0}` cannot be loaded: {1}")]
    Plugin(String, String),
}

pub(crate) struct Hosts {
    factory: Factory,
    current: RwLock<Arc<Generation>>,
}

struct Factory {
    setup: Box<dyn Setup>,
    scheduler: Arc<Scheduler>,
    /// Set if the callers are on other machines.
    token_file: Option<PathBuf>,
    watched: Watched,
}

impl Generation {
    /// Of two that are as flawed, the newer is better: its reasons name what is wrong now.
    fn is_better_than(&self, next: &Self) -> bool {
        let [rules, next_rules] = [self, next].map(|it| &it.host.config().signing);
        let is_less_flawed = matches!(
            (&self.flaw, &next.flaw),
            (None, Some(_)) | (Some(Flaw::Plugin(..)), Some(Flaw::Config(_)))
        );
        // Otherwise refusing a plugin would be the very thing that keeps it running.
        is_less_flawed && next_rules.iter().all(|it| rules.contains(it))
    }
}

impl Hosts {
    /// Loads every plugin, however long that takes.
    pub(crate) fn new(
        setup: impl Setup,
        scheduler: &Arc<Scheduler>,
        token_file: Option<&Path>,
    ) -> Result<Arc<Self>> {
        let factory = Factory {
            setup: Box::new(setup),
            scheduler: scheduler.clone(),
            token_file: token_file.map(Into::into),
            watched: Watched::default(),
        };
        let first = factory.load()?;
        match &first.flaw {
            // An operator sees a server exit. A client that started one sees only its answers.
            Some(flaw @ Flaw::Config(_)) if token_file.is_some() => bail!("{flaw}"),
            Some(flaw) => log::warn!("calls will fail until this is mended: {flaw}"),
            None => {}
        }
        let current = RwLock::new(Arc::new(first));
        Ok(Arc::new(Self { factory, current }))
    }

    pub(crate) fn current(&self) -> Arc<Generation> {
        let current = self.current.read();
        current.unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Reload for Hosts {
    const NAME: &str = "configuration";

    fn watched(&self) -> &Watched {
        &self.factory.watched
    }

    fn files(&self) -> Vec<PathBuf> {
        self.factory.setup.files()
    }

    fn reload(&self) -> Result<()> {
        let next = self.factory.load()?;
        if let Some(flaw) = &next.flaw {
            if self.current().is_better_than(&next) {
                bail!("{flaw}");
            }
            log::warn!("calls will fail until this is mended: {flaw}");
        }
        let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
        let last = std::mem::replace(&mut *current, Arc::new(next));
        // In this order, so that no call waits for plugins to be unloaded.
        drop((current, last));
        Ok(())
    }
}

impl Factory {
    fn load(&self) -> Result<Generation> {
        self.watched.restart(self.setup.files());
        let config = self.setup.config()?;
        let enabled = config.plugins.iter().filter(|plugin| plugin.enabled);
        let home = self.setup.home()?;
        let files = enabled.filter_map(|plugin| plugin.file(Some(&home)));
        self.watched
            .add(files.flat_map(|file| [signature_file(&file), file.into()]));
        for note in &config.notes {
            log::warn!("{note}");
        }

        let audit = self.setup.audit_log()?.rotated_by(&config);
        let mut builder = self.setup.builder(config)?.pooled();
        if let Some(token_file) = &self.token_file {
            builder = builder.remote(token_file);
        }
        let host = builder.build()?;
        Ok(Generation {
            lanes: Lanes::new(self.scheduler.clone(), host.config().plugins.len()),
            flaw: load_plugins(&host),
            host,
            audit,
        })
    }
}

fn load_plugins(host: &Host) -> Option<Flaw> {
    if let Some(error) = &host.config().broken {
        return Some(Flaw::Config(error.to_string()));
    }
    let mut first = None;
    for (plugin, loaded) in host.plugins() {
        if let Some(Err(error)) = loaded {
            first.get_or_insert(Flaw::Plugin(plugin.name.clone(), error.in_full()));
        }
    }
    first
}
