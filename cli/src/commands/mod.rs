//! One module for each subcommand.

pub(crate) mod hook;
pub(crate) mod init;
pub(crate) mod list;
pub(crate) mod run;
pub(crate) mod uninstall;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookwall_agents::{AGENTS, Agent};
use hookwall_host::EventKind;

pub(crate) fn agent() -> impl TypedValueParser<Value = &'static dyn Agent> {
    one_of(AGENTS, |agent| agent.name())
}

fn event() -> impl TypedValueParser<Value = EventKind> {
    one_of(EventKind::ALL, EventKind::as_str)
}

/// Takes one of `choices` by name, and lists the names in help and errors.
fn one_of<T: Copy + Send + Sync>(
    choices: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().copied().map(name)).try_map(move |word| {
        let found = choices.iter().copied().find(|&choice| name(choice) == word);
        found.ok_or("not one of the possible values")
    })
}
