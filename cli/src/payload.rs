//! From an agent's bytes to an event.

use std::io::Read;

use anyhow::{Context, Result};
use hookwall_agents::Agent;
use hookwall_core::{InputError, Payload};
use hookwall_host::{Config, Event, EventKind};

/// Reads `input` to its end, or to one byte past the limit.
pub(crate) fn read(
    input: impl Read,
    agent: &dyn Agent,
    expected: Option<EventKind>,
    config: &Config,
) -> Result<Event> {
    let limit = config.payload_bytes();
    let mut bytes = Vec::new();
    (input.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        .context("the payload cannot be read")?;
    if bytes.len() as u64 > limit {
        let mib = config.payload_mib;
        return Err(InputError::TooLarge { mib }.into());
    }
    Ok(agent.event(Payload::parse(&bytes)?, expected)?)
}

/// Stands in for an event that was never read.
pub(crate) fn placeholder(agent: &dyn Agent, kind: EventKind) -> Event {
    let mut event = Event::new(kind);
    event.agent = agent.name().into();
    event
}
