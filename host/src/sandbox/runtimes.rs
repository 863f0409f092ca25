//! Chooses where a component is loaded, and where each call of it runs.

use std::cell::Cell;

use wasmtime::Engine;
use wasmtime::component::Component;
use wasmtime::error::Context;

use super::program::Program;
use super::runtime::{Runtime, Seat};

thread_local! {
    /// The pool in which this thread was last alone.
    static LAST: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct Runtimes {
    pub(super) pools: Vec<Runtime>,
    /// Maps the memory of each instance anew, so any component fits, and any number of calls.
    pub(super) on_demand: Runtime,
}

impl Runtimes {
    pub(super) fn all(&self) -> impl Iterator<Item = &Runtime> {
        self.pools.iter().chain([&self.on_demand])
    }

    /// Into the first pool, if it fits there.
    pub(super) fn load(
        &self,
        deserialize: impl Fn(&Engine) -> wasmtime::Result<Component>,
    ) -> wasmtime::Result<Component> {
        match self.pools.first().map(|pool| deserialize(&pool.engine)) {
            Some(Ok(component)) => Ok(component),
            Some(Err(_)) | None => deserialize(&self.on_demand.engine),
        }
    }

    pub(super) fn link(&self, component: &Component) -> wasmtime::Result<Program> {
        let (home, runtime) = (self.all().enumerate())
            .find(|(_, runtime)| Engine::same(&runtime.engine, component.engine()))
            .context("the component is another sandbox's")?;
        Ok(Program::new(
            runtime.link(component)?,
            home,
            self.all().count(),
        ))
    }

    /// A place for one call, and its runtime's position in [`Self::all`].
    pub(super) fn seat(&self, program: &Program) -> (usize, Seat<'_>) {
        let on_demand = || (self.pools.len(), self.on_demand.enter());
        if program.home == self.pools.len() {
            return on_demand();
        }
        let pools = || self.pools.iter().enumerate();
        if program.is_small {
            // Then from the first, so that no more pools come into use than there are threads.
            let in_order = pools().nth(LAST.get()).into_iter().chain(pools());
            let mut seats = (in_order.filter(|(_, pool)| pool.is_idle()))
                .map(|(nth, pool)| (nth, pool.enter()));
            if let Some((nth, seat)) = seats.find(|(_, seat)| seat.others == 0) {
                LAST.set(nth);
                return (nth, seat);
            }
        }
        (pools().map(|(nth, pool)| (nth, pool.enter())))
            .find(|(_, seat)| seat.others < seat.runtime.capacity)
            .unwrap_or_else(on_demand)
    }
}
