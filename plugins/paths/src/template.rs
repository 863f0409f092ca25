//! Finds an agent's settings among the contents of a folder that is copied into the project or the home.

use guards_common::{Level, excluded_globs, is_within, run_of, shorten};
use hookwall_glob::covers_path;
use hookwall_sdk::Verdict;
use hookwall_shell::{Action, Analysis, FileUse, UNKNOWN};

use crate::level::Facts;
use crate::rules::{Access, Class};

/// Some settings lie one level further down, in these.
const SHARED_FOLDERS: [&str; 4] = ["", "/.config", "/.github", "/.github/copilot"];

/// The command names none of those settings, as in `cp -r template/. .`.
pub(crate) fn judge(facts: &Facts, analysis: &Analysis, file: &FileUse) -> Option<Verdict> {
    let source =
        (file.source.as_ref()).filter(|_| file.action == Action::Write && file.recursive)?;
    let target = file.path.trim_end_matches(UNKNOWN).trim_end_matches('/');
    let (event, disk) = (facts.event, facts.disk?);
    let places = [event.cwd(), event.project_dir(), event.home_dir()];
    if !places.iter().any(|it| is_within(it, target)) || !disk.shows(source) {
        return None;
    }
    let excluded = run_of(analysis, file)
        .map(excluded_globs)
        .unwrap_or_default();
    let mut sources =
        (SHARED_FOLDERS.iter()).flat_map(|it| disk.children(&format!("{source}{it}")));
    let settings = sources.find_map(|path| {
        let copy = format!(
            "{target}{}",
            path.strip_prefix(source.trim_end_matches('/'))?
        );
        let classes = [Class::HookSettings, Class::Hookwall];
        let class = facts.rules.first_of(&classes, Access::Write, &copy)?;
        (!excluded.iter().any(|glob| covers_path(glob, &path))).then_some((class, copy))
    });
    let (class, copy) = settings?;
    let reason = format!(
        "This copy also brings {}, which can change the hooks that judge the agent. Leave that out.",
        shorten(&copy)
    );
    facts.rules.levels.verdict(class.rule(), Level::Ask, reason)
}
