//! The way from a configuration and a payload to a decision, which `hook` and `run` share.

use std::sync::Arc;

use anyhow::Result;
use hookwall_host::{Config, Decision, Event, EventKind, Fault, Host};

use crate::places::Places;

/// Hands a host and the event to `judge`, unless a step before that fails.
/// An event that cannot be read is taken to be of the kind `unread`.
pub(crate) fn decide(
    places: &Places,
    config: Result<Config>,
    unread: EventKind,
    read: impl FnOnce(&Arc<Config>) -> Result<Arc<Event>>,
    judge: impl FnOnce(Host, &Event) -> Decision,
) -> Decision {
    let (config, broken) = match config {
        Ok(config) => (Arc::new(config), None),
        Err(error) => (Arc::default(), Some(error)),
    };
    // Even with a broken configuration: an agent whose payload goes unread may drop the answer.
    let event = read(&config);

    let kind = event.as_ref().map_or(unread, |event| event.kind);
    let fault = |fault, error: anyhow::Error| config.fault(kind, fault, format!("{error:#}"));
    match (broken, event) {
        (Some(error), _) => fault(Fault::Config, error),
        (None, Err(error)) => fault(Fault::Input, error),
        (None, Ok(event)) => match places.host(Config::clone(&config)) {
            Ok(host) => judge(host, &event),
            Err(error) => fault(Fault::Internal, error),
        },
    }
}
