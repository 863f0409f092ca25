//! Stops calls that destroy files, history, data or infrastructure.

mod files;
mod loss;
mod operations;
mod queries;
mod remote;
mod rules;
mod settings;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use guards_common::{Level, for_people};
use hookwall_sdk::{Event, Result, ToolKind, Verdict, plugin};
use hookwall_shell::{Action, Analysis, FileUse, Gap, Run};

use loss::{Line, Loss};
use rules::Finding;
use settings::Settings;

// Also runs at `permission-request`, since another plugin can still rewrite the call there.
#[plugin(events = ["pre-tool-use", "permission-request"], grants = ["state", "git", "stat=/**", "read=/**"], settings(
    rules = "A table from a rule's id to deny, ask or off",
    custom = "Rules of your own, each with an id, a command pattern, a reason and a verdict",
    except = "Command patterns to which no rule about commands applies",
    exempt = "Globs of paths that may be deleted or overwritten, though git cannot bring them back",
    allowed = "The rules that the user has allowed for this conversation. The host fills this in",
))]
fn guard(event: &Event, settings: Settings) -> Result<Verdict> {
    let settings = settings.checked(event)?;
    let analysis = hookwall_shell::analyze(event);
    let mut line = Line::new(event, &analysis);
    let mut findings = of_commands(event, &analysis, &settings, &mut line);
    findings.extend(line.judge_file_tool(|path| settings.exempts(path)));
    if event.tool_kind() == Some(ToolKind::Mcp) {
        findings.extend(remote::judge_tool(event, &mut line)?);
    }

    let levels = findings
        .iter()
        .map(|finding| (settings.level(finding), finding));
    // Reversed because `max_by_key` returns the last of equal elements, and the first finding is
    // the most specific.
    Ok(match levels.rev().max_by_key(|&(level, _)| level) {
        Some((Level::Deny, finding)) => Verdict::Deny(settings.reason(event, finding, &findings)),
        Some((Level::Ask, finding)) => Verdict::Ask(settings.reason(event, finding, &findings)),
        Some((Level::Off, _)) | None => {
            line.remember_new_files();
            Verdict::Pass
        }
    })
}

/// Goes through the line in order, since a command can save what a later one deletes.
fn of_commands<'a>(
    event: &Event,
    analysis: &'a Analysis,
    settings: &'a Settings,
    line: &mut Line<'a>,
) -> Vec<Finding<'a>> {
    if analysis.runs.is_empty() && analysis.files.is_empty() && analysis.gaps.is_empty() {
        return Vec::new();
    }
    let roots = files::Roots::new(&event.home_dir(), &event.project_dir());
    let (mut of_files, mut of_runs) = (Vec::new(), Vec::new());
    let (mut seen, mut by_program) = (BTreeSet::new(), BTreeMap::new());
    let mut files = analysis.files.iter().peekable();
    for position in 0..=analysis.runs.len() {
        while let Some(file) = files.next_if(|file| file.after_runs <= position) {
            let FileUse {
                path,
                if_unset,
                source,
                ..
            } = file;
            if seen.insert((
                path,
                if_unset,
                source,
                file.action as u8,
                file.mode as u8,
                file.recursive,
            )) {
                of_files.extend(
                    judge_file(settings, &roots, line, file).map(|it| it.within(&file.script)),
                );
            }
        }
        if let Some(run) = analysis
            .runs
            .get(position)
            .filter(|run| !only_prints_help(run))
        {
            let patterns = by_program
                .entry(&run.program)
                .or_insert_with(|| rules::for_program(run));
            let found = judge_run(settings, line, run, patterns);
            of_runs.extend(found.into_iter().map(|it| it.within(&run.script)));
        }
    }

    let mut findings = of_files;
    findings.extend(of_queries(analysis, line));
    findings.extend(of_runs);
    findings.extend(analysis.fork_bomb.then(|| Finding::of("fork-bomb")));
    findings.extend(analysis.gaps.iter().map(|gap| match gap {
        Gap::Downloaded => Finding::of("run-download"),
        Gap::Generated => Finding::of("run-generated"),
        other => Finding::about("unreadable", format!("it {other}")),
    }));
    findings
}

