//! `hookwall hook`: what an agent runs.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::time::Instant;

use hookwall_agents::Agent;
use hookwall_host::{Config, Decision, Event, EventKind};

use crate::places::Places;
use crate::watchdog::{self, Progress};
use crate::{judge, payload};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Args {
    /// The agent that is calling
    #[arg(value_parser = super::agent())]
    agent: &'static dyn Agent,
    /// What is happening. It decides what a failure means, which an unreadable payload cannot say
    #[arg(value_parser = super::event())]
    event: EventKind,
}

/// The process ends as soon as there is an answer, whatever its threads are doing.
pub(crate) fn run(args: Args, places: &Places) -> ExitCode {
    let arrival = Instant::now();
    // With plain text on stderr, 2 blocks in every agent. Elsewhere 1 only reports.
    let no_answer = if args.event.is_gate() { 2 } else { 1 };

    let their_places = places.clone();
    let respond = move |event: &Event, decision| {
        let answer = || answer(args.agent, &their_places, event, decision);
        match catch_unwind(AssertUnwindSafe(answer)) {
            Ok(Ok(())) => process::exit(0),
            Ok(Err(error)) => log::error!("hookwall could not write its answer: {error}"),
            Err(_) => log::error!("hookwall panicked while it answered"),
        }
        process::exit(no_answer.into())
    };
    let work = |progress: &Progress| decide(args, places, arrival, progress);
    watchdog::supervise(
        payload::placeholder(args.agent, args.event),
        arrival,
        work,
        respond,
    );
    ExitCode::from(no_answer)
}

fn decide(args: Args, places: &Places, arrival: Instant, progress: &Progress) -> Decision {
    let read = |config: &Arc<Config>| {
        progress.configured(config);
        let event = payload::read(io::stdin().lock(), args.agent, Some(args.event), config)?;
        let event = Arc::new(event);
        progress.read(&event);
        Ok(event)
    };
    judge::decide(places, places.config(), args.event, read, |host, event| {
        // The process is about to end, which unmaps the plugins faster than dropping them.
        ManuallyDrop::new(host).decide_since(event, arrival)
    })
}

fn answer(agent: &dyn Agent, places: &Places, event: &Event, decision: Decision) -> io::Result<()> {
    let decision = agent.fit(event, decision);
    match places.audit_log() {
        Ok(log) => log.append(event, &decision),
        Err(error) => log::error!("cannot write the audit log: {error:#}"),
    }
    if let Some(answer) = agent.answer(event, &decision) {
        let mut stdout = io::stdout().lock();
        stdout.write_all(format!("{answer}\n").as_bytes())?;
        stdout.flush()?;
    }
    Ok(())
}
