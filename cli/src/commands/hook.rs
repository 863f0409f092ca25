//! `hookwall hook`: what an agent runs.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use hookwall_agents::Agent;
use hookwall_host::{Config, Decision, EventKind, Fault};

use crate::payload;
use crate::places::Places;
use crate::watchdog::{self, Progress};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Args {
    /// The agent that is calling
    #[arg(value_parser = super::agent())]
    agent: &'static dyn Agent,
    /// What is happening. It decides what a failure means, which an unreadable payload cannot say
    #[arg(value_parser = super::event())]
    event: EventKind,
}

pub(crate) fn run(args: Args, places: Places) -> ExitCode {
    // With plain text on stderr, 2 blocks in every agent. Elsewhere 1 only reports.
    let no_answer = ExitCode::from(if args.event.is_gate() { 2 } else { 1 });
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| answer(args, places))) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            log::error!("hookwall could not write its answer: {error}");
            no_answer
        }
        Err(_) => no_answer,
    }
}

fn answer(args: Args, places: Places) -> io::Result<()> {
    let arrival = Instant::now();
    let audit_log = places.audit_log();
    let placeholder = payload::placeholder(args.agent, args.event);
    let (event, decision) = watchdog::supervise(placeholder, arrival, move |progress| {
        decide(args, &places, arrival, progress)
    });

    let decision = args.agent.fit(&event, decision);
    match audit_log {
        Ok(log) => log.append(&event, &decision),
        Err(error) => log::error!("cannot write the audit log: {error:#}"),
    }
    if let Some(answer) = args.agent.answer(&event, &decision) {
        let mut stdout = io::stdout().lock();
        stdout.write_all(format!("{answer}\n").as_bytes())?;
        stdout.flush()?;
    }
    Ok(())
}

fn decide(args: Args, places: &Places, arrival: Instant, progress: &Progress) -> Decision {
    let (config, broken) = match places.config() {
        Ok(config) => (config, None),
        Err(error) => (Config::default(), Some(error)),
    };
    progress.configured(&config);
    let fault = |fault, error: anyhow::Error| config.fault(args.event, fault, format!("{error:#}"));

    // Even with a broken configuration: an agent whose payload goes unread may drop the answer.
    let event =
        payload::read(io::stdin().lock(), args.agent, Some(args.event), &config).map(Arc::new);
    if let Ok(event) = &event {
        progress.read(event);
    }
    match (broken, event) {
        (Some(error), _) => fault(Fault::Config, error),
        (None, Err(error)) => fault(Fault::Input, error),
        (None, Ok(event)) => match places.host(config.clone()) {
            // The process is about to end, which unmaps the plugins faster than dropping them.
            Ok(host) => std::mem::ManuallyDrop::new(host).decide_since(&event, arrival),
            Err(error) => fault(Fault::Internal, error),
        },
    }
}
