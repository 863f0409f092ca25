//! Finds mods, which are plugins whose code runs inside Claude Code. A mod that handles tool calls
//! can overrule every hook that is not managed.

use std::ffi::OsStr;
use std::path::Path;

use serde_json::Value;
use walkdir::WalkDir;

use super::plugins::ClaudePlugin;
use super::setup::folder;
use crate::problems::{items, setting, text};
use crate::{InstalledHooks, SetupProblem, SetupProblemKind};

/// Prefixes of the event names at which a mod can overrule a hook. We search its source for them.
const OVERRULING_EVENTS: [&str; 6] = [
    "tool.call",
    "tool.check",
    "tool.*",
    "classic.Pre",
    "classic.Permission",
    "classic.*",
];
const SOURCE_ENDINGS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];

/// Finds the enabled mods that can overrule a hook. `effective` returns the value in force of the
/// setting at a JSON pointer.
pub(super) fn setup_problems(
    installed: &InstalledHooks,
    effective: impl Fn(&str) -> Option<Value>,
) -> Vec<SetupProblem> {
    let switch = |id: &str| effective(&format!("/enabledPlugins/{id}"));
    let own = folder(installed.home);
    let mut plugins = Vec::new();

    // A plugin in a skills folder loads without being installed.
    for skills in [own.join("skills"), installed.project.join(".claude/skills")] {
        let entries = skills.read_dir().into_iter().flatten().flatten();
        plugins.extend(entries.map(|entry| entry.path()).filter(|plugin| {
            let name = setting(&plugin.join(".claude-plugin/plugin.json"), "/name");
            (name.as_ref().and_then(Value::as_str)).is_some_and(|name| {
                switch(&format!("{name}@skills-dir")).is_none_or(|on| on != false)
            })
        }));
    }
    let copies = ClaudePlugin::installed(installed.home, switch);
    plugins.extend(copies.into_iter().map(|copy| copy.root));
    plugins.sort();
    plugins.dedup();

    let overruling = plugins.iter().filter(|plugin| can_overrule(plugin));
    Vec::from_iter(overruling.map(|plugin| SetupProblem {
        kind: SetupProblemKind::Overruled,
        description: format!(
            "the mod in {} handles tool calls, and so can let one run that hookwall denies",
            plugin.display()
        ),
        fix: "remove it, or run `sudo hookwall init --system claude-code`: no such mod overrules a managed hook"
            .into(),
    }))
}

fn can_overrule(plugin: &Path) -> bool {
    if items(&plugin.join("hooks/hooks.json"), "/modules").is_empty() {
        return false;
    }
    // Skip `.claude-plugin`: Claude Code writes declarations there that name every event.
    let is_skipped = |name: &OsStr| {
        [".claude-plugin", ".git", "node_modules"]
            .iter()
            .any(|it| name == *it)
    };
    let is_source = |ending: &OsStr| SOURCE_ENDINGS.iter().any(|it| ending == *it);
    let entries = WalkDir::new(plugin).into_iter();
    let entries = entries.filter_entry(|entry| !is_skipped(entry.file_name()));
    let mut files = entries.flatten().map(walkdir::DirEntry::into_path);
    files.any(|file| file.extension().is_some_and(is_source) && names_an_event(&text(&file)))
}

fn names_an_event(source: &str) -> bool {
    ['"', '\'', '`'].iter().any(|quote| {
        source.contains(&format!("({quote}*{quote},"))
            || (OVERRULING_EVENTS.iter()).any(|event| source.contains(&format!("{quote}{event}")))
    })
}
