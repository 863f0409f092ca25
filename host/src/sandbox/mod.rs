//! Runs one plugin on one event, in an instance that nothing else ever sees.

mod budget;
mod engine;
mod granted;
mod guest;
mod imports;
mod output;
mod pool;
mod sockets;
mod ticker;
mod wasi;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use hookwall_core::{Report, Verdict};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Engine, PoolingAllocationConfig, Store, UpdateDeadline};

pub(crate) use engine::Layout;
pub use pool::Pool;

use crate::Plugin;
use crate::chain::Answer;
use crate::failure::Cause;
use crate::grants::Outside;
use crate::pace::{Delay, SLICE_FUEL};
use crate::view::View;
use bindings::exports::hookwall::plugin::handler;
use budget::Budget;
use guest::Guest;
use ticker::Ticker;

mod bindings {
    wasmtime::component::bindgen!({
        world: "hook",
        imports: { default: trappable },
        exports: { default: async },
    });
}

/// A component whose imports and exports fit the interface.
#[derive(Clone)]
pub(crate) struct Program(bindings::HookPre<Guest>);

impl Program {
    pub(crate) fn imports(&self) -> Vec<String> {
        let (engine, component) = (self.0.engine(), self.0.instance_pre().component());
        let mut names = Vec::new();
        for (interface, import) in component.component_type().imports(engine) {
            if let ComponentItem::ComponentInstance(instance) = import.ty {
                let functions = (instance.exports(engine))
                    .filter(|(_, item)| matches!(item.ty, ComponentItem::ComponentFunc(_)));
                names.extend(functions.map(|(name, _)| format!("{interface}#{name}")));
            }
        }
        names
    }
}

pub(crate) struct Sandbox {
    engine: Engine,
    layout: Layout,
    ticker: Ticker,
    plain: OnceLock<Linker<Guest>>,
    with_wasi: OnceLock<Linker<Guest>>,
}

impl Sandbox {
    pub(crate) fn new() -> wasmtime::Result<Self> {
        let layout = Layout::available();
        Self::with(layout, layout.engine()?)
    }

    fn pooled(pool: PoolingAllocationConfig) -> wasmtime::Result<Self> {
        let layout = Layout::available();
        wasmtime::ensure!(layout == Layout::Roomy, "`ulimit -v` or `-f` is set");
        Self::with(
            layout,
            Engine::new(layout.config().allocation_strategy(pool))?,
        )
    }

