//! Finds the hooks in Claude Code's settings that run a given script.

use std::path::Path;

use hookwall_core::EventKind;
use serde::Serialize;

use super::SETTINGS;
use super::names::{EVENTS, SKILL_COMMAND};
use crate::{Format, SettingsError, events};

/// One Claude Code hook that runs a script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ScriptHook {
    /// Claude Code's name for the event.
    pub event: String,
    /// The tools, or the causes of the event, for which it runs. Empty for all.
    pub matcher: String,
    /// The arguments after the script's path.
    pub arguments: Vec<String>,
    /// Whether the hook also has an `if`, variable assignments or other shell syntax.
    #[serde(skip)]
    pub has_more: bool,
}

impl ScriptHook {
    /// A hook that runs at every event of this kind.
    pub fn at(kind: EventKind) -> Self {
        Self::named(events::name(EVENTS, kind).unwrap_or_default())
    }

    /// A hook for each event whose name is in `words`.
    pub fn mentioned(words: &[String]) -> Vec<Self> {
        let names = (EVENTS.iter().map(|(name, _)| *name)).filter(|name| *name != SKILL_COMMAND);
        let mentioned = names.filter(|name| words.iter().any(|word| word == name));
        mentioned.map(Self::named).collect()
    }

    /// The hooks in the text of a settings file that run `script`, which is an absolute path.
    pub fn find(settings: &str, script: &Path) -> Result<Vec<Self>, SettingsError> {
        let running = SETTINGS
            .native_hooks(settings)?
            .into_iter()
            .filter_map(|hook| {
                let words = match hook.words() {
                    Some(words) => words.into_iter().map(Into::into).collect(),
                    None => shlex::split(hook.text("command")?)?,
                };
                let at = words.iter().position(|word| names(word, script))?;
                let rest = words.iter().skip(at + 1);
                Some(Self {
                    has_more: hook.handler.get("if").is_some()
                        || words.iter().take(at).any(|word| word.contains('='))
                        || words.iter().any(|word| is_syntax(word)),
                    arguments: rest.take_while(|word| !is_syntax(word)).cloned().collect(),
                    event: hook.event,
                    matcher: hook.matcher.unwrap_or_default(),
                })
            });
        Ok(running.collect())
    }

    /// The hook's event, or `None` if hookwall does not handle it.
    pub fn kind(&self) -> Option<EventKind> {
        // This event maps to `pre-tool-use`. As a plugin, a script that was meant only for skills'
        // commands would then judge every command.
        let kind = events::kind(EVENTS, Some(self.event.as_str()), None).ok();
        kind.filter(|_| self.event != SKILL_COMMAND)
    }

    pub(super) fn named(event: &str) -> Self {
        Self {
            event: event.into(),
            matcher: String::new(),
            arguments: Vec::new(),
            has_more: false,
        }
    }
}

fn is_syntax(word: &str) -> bool {
    (word.trim_start_matches(['1', '2'])).starts_with(['|', '&', ';', '<', '>'])
}

/// Whether `word` names `script`. A leading variable, `~` or `.` may stand for any folder.
fn names(word: &str, script: &Path) -> bool {
    let rest = match word.split_once('/') {
        Some((start, rest)) if start.starts_with('$') || matches!(start, "~" | ".") => rest,
        _ => word,
    };
    !rest.is_empty() && script.ends_with(rest)
}
