//! Makes the calls, and knows when to give up on a plugin.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use hookwall_core::FailureKind;
use hookwall_host::internal::{Rehearsal, Scene, Trace};
use hookwall_host::{Host, Permit, Plugin};

use super::witness::{Witness, failure};
use crate::corpus::{Group, Sample};

/// Each takes seconds, and the next would show nothing new.
const MAX_OVERRUNS: u32 = 3;
const MAX_EXTRA_GRANTS: usize = 16;
/// Longer than the deadline of the largest event.
const PATIENCE: Duration = Duration::from_secs(15);

/// Why sampling ends early. The messages complete "Vetting ended early, since …".
#[derive(Debug, thiserror::Error)]
pub(super) enum Halt {
    #[error("it ran out of fuel or time in {MAX_OVERRUNS} calls")]
    Overruns,
    #[error("it went on past its deadline, and could not be interrupted")]
    Stuck,
    #[error("it was not through the corpus in {} seconds", .0.as_secs())]
    Slow(Duration),
    /// No fault of the plugin's.
    #[error(transparent)]
    Error(#[from] anyhow::Error),
}

pub(super) struct Session<'a> {
    /// With the grants that the plugin asks for, and those that it has since been found to need.
    host: Host,
    extra_grants: usize,
    overruns: u32,
    started: Instant,
    time: Duration,
    pub(super) scene: &'a Scene,
    pub(super) witness: Witness<'a>,
}

impl<'a> Session<'a> {
    pub(super) fn new(host: Host, scene: &'a Scene, witness: Witness<'a>, time: Duration) -> Self {
        Self {
            host,
            extra_grants: 0,
            overruns: 0,
            started: Instant::now(),
            time,
            scene,
            witness,
        }
    }

    /// A world in which nothing has happened yet.
    pub(super) fn stage(&self, scene: &Scene) -> Result<Rehearsal, Halt> {
        Ok(Rehearsal::new(&self.host, scene).map_err(anyhow::Error::from)?)
    }

    /// One call in a world of its own.
    pub(super) fn call(&mut self, sample: &Sample) -> Result<Trace, Halt> {
        self.call_in(&mut self.stage(self.scene)?, sample)
    }

    /// A plugin that wants more than it declared gets that, and another call, so that the report
    /// can say what it wanted it for. Nothing here is real.
    pub(super) fn call_in(
        &mut self,
        stage: &mut Rehearsal,
        sample: &Sample,
    ) -> Result<Trace, Halt> {
        loop {
            let (world, event) = (stage.clone(), sample.event.clone());
            let decision = self.apart(PATIENCE, move || world.decide(&event))?;
            drop(stage.sent());
            let trace = stage.traces().pop().filter(|_| decision.fault.is_none());
            let trace = trace.with_context(|| {
                let reason = decision.verdict.reason().unwrap_or_default();
                format!("{} was not judged: {reason}", sample.name)
            })?;
            self.witness.see(&sample.name, sample.label, &trace);
            self.witness.note_refusal(&sample.name, &trace);

            match trace.gauges.refused.as_deref() {
                Some(permit) if self.extra_grants < MAX_EXTRA_GRANTS => {
                    let permit = widened(permit)?;
                    let grant = |plugin: &mut Plugin| plugin.permit(permit.clone());
                    (self.host, *stage) = (self.host.adjusted(grant), stage.adjusted(grant));
                    self.extra_grants += 1;
                }
                _ => {
                    self.witness.measure(sample, &trace);
                    // A series of large events ends by itself.
                    if sample.group != Group::Large {
                        self.count_overrun(&trace)?;
                    }
                    return Ok(trace);
                }
            }
        }
    }

    pub(super) fn count_overrun(&mut self, trace: &Trace) -> Result<(), Halt> {
        self.overruns += u32::from(is_overrun(trace));
        if self.overruns >= MAX_OVERRUNS {
            return Err(Halt::Overruns);
        }
        Ok(())
    }

    /// Does `work`, which may make many calls, in the time that is left.
    pub(super) fn at_length<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Halt> {
        let left = self.time.saturating_sub(self.started.elapsed());
        self.apart(left.max(PATIENCE), work)
            .map_err(|halt| match halt {
                Halt::Stuck => Halt::Slow(self.time),
                halt => halt,
            })
    }

    /// On a thread that can be left behind, since no deadline reaches code without loops or calls.
    fn apart<T: Send + 'static>(
        &self,
        patience: Duration,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Halt> {
        if self.started.elapsed() > self.time {
            return Err(Halt::Slow(self.time));
        }
        let (sender, receiver) = mpsc::sync_channel(1);
        (thread::Builder::new().spawn(move || _ = sender.send(work())))
            .context("cannot start a thread")?;
        receiver
            .recv_timeout(patience)
            .map_err(|error| match error {
                RecvTimeoutError::Timeout => Halt::Stuck,
                RecvTimeoutError::Disconnected => anyhow!("a call panicked").into(),
            })
    }
}

pub(super) fn is_overrun(trace: &Trace) -> bool {
    matches!(
        failure(trace),
        Some(FailureKind::Fuel | FailureKind::Deadline)
    )
}

/// Who wants one path tends to want the next.
fn widened(permit: &Permit) -> anyhow::Result<Permit> {
    Ok(match permit {
        Permit::Stat(_) | Permit::Read(_) => format!("{}=/**", permit.key()).parse()?,
        _ => permit.clone(),
    })
}
