//! Makes the calls, and knows when to give up on a plugin.

use std::time::{Duration, Instant};

use anyhow::Context;
use hookwall_core::FailureKind;
use hookwall_host::internal::{Rehearsal, Scene, Trace};
use hookwall_host::{Host, Permit, Plugin};

use super::witness::{Witness, failure};
use crate::corpus::{Group, Sample};
use crate::text::count;

/// Each can take seconds, and the next would show nothing new.
const MAX_OVERRUNS: u32 = 3;
const MAX_EXTRA_GRANTS: usize = 16;

/// Why sampling ends early. The messages complete "Vetting ended early, since …".
#[derive(Debug, thiserror::Error)]
pub(super) enum Halt {
    #[error("it ran into a limit in {MAX_OVERRUNS} calls")]
    Overruns,
    #[error("it was not through the corpus in {}", count(.0.as_secs(), "second"))]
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
            self.check_time()?;
            let decision = stage.decide(&sample.event);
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

    pub(super) fn is_late(&self) -> bool {
        self.started.elapsed() > self.time
    }

    pub(super) fn check_time(&self) -> Result<(), Halt> {
        if self.is_late() {
            return Err(Halt::Slow(self.time));
        }
        Ok(())
    }
}

/// Whether the call went on until the sandbox stopped it, as a loop does.
pub(super) fn is_overrun(trace: &Trace) -> bool {
    use FailureKind::{Deadline, Fuel, Limit, Memory};
    matches!(failure(trace), Some(Fuel | Deadline | Memory | Limit))
}

/// Who wants one path tends to want the next.
fn widened(permit: &Permit) -> anyhow::Result<Permit> {
    Ok(match permit {
        Permit::Stat(_) | Permit::Read(_) => format!("{}=/**", permit.key()).parse()?,
        _ => permit.clone(),
    })
}
