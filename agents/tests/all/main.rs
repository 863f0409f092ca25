//! Claude Code's payloads, answers and settings.

#![cfg(test)]

mod answers;
mod payloads;
mod scripts;
mod settings;
mod sketches;

use hookwall_agents::{AGENTS, Agent};
use hookwall_core::{Event, EventKind, InputError, Payload};
use serde_json::Value;

fn claude() -> &'static dyn Agent {
    AGENTS[0]
}

fn read(payload: &Value, expected: Option<EventKind>) -> Result<Event, InputError> {
    let mut event = claude().event(Payload::parse(payload.to_string().as_bytes())?, expected)?;
    event.home_dir = "/home/user".into();
    Ok(event)
}
