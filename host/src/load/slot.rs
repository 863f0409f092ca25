//! Loads a plugin once, for callers who cannot all wait for that.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Instant;

use super::error::Problem;
use super::{LoadError, Loaded, Loader};
use crate::{Event, Plugin, chain};

const COMPILER_STACK_BYTES: usize = 8 << 20;

pub(crate) struct Slot {
    pub(crate) plugin: Arc<Plugin>,
    result: OnceLock<Result<Loaded, LoadError>>,
    is_started: Mutex<bool>,
    finished: Condvar,
}

impl Slot {
    pub(crate) fn new(plugin: Plugin) -> Arc<Self> {
        Arc::new(Self {
            plugin: Arc::new(plugin),
            result: OnceLock::new(),
            is_started: Mutex::new(false),
            finished: Condvar::new(),
        })
    }

    /// `plugin`, with the component that this slot has, if it has been loaded.
    pub(crate) fn lend(&self, plugin: Plugin) -> Arc<Self> {
        let slot = Self::new(plugin);
        if let Some(loaded) = self.loaded() {
            slot.attempt(|| Ok(Some(loaded.clone())));
            *slot
                .is_started
                .lock()
                .unwrap_or_else(PoisonError::into_inner) = true;
        }
        slot
    }

    /// The plugin, if it has been loaded.
    pub(crate) fn loaded(&self) -> Option<&Loaded> {
        self.result.get()?.as_ref().ok()
    }

    /// Loads the plugin, however long that takes.
    pub(crate) fn load(self: &Arc<Self>, loader: &Arc<Loader>) -> Result<&Loaded, &LoadError> {
        self.start(loader);
        self.result.wait().as_ref()
    }

    /// `None` if it is still being compiled at `deadline`. That work then goes on.
    pub(crate) fn load_by(
        self: &Arc<Self>,
        loader: &Arc<Loader>,
        deadline: Instant,
    ) -> Option<Result<&Loaded, &LoadError>> {
        if self.result.get().is_none() {
            self.start(loader);
            let lock = self
                .is_started
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            let left = deadline.saturating_duration_since(Instant::now());
            drop(
                self.finished
                    .wait_timeout_while(lock, left, |_| self.result.get().is_none()),
            );
        }
        self.result.get().map(Result::as_ref)
    }

    /// Starts to load the bundled guards for `event`, while the caller gets on with the first.
    ///
    /// Other plugins have to be read and hashed, which is not brief.
    pub(crate) fn load_ahead(slots: &[Arc<Self>], event: &Event, loader: &Arc<Loader>) {
        let is_due = |slot: &&Arc<Self>| {
            slot.result.get().is_none()
                && slot.plugin.source.guard().is_some()
                && slot.plugin.matches(event)
        };
        let mut due: Vec<_> = slots.iter().filter(is_due).cloned().collect();
        due.sort_by_key(|slot| !chain::goes_first(&slot.plugin));
        if due.len() > 1 {
            let their_loader = loader.clone();
            (loader.sandbox).meanwhile(move || {
                due.iter()
                    .skip(1)
                    .for_each(|slot| slot.start(&their_loader))
            });
        }
    }

    /// A cached plugin is loaded on this thread, since waking another would cost more than that.
    fn start(self: &Arc<Self>, loader: &Arc<Loader>) {
        if std::mem::replace(
            &mut self
                .is_started
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
            true,
        ) {
            return;
        }
        self.attempt(|| {
            if let Some(loaded) = loader.recall(&self.plugin) {
                return Ok(Some(loaded));
            }
            let checked = loader.check(&self.plugin)?;
            if let Some(component) = loader.cached(&checked) {
                return loader.link(&self.plugin, checked, &component).map(Some);
            }
            let (slot, loader) = (self.clone(), loader.clone());
            let compile = move || {
                slot.attempt(|| {
                    let component = loader.compile(&slot.plugin, &checked)?;
                    loader.link(&slot.plugin, checked, &component).map(Some)
                });
            };
            let thread = thread::Builder::new().name("hookwall-compile".into());
            match thread.stack_size(COMPILER_STACK_BYTES).spawn(compile) {
                Ok(_) => Ok(None),
                Err(error) => Err(Problem::NoCompiler.with(&self.plugin.source).because(error)),
            }
        });
    }

    /// Publishes what comes of `step`, unless that is `None`. Nobody is left waiting after a panic.
    fn attempt(&self, step: impl FnOnce() -> Result<Option<Loaded>, LoadError>) {
        let panicked = |_| {
            Err(Problem::NoCompiler
                .with(&self.plugin.source)
                .because("it panicked"))
        };
        if let Some(result) = catch_unwind(AssertUnwindSafe(step))
            .unwrap_or_else(panicked)
            .transpose()
        {
            _ = self.result.set(result);
            // Taking the lock orders this after a waiter's look at `result`.
            drop(self.is_started.lock());
            self.finished.notify_all();
        }
    }
}
