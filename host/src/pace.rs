//! How a host that judges many events at once learns which calls are not brief.

use std::sync::Arc;
use std::time::Instant;

use crate::failure::Cause;

/// About half a millisecond. Unlike a timer, fuel does not take a busy machine for a slow plugin.
pub(crate) const SLICE_FUEL: u64 = 2_000_000;

/// Why a call of a plugin is not brief.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    /// It has spent a slice of fuel, and wants another.
    Computing,
    /// It is about to wait for its state or for a server.
    Waiting,
}

/// The plugin has so many slow calls that there is no room for one more.
#[derive(Debug, PartialEq, Eq)]
pub struct Crowded;

/// Shares the machine between the calls for one event and those for all others.
///
/// `plugin` is an index into [`Config::plugins`](crate::Config::plugins).
pub trait Pace: Send + Sync {
    /// Lets a call go on, which it may hold back until `deadline`, or fails it.
    fn linger(&self, plugin: usize, delay: Delay, deadline: Instant) -> Result<(), Crowded>;

    /// The call is over, whether or not it lingered.
    fn end(&self, gave_verdict: bool);
}

/// The pace of one call.
#[derive(Clone)]
pub(crate) struct Paced {
    pub(crate) pace: Arc<dyn Pace>,
    pub(crate) plugin: usize,
}

impl Paced {
    pub(crate) fn linger(&self, delay: Delay, deadline: Instant) -> Result<(), Cause> {
        (self.pace.linger(self.plugin, delay, deadline)).map_err(|Crowded| Cause::Crowded)
    }
}
