//! `hookwall doctor`: proves that each agent's hooks hold, and changes nothing.

mod args;
mod hooks;
mod plugins;
mod probe;
mod report;
mod settings;

use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use hookwall_agents::{AGENTS, Agent};
use hookwall_host::Config;

pub(crate) use args::Args;

use crate::hook_setup::hook_setup;
use crate::native_hooks;
use crate::paths::Paths;
use crate::records::{Filter, Records};
use crate::settings_file::Folders;
use probe::Probe;
use report::{AgentReport, Check, Report};

pub(crate) fn run(args: &Args, paths: &Paths) -> Result<ExitCode> {
    let folders = Folders::here()?;
    // `init` ignores the project's layer, so the hooks are compared with the upper layers alone.
    let upper = paths.upper_layers()?;
    let mut config = upper.clone();
    paths.add_project(&mut config, &folders.project)?;
    config.record = false;

    let mut report = Report {
        checks: plugins::load(paths, &folders, &config)?,
        agents: Vec::new(),
    };
    let mut last_calls = last_calls(paths).unwrap_or_else(|error| {
        let fix = "make it readable, to see when each agent last called";
        let check = Check::warning("audit", format!("{error:#}"), fix);
        report.checks.push(check);
        HashMap::new()
    });
    let is_named = !args.agents.is_empty();
    let agents = if is_named { &args.agents } else { AGENTS };
    let failing_open = native_hooks::failing_open(&folders, &config);
    for &agent in agents {
        let mut found = examine(args, paths, &folders, agent, &upper, &config)?;
        let guards = failing_open
            .iter()
            .filter(|(owner, ..)| owner.name() == agent.name());
        found.checks.extend(guards.map(|(_, problem, fix)| {
            Check::warning("fails-open", problem, format!("run `{fix}`"))
        }));
        if found.settings.is_empty() {
            if !is_named && !folders.has(agent) && found.checks.is_empty() {
                continue;
            }
            let problem = "it does not call hookwall, so it is not guarded";
            let fix = format!("run `hookwall init {}`", agent.name());
            found.checks.push(match is_named {
                true => Check::failed("wired", problem, fix),
                false => Check::warning("wired", problem, fix),
            });
        }
        found.last_call = last_calls.remove(agent.name());
        found.checks.extend(unconfirmed(&found));
        report.agents.push(found);
    }
    if !is_named && report.agents.iter().all(|agent| agent.settings.is_empty()) {
        let check = Check::failed("wired", "no agent calls hookwall", "run `hookwall init`");
        report.checks.push(check);
    }

    match args.json {
        true => writeln!(io::stdout(), "{}", report.json())?,
        false => report.show(&mut anstream::stdout())?,
    }
    Ok(ExitCode::from(u8::from(report.failures() > 0)))
}

fn examine(
    args: &Args,
    paths: &Paths,
    folders: &Folders,
    agent: &'static dyn Agent,
    upper: &Config,
    config: &Config,
) -> Result<AgentReport> {
    let mut report = AgentReport {
        agent: agent.name(),
        ..AgentReport::default()
    };
    for file in &folders.files_with_our_hooks(agent)? {
        report.settings.push(file.path.display().to_string());
        let gate = settings::examine(file, &hook_setup(paths, upper, file)?, &mut report.checks)?;
        if let Some(hook) = gate {
            hooks::check(&Probe { file, hook: &hook }, args, config, &mut report)?;
        }
    }
    if !report.settings.is_empty() {
        plugins::unenforced(agent, folders, config, &mut report.checks);
        let blind_spots = agent.profile().blind_spots.iter().map(|&spot| spot.into());
        report.uncovered.extend(blind_spots);
    }
    Ok(report)
}

/// Warns if the agent has not called since its settings changed. Only a real call shows that it
/// accepts them, because one mistyped value can make it ignore them all.
fn unconfirmed(found: &AgentReport) -> Option<Check> {
    let changed = |file| std::fs::metadata(file).ok()?.modified().ok();
    let changed = found.settings.iter().filter_map(changed).max()?;
    let is_unconfirmed = found.last_called().is_none_or(|called| called < changed);
    let problem = "it has not called since its settings last changed";
    let fix = "start it, heed any warning about its settings, and run `hookwall doctor` again";
    is_unconfirmed.then(|| Check::warning("unconfirmed", problem, fix))
}

/// The time of each agent's last record.
fn last_calls(paths: &Paths) -> Result<HashMap<String, String>> {
    let (filter, mut times) = (Filter::default(), HashMap::new());
    let mut records = Records::new(paths, &filter)?;
    while let Some(record) = records.next()? {
        times.insert(record.text("agent").into(), record.text("time").into());
    }
    Ok(times)
}
