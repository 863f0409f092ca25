//! The library, through its public API and with real components.

#![cfg(test)]

mod config;
mod embedding;
mod links;
mod loading;
mod sandbox;

use hookwall_host::{Config, Decision, Event, FailureKind, Host, Plugin, Source, ToolCall};

fn plugin(name: &str, component: Vec<u8>) -> Plugin {
    Plugin::new(name, Source::Bytes(component.into()))
}

/// A configuration without the bundled guards.
fn only(plugins: impl IntoIterator<Item = Plugin>) -> Config {
    let mut config = Config::default();
    config.plugins = plugins.into_iter().collect();
    config
}

fn host(plugins: impl IntoIterator<Item = Plugin>) -> Host {
    Host::new(only(plugins)).unwrap()
}

fn ls() -> Event {
    ToolCall::shell("ls").into()
}

/// How the first plugin failed, which must have led to a deny.
fn failure(decision: &Decision) -> FailureKind {
    assert_eq!(decision.verdict.as_str(), "deny", "{decision:?}");
    decision.plugins[0].result.as_ref().unwrap_err().kind
}

fn reason(decision: &Decision) -> &str {
    decision.verdict.reason().unwrap()
}
