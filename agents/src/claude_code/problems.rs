//! Finds the settings that keep hookwall's hooks from running in Claude Code.

use serde_json::Value;

use super::managed::Policy;
use super::mods;
use super::setup::{SHARED_FILE, file};
use crate::problems::{entries, setting};
use crate::{Format, InstalledHooks, Scope, SetupProblem};

pub(super) fn find(installed: &InstalledHooks, format: &'static dyn Format) -> Vec<SetupProblem> {
    let policy = Policy::read(installed.home, format);
    let by_priority = [
        file(Scope::Project(installed.project)),
        installed.project.join(SHARED_FILE),
        file(Scope::User(installed.home)),
    ];
    let in_files = |pointer: &str| {
        (by_priority.iter()).find_map(|file| Some((file.as_path(), setting(file, pointer)?)))
    };
    // Only managed settings can disable managed hooks.
    let switch = (policy.setting("/disableAllHooks"))
        .or_else(|| in_files("/disableAllHooks").filter(|_| !installed.is_system()));

    let mut found = Vec::new();
    if let Some((file, Value::Bool(true))) = switch {
        found.push(installed.disabled_by(file, "`disableAllHooks`"));
    }
    if installed.is_system() {
        found.extend(policy.override_problem());
    } else if let Some((file, Value::Bool(true))) = policy.setting("/allowManagedHooksOnly") {
        found.push(installed.disabled_by(file, "`allowManagedHooksOnly`"));
    } else if !policy.is_safe_from_mods() {
        found.extend(mods::setup_problems(installed, |pointer| {
            (policy.setting(pointer).or_else(|| in_files(pointer))).map(|(_, value)| value)
        }));
    }
    // Claude Code runs this variable's program instead of each hook's command.
    let has_project = installed.project != installed.home;
    for file in by_priority.iter().take(2) {
        if has_project && setting(file, "/env/CLAUDE_CODE_SHELL_PREFIX").is_some() {
            found.push(installed.disabled_by(file, "CLAUDE_CODE_SHELL_PREFIX in its `env`"));
        }
    }

    // Claude Code ignores the whole file if any value has the wrong type. Check the common
    // mistakes.
    let own = installed.file;
    let is_group = |entry: &Value| entry.get("hooks").is_some_and(Value::is_array);
    if !entries(own).iter().all(is_group) {
        found.push(installed.invalid_file(own, "a hook that is in no group's `hooks`"));
    }
    for key in ["allow", "ask", "deny"] {
        if setting(own, &format!("/permissions/{key}")).is_some_and(|rules| !rules.is_array()) {
            found.push(
                installed.invalid_file(own, &format!("a `permissions.{key}` that is no list")),
            );
        }
    }
    found
}