    fn with(layout: Layout, engine: Engine) -> wasmtime::Result<Self> {
        Ok(Self {
            ticker: Ticker::start(engine.clone())?,
            engine,
            layout,
            plain: OnceLock::new(),
            with_wasi: OnceLock::new(),
        })
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    /// Has a thread that is there anyway do something brief.
    pub(crate) fn meanwhile(&self, errand: impl FnOnce() + Send + 'static) {
        self.ticker.meanwhile(errand);
    }

    pub(crate) fn link(&self, component: &Component) -> wasmtime::Result<Program> {
        // Defining all of WASI takes longer than a whole call of a guest that needs none.
        let needs_wasi = (component.component_type().imports(&self.engine))
            .any(|(name, _)| name.starts_with("wasi:"));
        let slot = if needs_wasi {
            &self.with_wasi
        } else {
            &self.plain
        };
        let linker = match slot.get() {
            Some(linker) => linker,
            None => {
                let mut linker = Linker::new(&self.engine);
                bindings::Hook::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
                if needs_wasi {
                    wasi::add_to_linker(&mut linker)?;
                }
                slot.get_or_init(|| linker)
            }
        };
        bindings::HookPre::new(linker.instantiate_pre(component)?).map(Program)
    }

    /// Gives `outside` back, with what it has recorded.
    pub(crate) fn call(
        &self,
        program: &Program,
        plugin: &Arc<Plugin>,
        view: &Arc<View>,
        event_deadline: Instant,
        outside: Outside,
    ) -> (Answer, Outside) {
        let started = Instant::now();
        let budget = Budget::new(&plugin.limits, view.raw.len(), started, event_deadline);
        let mut store = Store::new(
            &self.engine,
            Guest::new(plugin.clone(), view.clone(), budget, outside),
        );

        // No import ever yields. Going through `async` gives the guest a stack of
        // its own, so that its recursion cannot overflow the caller's thread.
        let ticking = self.ticker.run();
        let returned = pollster::block_on(handle_paced(program, &mut store));
        drop(ticking);

        let fuel_left = store.get_fuel().unwrap_or(0);
        let mut guest = store.into_data();
        let fuel = guest.budget.fuel.saturating_sub(fuel_left);
        let concluded = guest.conclude(returned, fuel_left);
        let gauges = guest.gauges(concluded.as_ref().err());

        let mut answer = match concluded {
            Ok((verdict, rewritten)) => Answer {
                rewritten: rewritten.map(Arc::new),
                context: guest.context,
                ..Report::new(&plugin.name, Ok(verdict)).into()
            },
            Err(cause) => Report::new(&plugin.name, Err(cause.blame(plugin))).into(),
        };
        answer.gauges = gauges;
        answer.warnings = guest.warnings;
        answer.report.log = guest.log;
        answer.report.fuel = fuel;
        answer.report.elapsed = started.elapsed();
        (answer, guest.outside)
    }
}

type Returned = wasmtime::Result<Result<Verdict, String>>;

/// Where calls are paced, the guest stops after each slice of fuel and needs leave to go on.
async fn handle_paced(program: &Program, store: &mut Store<Guest>) -> Returned {
    let guest = store.data();
    let (Some(paced), deadline) = (guest.outside.paced.clone(), guest.budget.deadline.at) else {
        return handle(program, store).await;
    };
    store.fuel_async_yield_interval(Some(SLICE_FUEL))?;
    let mut call = pin!(handle(program, store));
    poll_fn(|context| {
        let returned = call.as_mut().poll(context);
        if returned.is_pending() {
            paced.linger(Delay::Computing, deadline)?;
        }
        returned
    })
    .await
}

async fn handle(program: &Program, store: &mut Store<Guest>) -> Returned {
    // Start functions are guest code too, so every limit is armed first.
    let budget = &store.data().budget;
    let (fuel, transfer) = (budget.fuel, budget.transfer);
    store.set_fuel(fuel)?;
    store.set_hostcall_fuel(transfer);
    store.set_max_component_handles(budget::MAX_HANDLES);
    store.limiter(|guest| &mut guest.budget);
    // The epoch belongs to the whole engine: each call compares its own instant.
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|store| {
        store.data().budget.check_time()?;
        Ok(UpdateDeadline::Continue(1))
    });
    // A run of imports with no loop in it meets no epoch check.
    store.call_hook(|store, transition| match transition {
        wasmtime::CallHook::CallingHost => Ok(store.data().budget.check_time()?),
        _ => Ok(()),
    });

    let instance = program.0.instantiate_async(&mut *store).await;
    let hook = instance.map_err(budget::explain_refusal)?;
    if store.get_fuel()? == 0 {
        return Err(Cause::Fuel(fuel).into());
    }
    // What instantiating costs differs by platform, and a verdict must not.
    store.set_fuel(fuel)?;
    let returned = hook
        .hookwall_plugin_handler()
        .call_handle(&mut *store)
        .await?;

    let clean = |text: String| hookwall_core::text::clean(&text);
    Ok(returned.map(|verdict| match verdict {
        handler::Verdict::Pass => Verdict::Pass,
        handler::Verdict::Ask(reason) => Verdict::Ask(clean(reason)),
        handler::Verdict::Deny(reason) => Verdict::Deny(clean(reason)),
        handler::Verdict::Approve(reason) => Verdict::Approve(clean(reason)),
    }))
}
