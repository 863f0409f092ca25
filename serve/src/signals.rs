//! The signals that end a server.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

pub(crate) struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub(crate) fn new() -> io::Result<Self> {
        // From now on it asks for a reload, and does not kill a server that is still starting.
        drop(signal(SignalKind::hangup())?);
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    /// Waits for SIGTERM or SIGINT.
    pub(crate) async fn stop(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }

    /// Waits for `work`, until its last call must have been answered or a second signal comes.
    pub(crate) async fn drain(&mut self, event_deadline: Duration, work: impl Future) {
        log::info!("stopping, once the calls under way are answered");
        tokio::select! {
            _ = tokio::time::timeout(event_deadline, work) => {}
            () = self.stop() => {}
        }
    }
}
