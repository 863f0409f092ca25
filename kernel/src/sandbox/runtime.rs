//! One engine, and all that a guest on it can import.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use wasmtime::Engine;
use wasmtime::component::{Component, HasSelf, Linker};

use super::bindings::{Hook, HookPre};
use super::guest::Guest;
use super::timer::Running;
use super::{host_call_imports, sockets, wasi};

/// An engine, the host's functions as defined for it, and the count of its calls.
pub struct Runtime {
    engine: Engine,
    running: Arc<Running>,
    without_wasi: OnceLock<Linker<Guest>>,
    with_wasi: OnceLock<Linker<Guest>>,
}

/// A component whose imports and exports fit the WIT, ready to be instantiated.
#[derive(Clone)]
pub struct Linked(pub(super) HookPre<Guest>);

/// Counts one call as running on a [`Runtime`], until it is dropped.
pub struct Lease<'a> {
    runtime: &'a Runtime,
    /// How many other calls were running there when it was taken.
    pub others: u32,
}

impl Runtime {
    pub(super) fn new(engine: Engine) -> Self {
        Self {
            engine,
            running: Arc::default(),
            without_wasi: OnceLock::new(),
            with_wasi: OnceLock::new(),
        }
    }

    /// What the timer needs of it.
    pub(super) fn timer_handle(&self) -> (Engine, Arc<Running>) {
        (self.engine.clone(), self.running.clone())
    }

    /// Its engine.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether no call is running on it.
    pub fn is_idle(&self) -> bool {
        self.running.0.load(SeqCst) == 0
    }

    /// Counts one more call.
    pub fn lease(&self) -> Lease<'_> {
        Lease {
            runtime: self,
            others: self.running.0.fetch_add(1, SeqCst),
        }
    }

    /// Gives `component` its imports. It fails if that wants any but the WIT's and WASI's.
    pub fn link(&self, component: &Component) -> wasmtime::Result<Linked> {
        // Defining all of WASI takes longer than a whole call of a guest that needs none.
        let needs_wasi = (component.component_type().imports(&self.engine))
            .any(|(name, _)| name.starts_with("wasi:"));
        let slot = match needs_wasi {
            true => &self.with_wasi,
            false => &self.without_wasi,
        };
        let linker = match slot.get() {
            Some(linker) => linker,
            None => {
                let mut linker = Linker::new(&self.engine);
                Hook::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
                host_call_imports::add_process_to_linker(&mut linker)?;
                if needs_wasi {
                    wasi::add_to_linker(&mut linker, Guest::wasi)?;
                    sockets::add_to_linker(&mut linker)?;
                }
                slot.get_or_init(|| linker)
            }
        };
        HookPre::new(linker.instantiate_pre(component)?).map(Linked)
    }
}

impl Linked {
    /// The component.
    pub fn component(&self) -> &Component {
        self.0.instance_pre().component()
    }
}

impl<'a> Lease<'a> {
    /// The runtime that it is from.
    pub fn runtime(&self) -> &'a Runtime {
        self.runtime
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.runtime.running.0.fetch_sub(1, SeqCst);
    }
}
