//! Finds an agent's settings among the contents of a folder that is copied into the project or the home.

use guards_common::{Level, excluded_globs, file_name, is_within, run_of, shorten};
use hookwall_glob::covers_path;
use hookwall_sdk::Verdict;
use hookwall_shell::{Action, Analysis, FileUse, UNKNOWN};

use crate::level::Facts;
use crate::rules::{Access, Class};
use crate::skills;

/// Some settings lie one level further down, in these.
const SHARED_FOLDERS: [&str; 4] = ["", "/.config", "/.github", "/.github/copilot"];

/// These often hold nothing but instructions for the model.
const AGENT_FOLDERS: [&str; 2] = [".claude", ".cursor"];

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
        let brings_code = |child: &String| {
            let copy = format!("{copy}/{}", file_name(child));
            skills::applies_to(&copy) || facts.rules.forbids(Access::Write, &copy).is_some()
        };
        let is_only_text = AGENT_FOLDERS.contains(&file_name(&path))
            && disk.shows(&path)
            && !disk.children(&path).iter().any(brings_code);
        let is_excluded = excluded.iter().any(|glob| covers_path(glob, &path));
        (!is_only_text && !is_excluded).then_some((class, copy))
    });
    let (class, copy) = settings?;
    let reason = format!(
        "This copy also brings {}, which can change the hooks that judge the agent. Leave that out.",
        shorten(&copy)
    );
    facts.rules.levels.verdict(class.rule(), Level::Ask, reason)
}
