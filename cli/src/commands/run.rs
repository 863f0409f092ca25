//! `hookwall run`: judges one call as `hook` would, for a person or a script. It records nothing.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anstyle::Style;
use anyhow::{Context, Result};
use hookwall_agents::Agent;
use hookwall_host::{
    Config, Decision, EventKind, FailureKind, Grant, Mode, Plugin, Report, Source, Verdict,
};
use serde_json::{Map, Value};

use crate::places::{Places, absolute};
use crate::terminal::{BAD, CAUTION, DIM, GOOD, field, quoted};
use crate::{judge, payload};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 for pass or approve, 2 for deny and 3 for ask.")]
pub(crate) struct Args {
    /// A file with the agent's payload, or - for stdin
    #[arg(required_unless_present = "shell", conflicts_with = "shell")]
    file: Option<PathBuf>,
    /// Judge this command line. It is not run
    #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
    shell: Option<String>,
    /// The agent whose payload it is
    #[arg(long, default_value = "claude-code", value_parser = super::agent())]
    agent: &'static dyn Agent,
    /// Print the decision as JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Run this component alone, without the configuration and so without its grants
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,
    /// Give that component a grant
    #[arg(long, requires = "plugin", value_delimiter = ',', value_parser = super::one_of(Grant::ALL, Grant::as_str))]
    grant: Vec<Grant>,
    /// Give that component these settings
    #[arg(long, requires = "plugin", value_name = "JSON", value_parser = settings)]
    settings: Option<Map<String, Value>>,
}

fn settings(json: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(json)
}

pub(crate) fn run(args: &Args, places: &Places) -> Result<ExitCode> {
    let decision = decide(args, places);
    if args.json {
        writeln!(io::stdout(), "{}", serde_json::to_string(&decision)?)?;
    } else {
        show(&mut anstream::stdout(), &decision)?;
        let ungranted = |report: &Report| matches!(&report.result, Err(failure) if failure.kind == FailureKind::NotGranted);
        if args.plugin.is_some() && decision.plugins.iter().any(ungranted) {
            log::warn!("with --plugin, grants come from --grant and not from the configuration");
        }
    }
    Ok(ExitCode::from(match decision.verdict {
        Verdict::Pass | Verdict::Approve(_) => 0,
        Verdict::Deny(_) => 2,
        Verdict::Ask(_) => 3,
    }))
}

fn decide(args: &Args, places: &Places) -> Decision {
    let config = match &args.plugin {
        Some(file) => alone(file, args),
        None => places.config(),
    };
    let read =
        |config: &Arc<Config>| payload::read(input(args)?, args.agent, None, config).map(Arc::new);
    // A payload that does not say what it is gets a gate's treatment.
    judge::decide(
        places,
        config,
        EventKind::PreToolUse,
        read,
        |host, event| {
            // Compiling first keeps it out of the event's deadline.
            host.plugins().for_each(drop);
            args.agent.fit(event, host.decide(event))
        },
    )
}

fn alone(file: &Path, args: &Args) -> Result<Config> {
    let name = quoted(file.file_stem().unwrap_or_default().display(), 0);
    let mut plugin = Plugin::new(name, Source::File(absolute(file)?));
    plugin.events = EventKind::ALL.to_vec();
    plugin.grants.extend(&args.grant);
    plugin.settings = args.settings.clone().unwrap_or_default();
    let mut config = Config::default();
    config.plugins = vec![plugin];
    Ok(config)
}

fn input(args: &Args) -> Result<Box<dyn Read>> {
    Ok(match (&args.shell, &args.file) {
        (Some(line), _) => Box::new(io::Cursor::new(args.agent.shell_payload(line).to_string())),
        (None, Some(file)) if file != Path::new("-") => {
            let opened = File::open(absolute(file)?);
            Box::new(opened.with_context(|| format!("{} cannot be opened", file.display()))?)
        }
        (None, _) => Box::new(io::stdin()),
    })
}

fn show(out: &mut impl Write, decision: &Decision) -> io::Result<()> {
    let (word, style) = (decision.verdict.as_str(), style(&decision.verdict));
    match decision.verdict.reason() {
        Some(reason) => writeln!(
            out,
            "{style}{word}{style:#}  {}",
            quoted(reason, word.len() + 2)
        )?,
        None => writeln!(out, "{style}{word}{style:#}")?,
    }
    if let Some(input) = &decision.input {
        field(out, "input", input)?;
    }
    if let Some(output) = &decision.output {
        field(out, "output", output)?;
    }
    for text in &decision.context {
        field(out, "context", text)?;
    }
    for text in &decision.warnings {
        field(out, "warning", text)?;
    }

    let Some(width) = decision
        .plugins
        .iter()
        .map(|report| report.name.len().max(6))
        .max()
    else {
        return match decision.fault {
            Some(_) => Ok(()),
            None => writeln!(out, "\n  {DIM}No plugin matches this event.{DIM:#}"),
        };
    };
    writeln!(
        out,
        "\n  {DIM}{:width$}  {:18}  {:>13}  {:>10}{DIM:#}",
        "plugin", "verdict", "fuel", "time"
    )?;
    decision
        .plugins
        .iter()
        .try_for_each(|report| show_report(out, report, width))
}

fn show_report(out: &mut impl Write, report: &Report, width: usize) -> io::Result<()> {
    let (word, style, reason) = match &report.result {
        Ok(verdict) => (verdict.as_str().into(), style(verdict), verdict.reason()),
        Err(failure) => (
            format!("error: {}", failure.kind),
            BAD,
            Some(failure.reason.as_str()),
        ),
    };
    let (name, fuel) = (&report.name, report.fuel);
    let millis = report.elapsed.as_secs_f64() * 1000.0;
    write!(
        out,
        "  {name:width$}  {style}{word:18}{style:#}  {fuel:>13}  {millis:>7.2} ms"
    )?;

    // An enforced plugin's reason is part of the decision above.
    let observed = report.mode == Mode::Observe;
    writeln!(out, "{}", if observed { "  (observed only)" } else { "" })?;
    let log = report.log.iter().map(String::as_str);
    for line in reason.filter(|_| observed).into_iter().chain(log) {
        writeln!(out, "    {DIM}{}{DIM:#}", quoted(line, 4))?;
    }
    Ok(())
}

fn style(verdict: &Verdict) -> Style {
    match verdict {
        Verdict::Pass | Verdict::Approve(_) => GOOD,
        Verdict::Ask(_) => CAUTION,
        Verdict::Deny(_) => BAD,
    }
}
