//! `hookwall list`: the plugins as they would run. Loading them compiles and caches each.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use hookwall_host::{LoadError, Loaded, Mode, Plugin};
use serde_json::{Value, json};

use crate::places::Places;
use crate::terminal::{BAD, BOLD, CAUTION, DIM, GOOD, field};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// `None` for a plugin that is switched off.
type Status<'a> = Option<Result<&'a Loaded, &'a LoadError>>;

pub(crate) fn run(args: &Args, places: &Places) -> Result<ExitCode> {
    let host = places.host(places.config()?)?;
    if args.json {
        let plugins: Vec<_> = host
            .plugins()
            .map(|(plugin, status)| json(plugin, status))
            .collect();
        writeln!(
            io::stdout(),
            "{}",
            json!({ "version": 1, "plugins": plugins })
        )?;
    } else {
        let mut out = anstream::stdout();
        for (position, (plugin, status)) in host.plugins().enumerate() {
            if position > 0 {
                writeln!(out)?;
            }
            show(&mut out, plugin, status)?;
        }
    }
    let broken = host
        .plugins()
        .any(|(_, status)| matches!(status, Some(Err(_))));
    Ok(if broken {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

fn json(plugin: &Plugin, status: Status) -> Value {
    let loaded = status.and_then(Result::ok);
    let on_failure =
        (plugin.events.iter()).map(|&kind| (kind.as_str(), plugin.on_failure_at(kind).as_str()));
    json!({
        "name": plugin.name,
        "source": plugin.source.to_string(),
        "enabled": plugin.enabled,
        "mode": plugin.mode,
        "priority": plugin.priority,
        "events": plugin.events,
        "kinds": plugin.kinds,
        "tools": plugin.tools,
        "on-failure": Value::from_iter(on_failure),
        "grants": Value::from_iter(plugin.grants.iter().map(|grant| (grant.as_str(), true))),
        "sha256": loaded.map(|loaded| &loaded.sha256),
        "manifest": loaded.and_then(|loaded| loaded.manifest.as_ref()),
        "error": status.and_then(Result::err).map(ToString::to_string),
    })
}

fn show(out: &mut impl Write, plugin: &Plugin, status: Status) -> io::Result<()> {
    let (style, state) = match status {
        None => (DIM, "off"),
        Some(Err(_)) => (BAD, "cannot be loaded"),
        Some(Ok(_)) if plugin.mode == Mode::Observe => (CAUTION, "observing"),
        Some(Ok(_)) => (GOOD, "enforcing"),
    };
    writeln!(
        out,
        "{BOLD}{}{BOLD:#}  {style}{state}{style:#}",
        plugin.name
    )?;
    field(out, "source", &plugin.source)?;
    let events = (plugin.events.iter()).map(|&kind| {
        format!(
            "{kind} (on failure: {})",
            plugin.on_failure_at(kind).as_str()
        )
    });
    field(out, "events", join(events))?;
    if let Some(kinds) = &plugin.kinds {
        field(out, "kinds", join(kinds))?;
    }
    if let Some(tools) = &plugin.tools {
        field(out, "tools", join(tools))?;
    }
    field(out, "priority", plugin.priority)?;
    field(out, "grants", join(&plugin.grants))?;

    match status {
        None => Ok(()),
        Some(Ok(loaded)) => show_loaded(out, plugin, loaded),
        Some(Err(error)) => {
            field(out, "problem", error)?;
            error
                .detail()
                .map_or(Ok(()), |detail| field(out, "detail", detail))
        }
    }
}

fn show_loaded(out: &mut impl Write, plugin: &Plugin, loaded: &Loaded) -> io::Result<()> {
    let pinned = if plugin.sha256.is_some() {
        " (pinned)"
    } else {
        ""
    };
    field(out, "sha256", format_args!("{}{pinned}", loaded.sha256))?;
    let Some(manifest) = &loaded.manifest else {
        return field(out, "manifest", "none");
    };
    let about = format!(
        "{} {}\n{}",
        manifest.name, manifest.version, manifest.description
    );
    field(out, "manifest", hookwall_core::text::clean(&about))?;

    // Either of these leaves a plugin that loads and does not do its job.
    let events = (manifest.events.iter())
        .filter(|event| !plugin.events.iter().any(|kind| kind.as_str() == *event))
        .map(|event| format!("the event {event}"));
    let grants = (manifest.grants.keys())
        .filter(|asked| !plugin.grants.iter().any(|grant| grant.as_str() == *asked))
        .map(|grant| format!("the grant {grant}"));
    let lacking: Vec<_> = events.chain(grants).collect();
    if !lacking.is_empty() {
        field(
            out,
            "also asks",
            hookwall_core::text::clean(&format!("for {}", join(lacking))),
        )?;
    }
    Ok(())
}

fn join(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        "none".into()
    } else {
        items.join(", ")
    }
}
