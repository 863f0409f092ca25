//! Keeps tools and shell commands away from secrets, agents' hook settings and
//! hookwall's own files.
//!
//! It goes by paths, and then asks whether anything would be shown or overwritten there. For a file
//! tool, the host also lists the target of each symbolic link in the path. For a command, the `shell`
//! module follows the links itself.

mod agent_settings;
mod found_lines;
mod level;
mod rules;
mod search;
mod settings;
mod shell;
mod skill_copy;
mod skills;
mod suffixes;
mod tampering;
mod targets;
mod template;
#[cfg(test)]
mod tests;
mod upload;
mod verdict;

use guards_common::{Disk, Level, is_env_file, shorten};
use hookwall_sdk::{Event, Result, Search, Verdict, plugin};
use serde_json::{Map, Value};

use found_lines::FoundLines;
use level::Facts;
use rules::{Access, Class, Rules};
use settings::Settings;
use skills::{Text, Written};
use verdict::strictest;

// Also runs at `permission-request`, since another plugin can still rewrite the call there.
#[plugin(events = ["pre-tool-use", "permission-request"], grants = ["secrets", "stat=/**", "read=/**"], settings(
    rules = "A table from a rule's id to deny, ask or off",
    protect = "Globs of more paths that tools may neither read nor change",
    "read-only" = "Globs of more paths that tools may read and not change",
    exempt = "Globs of paths that this guard leaves alone",
    "pass-unreadable" = "Whether a command that cannot be checked passes, and is not asked about",
    "project-exempt" = "Like exempt, but hookwall and the hooks stay protected. The host fills this in",
    allowed = "The rules that the user has allowed for this conversation. The host fills this in",
    "own-folders" = "hookwall's own folders, as plain paths. The host fills this in",
    "own-files" = "Files on which hookwall depends, as plain paths. The host fills this in",
))]
fn guard(event: &Event, settings: Settings) -> Result<Verdict> {
    let rules = Rules::new(&settings, &event.project_dir(), &event.home_dir())?;

    let (writes, disk) = (event.writes(), Disk::new(event, false));
    let facts = Facts::new(event, &rules, Some(&disk));
    let of_writes = writes.iter().filter_map(|path| {
        let class = rules.forbids(Access::Write, path)?;
        let level = facts.of_writing(class, path, false);
        let softer = ((class, level) == (Class::HookSettings, Level::Deny)).then(|| {
            agent_settings::of_settings(&facts, path)
                .or_else(|| agent_settings::of_script(&facts, path))
        });
        let (rule, level, why) = (softer.flatten())
            .unwrap_or_else(|| (class.rule(), level, class.why(Access::Write).into()));
        (rules.levels).verdict(rule, level, format!("{} {why}", shorten(path)))
    });
    let (reads, searches) = (event.reads(), event.searches());
    let of_reads = reads.iter().filter_map(|path| {
        let class = rules.forbids(Access::Read, path)?;
        rules.levels.verdict(
            class.rule(),
            facts.of_showing(class, path),
            format!("{} {}", shorten(path), class.why(Access::Read)),
        )
    });
    let of_searches = searches.iter().filter_map(|search| {
        let (class, reason) = search::deny_reason(&facts, search)?;
        let verdict = rules.levels.verdict(class.rule(), Level::Deny, reason);
        verdict.filter(|_| !class.is_secret() || !shows_no_secret(&facts, class, search))
    });
    let of_skills = (writes.iter())
        .filter(|path| skills::applies_to(path) && !rules.exempts(path))
        .filter_map(|path| judge_skill(event, path));
    let of_tool = strictest(
        of_writes
            .chain(of_reads)
            .chain(of_searches)
            .chain(of_skills),
    );
    let verdicts = of_tool
        .into_iter()
        .chain(shell::judge(event, &rules, &settings));
    Ok(strictest(verdicts).unwrap_or(Verdict::Pass))
}

/// Whether a search tool is told to give only the names of files, counts, or the lines of settings
/// that are no secrets.
fn shows_no_secret(facts: &Facts, class: Class, search: &Search) -> bool {
    let event = facts.event;
    let shows_none = |input: Map<String, Value>| {
        let text = |key| input.get(key).and_then(Value::as_str).unwrap_or_default();
        let has_context = ["-A", "-B", "-C", "context"]
            .iter()
            .any(|key| input.contains_key(*key));
        // Below a folder, only the pattern tells.
        let path = match is_env_file(&search.root) {
            true => search.root.clone(),
            false => format!("{}/**/*", search.root),
        };
        matches!(text("output_mode"), "files_with_matches" | "count")
            || !has_context
                && input.get("multiline").is_none_or(|it| it == false)
                && FoundLines::of_tool(text("pattern")).are_harmless(facts, class, &path)
    };
    // A tool that is not known to have this argument might ignore it.
    event
        .tool_name()
        .is_some_and(|name| name.eq_ignore_ascii_case("grep"))
        && event.agent() != "opencode"
        && event.tool_input().is_ok_and(shows_none)
}

fn judge_skill(event: &Event, path: &str) -> Option<Verdict> {
    let text = event.new_text(path);
    // A write without text could create an empty folder, or move in one that contains a plugin. We
    // cannot tell which, so ask.
    if text.is_none() && skills::is_skill_folder(path) {
        return Some(skills::ask_about_folder(path));
    }
    let written = Written {
        text: text.as_deref().map_or(Text::Unknown, Text::Known),
        may_be_folder: false,
    };
    skills::judge(path, written, Some(&Disk::new(event, false)))
}
