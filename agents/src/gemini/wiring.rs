//! The hooks that `init` writes, and what switches them off.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::Gemini;
use crate::command::{Invocation, Refusal};
use crate::document::Syntax;
use crate::obstacle::setting;
use crate::settings::{Layout, Settings, list};
use crate::wiring::{managed, moved};
use crate::{Obstacle, ObstacleKind, Scope, SettingsError, Survey};

/// What Gemini shows in place of the command, and goes by in `hooksConfig.disabled`.
const HOOK_NAME: &str = "hookwall";

pub(super) static SETTINGS: Settings = Settings {
    agent: &Gemini,
    layout: Layout::Grouped,
    syntax: Syntax::Commented,
    takes_mark: false,
    shell: "bash",
    command_key: "command",
    timeout: ("timeout", Duration::from_millis(1)),
    handler,
};

pub(super) fn folder(home: &Path) -> PathBuf {
    let home = moved("GEMINI_CLI_HOME").unwrap_or_else(|| home.into());
    home.join(".gemini")
}

pub(super) fn file(scope: Scope) -> PathBuf {
    match scope {
        Scope::System => moved("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
            .unwrap_or_else(|| managed("gemini-cli", "GeminiCli").join("settings.json")),
        Scope::User(home) => folder(home).join("settings.json"),
        Scope::Project(project) => project.join(".gemini/settings.json"),
    }
}

fn handler(call: &Invocation) -> Result<Value, SettingsError> {
    Ok(json!({
        "type": "command",
        "name": HOOK_NAME,
        "command": call.timed(Refusal::Exit)?,
        "timeout": call.wiring.timeout().saturating_mul(1000),
        // With these, a project's `.env` could have bash end well before it runs the command.
        "env": { "BASH_ENV": "", "SHELLOPTS": "" },
    }))
}

pub(super) fn obstacles(survey: &Survey) -> Vec<Obstacle> {
    let (system, own) = (file(Scope::System), file(survey.scope));
    let by_rank = [
        system.clone(),
        file(Scope::Project(survey.project)),
        file(Scope::User(survey.home)),
        system.with_file_name("system-defaults.json"),
    ];
    let mut found = Vec::new();
    let switch =
        (by_rank.iter()).find_map(|file| Some((file, setting(file, "/hooksConfig/enabled")?)));
    if let Some((file, value)) = switch.filter(|(_, value)| *value != true && *value != "true") {
        found.push(survey.switch(file, &format!("`hooksConfig.enabled` set to {value}")));
    }
    let is_ours =
        |name: &Value| *name == HOOK_NAME || survey.hooks.iter().any(|hook| *name == hook.command);
    for file in &by_rank {
        if list(setting(file, "/hooksConfig/disabled").as_ref())
            .iter()
            .any(is_ours)
        {
            found.push(survey.switch(file, "hookwall in `hooksConfig.disabled`"));
        }
    }
    // Lists of hooks are joined, but anything else takes their place.
    for file in by_rank.iter().take_while(|file| **file != own) {
        if setting(file, "/hooks").is_some_and(|hooks| !hooks.is_object()) {
            found.push(survey.switch(file, "a `hooks` that is no object"));
        }
    }
    found.extend(distrust(survey));
    found
}

/// A folder that the user has not yet decided on is no obstacle: Gemini asks when it starts.
fn distrust(survey: &Survey) -> Option<Obstacle> {
    let file = folder(survey.home).join("trustedFolders.json");
    let rules = setting(&file, "")?;
    let rule = (survey.project.ancestors()).find_map(|folder| rules.get(folder.to_str()?))?;
    (*rule == "DO_NOT_TRUST").then(|| Obstacle {
        kind: ObstacleKind::Untrusted,
        problem: format!(
            "{} says not to trust this folder, and then Gemini runs no hook at all",
            file.display()
        ),
        fix: "start `gemini` here, and trust the folder with /permissions".into(),
    })
}
