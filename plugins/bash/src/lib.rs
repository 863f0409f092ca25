//! Runs a Claude Code hook script in Bash, on the `bashkit` interpreter.
//!
//! Hook scripts hide errors, so whatever is not as in a real shell must not look like one. The
//! interpreter is therefore given only the programs, options and syntax that are known to agree
//! with the real ones. Anything else is a refusal, which the script cannot catch.

#![cfg(target_family = "wasm")]

mod builtins;
mod disk;
mod host;
mod interpreter;
mod jq;
mod programs;
mod python;
mod refusal;
mod regex;
mod scan;
mod script;
mod sed;
mod syntax;
mod tr;
mod tree;

use hook_script::Trigger;
use hookwall_sdk::{Event, Result, Verdict, plugin};
use serde::Deserialize;

use script::Script;

/// The plugin's own settings, with what the host adds.
#[derive(Deserialize)]
struct Settings {
    #[serde(flatten)]
    trigger: Trigger,
    #[serde(flatten)]
    script: Script,
    /// Asks for what the script needs, as context, and does not run it.
    #[serde(default)]
    scan: bool,
}

#[plugin]
fn bash(event: &Event, settings: Settings) -> Result<Verdict> {
    let script = &*Box::leak(Box::new(settings.script));
    if settings.scan {
        event.inform(&scan::report(script).to_string());
        return Ok(Verdict::Pass);
    }
    hook_script::judge(event, &settings.trigger, |stdin| {
        Ok(interpreter::run(script, &event.cwd(), stdin)?)
    })
}
