//! The library's front door.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hookwall_core::{Decision, Event, EventKind, Fault, InputError, Report};
use serde_json::Value;

use crate::cache::Cache;
use crate::chain::{self, Answer};
use crate::failure::Cause;
use crate::load::Loader;
use crate::sandbox::Sandbox;
use crate::view::View;
use crate::{AuditLog, Config, LoadError, Loaded, Plugin, Source, bundled};

/// Judges events with a fixed set of plugins.
///
/// Clones are cheap and share the compiled plugins. Calls run side by side,
/// and none sees anything of another.
#[derive(Clone)]
pub struct Host(Arc<Inner>);

struct Inner {
    config: Config,
    sandbox: Sandbox,
    loader: Loader,
    /// One for each of `config.plugins`.
    loaded: Vec<OnceLock<Result<Loaded, LoadError>>>,
    audit: Option<AuditLog>,
}

/// The choices that belong to the embedding program and not to the operator.
#[derive(Debug)]
#[must_use]
pub struct HostBuilder {
    config: Config,
    home: Option<PathBuf>,
    audit: Option<AuditLog>,
    protected: Vec<PathBuf>,
    lazy: bool,
}

/// The machine refused the WebAssembly engine or its timer thread.
#[derive(Debug, thiserror::Error)]
#[error("the sandbox cannot start: {0:#}")]
pub struct SetupError(wasmtime::Error);

/// The decision that kept a tool from running: a deny, or an ask.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.verdict.reason().unwrap_or_default())]
pub struct Blocked(Box<Decision>);

impl Blocked {
    /// The whole decision. After an ask, run the tool with its `input` if it has one.
    pub fn decision(&self) -> &Decision {
        &self.0
    }
}

impl HostBuilder {
    /// Keeps compiled plugins under `folder`, which the `paths` guard then protects.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// Records every decision.
    pub fn audit(mut self, log: AuditLog) -> Self {
        self.audit = Some(log);
        self
    }

    /// Has the `paths` guard keep tools from changing `file`, as it does for
    /// the configuration file and the plugins.
    pub fn protect(mut self, file: impl Into<PathBuf>) -> Self {
        self.protected.push(file.into());
        self
    }

    /// Loads each plugin when an event first needs it, as suits a host that judges one event.
    pub fn lazy(mut self) -> Self {
        self.lazy = true;
        self
    }

    /// Builds the host. A plugin that cannot be loaded is no error here: each
    /// call of it is a failure. [`Host::plugins`] shows that ahead.
    pub fn build(mut self) -> Result<Host, SetupError> {
        let mut config = self.config;
        chain::sort(&mut config.plugins);

        self.protected.extend(config.file.clone());
        for plugin in &config.plugins {
            if let Source::File(path) = &plugin.source {
                self.protected.push(path.clone());
            }
        }
        let cache = self.home.as_ref().map(|home| home.join("cache"));
        let folders: Vec<_> = self.home.into_iter().chain(cache.clone()).collect();
        for plugin in &mut config.plugins {
            bundled::protect(plugin, &folders, &self.protected);
        }

        let host = Host(Arc::new(Inner {
            sandbox: Sandbox::new().map_err(SetupError)?,
            loader: Loader {
                cache: cache.map(Cache::new),
                component_mib: config.component_mib,
            },
            loaded: config.plugins.iter().map(|_| OnceLock::new()).collect(),
            audit: self.audit,
            config,
        }));
        if !self.lazy {
            host.plugins().for_each(drop);
        }
        Ok(host)
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Host").field(&self.0.config).finish()
    }
}

impl Host {
    /// A host that compiles its plugins now and keeps nothing on disk.
    pub fn new(config: Config) -> Result<Self, SetupError> {
        Self::builder(config).build()
    }

    /// A host with a cache or an audit log.
    pub fn builder(config: Config) -> HostBuilder {
        HostBuilder {
            config,
            home: None,
            audit: None,
            protected: Vec::new(),
            lazy: false,
        }
    }

    /// Every plugin by priority, and what came of loading it unless it is switched off.
    pub fn plugins(&self) -> impl Iterator<Item = (&Plugin, Option<Result<&Loaded, &LoadError>>)> {
        let slots = self.0.config.plugins.iter().zip(&self.0.loaded);
        slots.map(|(plugin, slot)| (plugin, plugin.enabled.then(|| self.load(plugin, slot))))
    }

    /// Judges `event` on this thread.
    ///
    /// A running plugin is interrupted at its own deadline or the event's.
    /// Compiling and the file system are not: [`Self::decide_async`] covers those too.
    pub fn decide(&self, event: &Event) -> Decision {
        self.decide_since(event, Instant::now())
    }

