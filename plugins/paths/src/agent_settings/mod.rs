//! Tells a change to an agent's hooks and permissions that leaves hookwall in place from one that
//! may switch it off. The first is often the user's own task, so a person gets to decide.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use guards_common::{Level, is_glob, normalize_path};
use hookwall_shell::UNKNOWN;
use serde_json::{Map, Value};

use crate::level::Facts;
use crate::rules::{Access, Class};
use crate::suffixes::Suffixes;

/// The rule for such a change, unless it is to a file of settings that has hooks.
pub(crate) const RULE: &str = "agent-settings";

/// A file in one of these runs only as a hook of its own, and cannot overrule another hook's deny.
const SCRIPT_FOLDERS: &[&str] = &[
    ".claude/hooks",
    ".codex/hooks",
    ".cursor/hooks",
    ".gemini/hooks",
];
const CLAUDE_SETTINGS: &[&str] = &[".claude/settings{,.local}.json"];
/// Claude Code's keys that neither run a program nor permit anything.
const PREFERENCES: &[&str] = &[
    "$schema",
    "alwaysThinkingEnabled",
    "attribution",
    "effortLevel",
    "includeCoAuthoredBy",
    "language",
    "model",
    "outputStyle",
    "spinnerTipsEnabled",
    "theme",
    "worktree",
];
/// Those that do, and have no say in which hooks run. Any key that is in neither list may have.
const POWERS: &[&str] = &[
    "disabledMcpjsonServers",
    "enableAllProjectMcpServers",
    "enabledMcpjsonServers",
    "mcpServers",
    "statusLine",
];

/// A longer file is not read, so a change to it is denied.
const MAX_BYTES: u32 = 256 << 10;

type Settings = Map<String, Value>;

/// The rule, the level and the rest of a sentence about the path.
pub(crate) type Finding = (&'static str, Level, String);

/// Judges any change to `path`, if the disk shows that it is a hook's script which hookwall does not need.
pub(crate) fn of_script(facts: &Facts, path: &str) -> Option<Finding> {
    let normal = normalize_path(path);
    let names = Suffixes::new(&normal);
    let others = [
        Class::Listed,
        Class::Env,
        Class::Credential,
        Class::Hookwall,
    ];
    let is_script = names.is_under(SCRIPT_FOLDERS)
        && !names.ends_with(SCRIPT_FOLDERS)
        && facts.rules.first_of(&others, Access::Write, path).is_none()
        && !facts.rules.is_own(path)
        && !names_hookwall(&before(facts, path)?);
    let why = "is part of a hook, which runs outside every guard, and this changes or removes it.";
    is_script.then(|| (RULE, Level::Ask, why.into()))
}

/// Judges a file tool's change to Claude Code's settings, if the disk shows that hookwall stays in
/// place. A command gets no such judgement, since the analysis only guesses at the text that it writes.
pub(crate) fn of_settings(facts: &Facts, path: &str) -> Option<Finding> {
    let is_listed = || (facts.rules.first_of(&[Class::Listed], Access::Write, path)).is_some();
    if !Suffixes::new(&normalize_path(path)).ends_with(CLAUDE_SETTINGS) || is_listed() {
        return None;
    }
    let (before, after) = (
        before(facts, path)?,
        facts.event.files().text_after(path).ok()?,
    );
    compare(&before, &after)
}

/// The text of the one file at `path`. It is empty if the file is missing.
fn before(facts: &Facts, path: &str) -> Option<String> {
    let (event, disk) = (facts.event, facts.disk?);
    if is_glob(path) || path.contains(UNKNOWN) || !disk.shows(&event.project_dir()) {
        return None;
    }
    match disk.is_missing(path) {
        true => Some(String::new()),
        false => disk.text(path, MAX_BYTES),
    }
}

fn names_hookwall(text: &str) -> bool {
    text.to_lowercase().contains("hookwall")
}

fn compare(before: &str, after: &str) -> Option<Finding> {
    let old = match before.trim() {
        "" => Settings::new(),
        text => match serde_json::from_str(text) {
            Ok(old) => old,
            Err(error) => return Some(unreadable("is not", &error)),
        },
    };
    let new: Settings = match serde_json::from_str(after.trim_start_matches('\u{feff}')) {
        Ok(new) => new,
        Err(error) => return Some(unreadable("would no longer be", &error)),
    };
    let (mut levels, mut keys) = (Vec::new(), Vec::new());
    for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let [old, new] = [&old, &new].map(|it| it.get(key).unwrap_or(&Value::Null));
        levels.push(match key.as_str() {
            _ if old == new => continue,
            "hooks" if are_hooks(new) && keeps_hookwall(old, new) => Level::Ask,
            "permissions" if only_restricts(old, new) => Level::Off,
            key if key == "permissions" || POWERS.contains(&key) => Level::Ask,
            key if PREFERENCES.contains(&key) => Level::Off,
            _ => return None,
        });
        keys.push(key.as_str());
    }
    // Claude Code may skip a whole file for one value that it refuses, and the hooks in it too. So no
    // setting lifts the ask about a file that has hooks.
    let (rule, level) = match old.contains_key("hooks") || new.contains_key("hooks") {
        true => (Class::HookSettings.rule(), Level::Ask),
        false => (RULE, levels.into_iter().max().unwrap_or(Level::Ask)),
    };
    let change = match keys.is_empty() {
        true => "writes them anew".into(),
        false => format!("changes `{}`", keys.join("`, `")),
    };
    Some((
        rule,
        level,
        format!("holds the agent's settings, and this {change}."),
    ))
}

/// The error's own text is left out, since it can quote the file.
fn unreadable(verb: &str, error: &serde_json::Error) -> Finding {
    let why = format!(
        "decides which hooks an agent runs, and {verb} a JSON object (line {}). Ask the user to make this change.",
        error.line()
    );
    (Class::HookSettings.rule(), Level::Deny, why)
}

/// Whether `hooks` has a list of groups for each event, as Claude Code demands.
fn are_hooks(hooks: &Value) -> bool {
    let is_group = |group: &Value| {
        group.get("matcher").is_none_or(Value::is_string)
            && (group.get("hooks").and_then(Value::as_array)).is_some_and(|all| {
                all.iter()
                    .all(|it| it.get("type").is_some_and(Value::is_string))
            })
    };
    let is_list = |groups: &Value| groups.as_array().is_some_and(|it| it.iter().all(is_group));
    hooks.is_null() || hooks.as_object().is_some_and(|it| it.values().all(is_list))
}

/// Whether each group of hooks that runs hookwall is still there, unchanged and under the same event.
fn keeps_hookwall(old: &Value, new: &Value) -> bool {
    let mut events = old.as_object().into_iter().flat_map(Map::keys);
    events.all(|event| {
        let (old, new) = (items(old, event), items(new, event));
        !old.difference(&new).any(|group| names_hookwall(group))
    })
}

/// Whether `new` permits nothing that `old` did not.
fn only_restricts(old: &Value, new: &Value) -> bool {
    let mut keys = [old, new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(Map::keys);
    keys.all(|key| match key.as_str() {
        "allow" | "additionalDirectories" => items(new, key).is_subset(&items(old, key)),
        "ask" | "deny" => items(old, key).is_subset(&items(new, key)),
        _ => old.get(key) == new.get(key),
    })
}

/// The items of the list under `key`, each as JSON.
fn items(table: &Value, key: &str) -> BTreeSet<String> {
    let list = table.get(key).and_then(Value::as_array);
    list.into_iter().flatten().map(Value::to_string).collect()
}
