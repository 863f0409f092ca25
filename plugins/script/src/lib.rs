//! Claude Code's protocol for hook scripts, for the guests that run one. `hookwall_guest` in the
//! Python SDK and `runtime` in the JavaScript SDK do the same for their languages.

mod answer;
mod payload;
mod rule;
mod trigger;

use hookwall_sdk::{Event, Result, Verdict};

pub use answer::Exit;
pub use trigger::Trigger;

/// Has `run` start the script for each payload that `trigger` selects. The strictest answer counts.
pub fn judge(
    event: &Event,
    trigger: &Trigger,
    mut run: impl FnMut(&str) -> Result<Exit>,
) -> Result<Verdict> {
    let mut verdicts = Vec::new();
    for payload in payload::all(event, &trigger.matcher()?)? {
        if trigger.allows(event, &payload) {
            match answer::verdict(event, &payload, &run(&payload.text)?)? {
                deny @ Verdict::Deny(_) => return Ok(deny),
                other => verdicts.push(other),
            }
        }
    }
    Ok(answer::strictest(verdicts))
}

#[cfg(test)]
mod tests;