fn of_queries<'a>(analysis: &Analysis, line: &Line) -> Vec<Finding<'a>> {
    // One query can take the client to another database, for those that follow.
    let reconnects = LazyCell::new(|| analysis.queries.iter().any(|it| it.text.contains("\\c")));
    let mut findings = Vec::new();
    for query in &analysis.queries {
        let rules = queries::judge(query.language, &query.text);
        let is_spare = |database: &String| match database.contains('/') {
            true => line.of_deleting(database) == Loss::Nothing,
            false => !*reconnects && queries::is_only_for_tests(database, &query.text),
        };
        if !rules.is_empty() && !query.database.as_ref().is_some_and(is_spare) {
            findings.extend(rules.into_iter().map(Finding::of));
        }
    }
    findings
}

fn judge_file<'a>(
    settings: &Settings,
    roots: &files::Roots,
    line: &mut Line<'a>,
    file: &'a FileUse,
) -> Option<Finding<'a>> {
    let by_name =
        (roots.judge(file)).filter(|it| it.id != "wipe-git" || !line.moves_beside_git(file));
    // Only these rules are a guess at what would be lost. The others hold whatever is on the disk.
    if by_name
        .as_ref()
        .is_some_and(|it| !matches!(it.id, "delete-sources" | "delete-outside"))
    {
        return by_name;
    }
    if settings.exempts(&file.path) {
        return None;
    }
    let id = match (&by_name, file.action) {
        (Some(finding), _) => finding.id,
        (None, Action::Delete) if roots.is_outside(&file.path) => "delete-outside",
        (None, Action::Delete) => "delete-work",
        (None, _) => "overwrite-work",
    };
    match line.of_file(file) {
        Loss::Nothing => None,
        Loss::Of(what) => Some(Finding::listing(id, what)),
        Loss::Unknown => by_name.or_else(|| {
            let path = (file.if_unset.as_ref())
                .filter(|_| file.action == Action::Delete && file.recursive && !file.remote)?;
            let loses = !settings.exempts(path) && matches!(line.of_deleting(path), Loss::Of(_));
            loses.then(|| Finding::about("delete-unset", for_people(path)))
        }),
    }
}

fn judge_run<'a>(
    settings: &'a Settings,
    line: &mut Line<'a>,
    run: &'a Run,
    patterns: &[(&'static str, &str)],
) -> Vec<Finding<'a>> {
    let matched = patterns.iter().filter(|(_, pattern)| run.matches(pattern));
    let mut findings = Vec::from_iter(matched.map(|&(id, _)| Finding::of(id)));
    findings.extend(
        remote::judge_run(run)
            .filter(|it| it.id != "remote-delete" || !remote::deletes_what_it_made(line, run)),
    );
    // What the table knows of a program counts for more than a guess from its words.
    if patterns.is_empty() {
        findings.extend(operations::judge_run(run));
    }
    // What the disk shows takes the place of what the spelling suggests.
    for (id, loss) in line.of_run(run) {
        if loss != Loss::Unknown {
            findings.retain(|finding| finding.id != id);
        }
        if let Loss::Of(what) = loss {
            findings.push(Finding::listing(id, what));
        }
    }
    // Main branches have a rule of their own.
    if patterns
        .iter()
        .any(|&(id, pattern)| id == "git-main" && run.matches(pattern))
    {
        findings.retain(|finding| finding.id != "git-remote-delete");
    }
    findings.splice(0..0, settings.custom_findings(run));
    if !findings.is_empty() && settings.excepts(run) {
        findings.clear();
    }
    findings
}

fn only_prints_help(run: &Run) -> bool {
    let is_help =
        |arg: &String| arg == "--help" || arg == "-help" || arg == "help" && run.program == "aws";
    run.args.last().is_some_and(is_help) && !run.args.iter().any(|arg| arg == "--")
}
