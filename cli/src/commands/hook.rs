//! `hookwall hook`: what an agent runs.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use hookwall_agents::Agent;
use hookwall_host::{Config, Decision, Event, EventKind};

use crate::judge::Request;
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

static HAS_ANSWERED: AtomicBool = AtomicBool::new(false);

/// The process ends as soon as there is an answer, whatever its threads are doing.
pub(crate) fn run(args: Args, places: &Places) -> ExitCode {
    let arrival = Instant::now();
    // With plain text on stderr, 2 blocks in every agent. Elsewhere 1 only reports.
    let no_answer = if args.event.is_gate() { 2 } else { 1 };
    // Without exit handlers: nothing is buffered, and other threads still run.
    let exit = move || {
        signal_hook::low_level::exit(if HAS_ANSWERED.load(SeqCst) {
            0
        } else {
            no_answer.into()
        })
    };

    let their_places = places.clone();
    let respond = move |config: &Config, event: &Event, decision| {
        let respond = || respond(args.agent, &their_places, config, event, decision);
        if catch_unwind(AssertUnwindSafe(respond)).is_err() {
            log::error!("hookwall panicked while it answered");
        }
        exit()
    };
    let work = |progress: &Progress| decide(args, places, arrival, progress);
    watchdog::supervise(
        payload::placeholder(args.agent, args.event),
        arrival,
        work,
        respond,
        exit,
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
    let request = Request {
        places,
        unread: args.event,
        with_project: true,
    };
    request.decide(places.upper_layers(), read, |host, event| {
        // It now has the project's plugins, whose `on-failure` counts too.
        progress.configured(&Arc::new(host.config().clone()));
        // The process is about to end, which unmaps the plugins faster than dropping them.
        ManuallyDrop::new(host).decide_since(event, arrival)
    })
}

/// The answer goes first, so that no trouble with the audit log can hold it back.
fn respond(agent: &dyn Agent, places: &Places, config: &Config, event: &Event, decision: Decision) {
    let decision = agent.fit(event, decision);
    match answer(agent, event, &decision) {
        Ok(()) => HAS_ANSWERED.store(true, SeqCst),
        Err(error) => log::error!("hookwall could not write its answer: {error}"),
    }
    match places.audit_log() {
        Ok(log) => log.rotated_by(config).append(event, &decision),
        Err(error) => log::error!("cannot write the audit log: {error:#}"),
    }
}

fn answer(agent: &dyn Agent, event: &Event, decision: &Decision) -> io::Result<()> {
    if let Some(answer) = agent.answer(event, decision) {
        let mut stdout = io::stdout().lock();
        stdout.write_all(format!("{answer}\n").as_bytes())?;
        stdout.flush()?;
    }
    Ok(())
}