    /// Like [`Self::decide`], for an event whose deadline has been running since `arrival`.
    pub fn decide_since(&self, event: &Event, arrival: Instant) -> Decision {
        self.record(event, self.judge(event.clone(), arrival))
    }

    /// Judges `event` on tokio's blocking pool, and answers by the event's deadline.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, or in one without its time driver.
    pub async fn decide_async(&self, event: &Event) -> Decision {
        let (config, arrival) = (&self.0.config, Instant::now());
        let (host, copy) = (self.clone(), event.clone());
        let work = tokio::task::spawn_blocking(move || host.judge(copy, arrival));
        let decision = match tokio::time::timeout(config.event_deadline, work).await {
            Ok(Ok(decision)) => decision,
            Ok(Err(_)) => config.fault(event.kind, Fault::Internal, "its task was cancelled"),
            Err(_) => config.overdue(event.kind),
        };
        self.record(event, decision)
    }

    /// Runs `tool` only if the plugins allow `call`, with the arguments that they left.
    ///
    /// `call` is a [`ToolCall`](crate::ToolCall), or an [`Event`] at a gate.
    pub fn guard<T>(
        &self,
        call: impl Into<Event>,
        tool: impl FnOnce(Value) -> T,
    ) -> Result<T, Blocked> {
        let event = at_gate(call.into());
        let decision = self.decide(&event);
        admit(event, decision).map(tool)
    }

    /// [`Self::guard`] for an async tool, through [`Self::decide_async`].
    pub async fn guard_async<F: Future>(
        &self,
        call: impl Into<Event>,
        tool: impl FnOnce(Value) -> F,
    ) -> Result<F::Output, Blocked> {
        let event = at_gate(call.into());
        let decision = self.decide_async(&event).await;
        Ok(tool(admit(event, decision)?).await)
    }

    fn judge(&self, event: Event, arrival: Instant) -> Decision {
        let (config, kind) = (&self.0.config, event.kind);
        // Nothing that a call leaves half done outlives it: its store is dropped.
        let judged = catch_unwind(AssertUnwindSafe(|| {
            let view = Arc::new(View::new(event)?);
            if view.raw.len() as u64 > config.payload_bytes() {
                let mib = config.payload_mib;
                return Err(InputError::TooLarge { mib });
            }
            let deadline = arrival + chain_time(config.event_deadline);
            let call = |index, view: &Arc<View>| self.call(index, view, deadline);
            Ok(chain::decide(config, view, deadline, call))
        }));
        match judged {
            Ok(Ok(decision)) => decision,
            Ok(Err(error)) => config.fault(kind, Fault::Input, error),
            Err(_) => config.fault(kind, Fault::Internal, "it panicked"),
        }
    }

    #[expect(
        clippy::indexing_slicing,
        reason = "the chain got `index` from this list"
    )]
    fn call(&self, index: usize, view: &Arc<View>, deadline: Instant) -> Answer {
        let plugin = &self.0.config.plugins[index];
        match self.load(plugin, &self.0.loaded[index]) {
            Ok(loaded) => self.0.sandbox.call(&loaded.program, plugin, view, deadline),
            Err(error) => {
                let failure = Cause::Load(error.clone()).blame(plugin);
                let mut report = Report::new(&plugin.name, Err(failure));
                report.log.extend(error.detail().map(Into::into));
                report.into()
            }
        }
    }

    fn load<'a>(
        &self,
        plugin: &Plugin,
        slot: &'a OnceLock<Result<Loaded, LoadError>>,
    ) -> Result<&'a Loaded, &'a LoadError> {
        slot.get_or_init(|| self.0.loader.load(&self.0.sandbox, plugin))
            .as_ref()
    }

    fn record(&self, event: &Event, decision: Decision) -> Decision {
        if let Some(audit) = &self.0.audit {
            audit.append(event, &decision);
        }
        decision
    }
}

/// The chain ends a little early, so that its own account beats a watchdog's.
fn chain_time(event_deadline: Duration) -> Duration {
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);
    let time = event_deadline.min(LONGEST);
    time - (time / 10).min(Duration::from_millis(200))
}

/// A tool is about to run, whatever the event says, and only a gate fails closed.
fn at_gate(mut event: Event) -> Event {
    if !event.kind.is_gate() {
        event.kind = EventKind::PreToolUse;
    }
    event
}

fn admit(event: Event, decision: Decision) -> Result<Value, Blocked> {
    match event.tool {
        Some(call) if decision.verdict.allows() => Ok(decision.input.unwrap_or(call.input)),
        _ => Err(Blocked(Box::new(decision))),
    }
}
