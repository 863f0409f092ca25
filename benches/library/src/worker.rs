//! A second thread that lives as long as a server's would.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;

use wasmtime::Result;

/// How many calls a thread takes at once.
const CHUNK: u32 = 8;

pub(crate) type Work<'a> = &'a (dyn Fn() -> Result<()> + Sync);

pub(crate) struct Worker<'a> {
    work: Work<'a>,
    /// Each is the number of calls that are left.
    orders: Sender<Arc<AtomicU32>>,
    results: Receiver<Result<()>>,
}

impl<'a> Worker<'a> {
    pub(crate) fn start(scope: &'a Scope<'a, '_>, work: Work<'a>) -> Self {
        let ((orders, inbox), (outbox, results)) = (mpsc::channel::<Arc<_>>(), mpsc::channel());
        scope.spawn(move || (inbox.iter()).try_for_each(|left| outbox.send(drain(work, &left))));
        Self {
            work,
            orders,
            results,
        }
    }

    /// This thread and the worker make so many calls between them.
    pub(crate) fn share(&self, times: u32) -> Result<()> {
        let left = Arc::new(AtomicU32::new(times));
        self.orders.send(left.clone())?;
        drain(self.work, &left)?;
        self.results.recv()?
    }
}

fn drain(work: Work, left: &AtomicU32) -> Result<()> {
    let take = |left: u32| (left > 0).then(|| left.saturating_sub(CHUNK));
    while let Ok(before) = left.fetch_update(Relaxed, Relaxed, take) {
        (0..before.min(CHUNK)).try_for_each(|_| work())?;
    }
    Ok(())
}
