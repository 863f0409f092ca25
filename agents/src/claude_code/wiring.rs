//! The hooks that `init` writes.
//!
//! Left to itself, Claude Code runs the tool when a hook is missing, killed or
//! late. The shell covers the first two, and `onFailure` all three.

use hookwall_core::{Decision, Event, EventKind, Verdict};
use serde_json::{Value, json};
use shlex::try_quote as quote;

use super::{EVENTS, NAME, answer};
use crate::document::Document;
use crate::settings::Settings;
use crate::{SettingsError, Wiring};

/// Starts the message of every command, and so marks it as hookwall's.
const NO_ANSWER: &str = "hookwall gave no answer";
/// Time for the program to start and end, on top of its own deadline.
const GRACE_SECONDS: u64 = 5;

pub(super) fn install(text: &str, wiring: &Wiring) -> Result<String, SettingsError> {
    let mut settings = Settings::parse(text, is_ours)?;
    for &(name, kind) in EVENTS {
        settings.set(name, handler(kind, wiring)?)?;
    }
    Ok(settings.document.text())
}

pub(super) fn uninstall(text: &str) -> Result<String, SettingsError> {
    let mut settings = Settings::parse(text, is_ours)?;
    Ok(if settings.clear()? {
        settings.document.text()
    } else {
        text.into()
    })
}

pub(super) fn obstacle(text: &str) -> Option<&'static str> {
    let settings = Document::parse(text).ok()?.value().ok()?;
    let disabled = settings.get("disableAllHooks")? == true;
    disabled.then_some("`disableAllHooks` is true, so no hook runs until you remove it")
}

fn handler(kind: EventKind, wiring: &Wiring) -> Result<Value, SettingsError> {
    let can_block = answer::abilities(&Event::new(kind), &Decision::new(Verdict::Pass)).deny;
    // A blocked `stop` makes the agent go on, and fail the same way again.
    let blocks =
        kind.is_gate() || can_block && kind != EventKind::Stop && wiring.blocking.contains(&kind);
    let (home, program) = (quote(&wiring.user_home)?, quote(&wiring.program)?);
    let options = shlex::try_join(wiring.options.iter().map(String::as_str))?;
    // A shell runs an empty file as a script that succeeds, hence the test.
    let command = format!(
        "HOME={home} {program} hook {NAME} {kind} {options} && [ -s {program} ] || {{ {}; }}",
        fallback(kind, blocks, wiring)?
    );

    let timeout = wiring.deadline.as_secs().saturating_add(GRACE_SECONDS);
    Ok(match blocks {
        true => {
            json!({ "type": "command", "command": command, "timeout": timeout, "onFailure": "block" })
        }
        false => json!({ "type": "command", "command": command, "timeout": timeout }),
    })
}

/// What the shell does in the program's place.
fn fallback(kind: EventKind, blocks: bool, wiring: &Wiring) -> Result<String, SettingsError> {
    let message = format!(
        "{NO_ANSWER}{}. Reinstall it and run hookwall init {NAME}, or remove its hooks from {}",
        if blocks { ", so this is blocked" } else { "" },
        wiring.settings_file,
    );
    let print = |text: &str| Ok::<_, SettingsError>(format!("printf '%s\\n' {}", quote(text)?));
    let print_answer = |decision| {
        let json = answer::answer(&Event::new(kind), &decision).unwrap_or(Value::Null);
        print(&json.to_string())
    };

    let refuse = format!("{} >&2; exit 2", print(&message)?);
    match kind {
        _ if !blocks => {
            let mut warning = Decision::new(Verdict::Pass);
            warning.warnings.push(message);
            print_answer(warning)
        }
        // Here exit 2 alone leads to the prompt, or shows the model the output.
        EventKind::PermissionRequest | EventKind::PostToolUse => Ok(format!(
            "{}; {refuse}",
            print_answer(Decision::new(Verdict::Deny(message)))?
        )),
        _ => Ok(refuse),
    }
}

/// What `init` wrote, or a plain call of the program written by hand.
fn is_ours(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let calls_hook = words.windows(2).any(|pair| pair == ["hook", NAME]);
    let program = words.first().and_then(|word| word.rsplit('/').next());
    calls_hook && (program == Some("hookwall") || command.contains(NO_ANSWER))
}
