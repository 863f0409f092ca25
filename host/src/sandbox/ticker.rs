//! Advances the engine's epoch while any guest runs, and sleeps otherwise.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

/// A guest overruns its deadline by at most this much.
const TICK: Duration = Duration::from_millis(5);

type Errand = Box<dyn FnOnce() + Send>;

pub(super) struct Ticker {
    /// The number of running guests. The thread ends when this is gone.
    running: Arc<AtomicUsize>,
    errands: Sender<Errand>,
    // Declared last, so that the thread wakes after `running` is dropped.
    thread: WakeOnDrop,
}

/// Keeps the epoch advancing.
pub(super) struct Ticking<'a>(&'a AtomicUsize);

struct WakeOnDrop(Thread);

impl Ticker {
    pub(super) fn start(engine: Engine) -> std::io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&running);
        let (errands, inbox) = mpsc::channel::<Errand>();
        let builder = thread::Builder::new().name("hookwall-epoch".into());
        let handle = builder.spawn(move || {
            while let Some(running) = watched.upgrade().map(|count| count.load(SeqCst)) {
                if running == 0 {
                    thread::park();
                }
                inbox.try_iter().for_each(|errand| errand());
                // Also after a wake-up, so that a stream of short calls wakes it once a tick.
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
        let thread = WakeOnDrop(handle.thread().clone());
        Ok(Self {
            running,
            errands,
            thread,
        })
    }

    pub(super) fn run(&self) -> Ticking<'_> {
        if self.running.fetch_add(1, SeqCst) == 0 {
            self.thread.0.unpark();
        }
        Ticking(&self.running)
    }

    /// Lends the thread, since starting another costs as much as it would save.
    /// The next tick waits for `errand`, which must be brief and must not panic.
    pub(super) fn meanwhile(&self, errand: impl FnOnce() + Send + 'static) {
        if self.errands.send(Box::new(errand)).is_ok() {
            self.thread.0.unpark();
        }
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        self.0.unpark();
    }
}
