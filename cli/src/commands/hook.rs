//! `hookwall hook`: what an agent runs.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use hookwall_agents::{Agent, for_both};
use hookwall_host::{Config, Decision, Event, EventKind};

use crate::allowance::Allowances;
use crate::drill::{self, Drill};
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
    /// Whose settings the hook is in
    #[arg(long, hide = true, default_value = "user", value_parser = super::one_of(&["user", "project", "system"], |name| name))]
    scope: &'static str,
}

static HAS_ANSWERED: AtomicBool = AtomicBool::new(false);
/// Set if the call is only simulated.
static DRILL: OnceLock<Drill> = OnceLock::new();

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
    let read = |config: &Config| {
        progress.configured(config);
        let mut stdin = io::stdin().lock();
        if let Some(drill) = Drill::take(&mut stdin) {
            DRILL.get_or_init(|| drill);
        }
        let received = payload::read(stdin, args.agent, config)?;
        // From here on, even a failure is answered in the sender's words.
        progress.read(&Arc::new(payload::placeholder(received.sender, args.event)));
        let event = Arc::new(received.event(Some(args.event))?);
        progress.read(&event);
        Ok(event)
    };
    let request = Request {
        places,
        unread: args.event,
        with_project: true,
    };
    request.decide(places.upper_layers(), read, |config, event| {
        let host = match DRILL.get() {
            Some(drill) => drill.host(places, config)?,
            None => places.host(config)?,
        };
        // It now has the project's plugins, whose `on-failure` counts too.
        progress.configured(host.config());
        // The process is about to end, which unmaps the plugins faster than dropping them.
        let decision = ManuallyDrop::new(host).decide_since(event, arrival);
        if DRILL.get().is_some() {
            return Ok(decision);
        }
        let (sender, route) = (
            payload::sender(args.agent, event),
            format!("{}.{}", args.agent.name(), args.scope),
        );
        Ok(Allowances::new(places)?.settle(sender, &route, event, decision))
    })
}

/// The answer goes first, so that no trouble with the audit log can hold it back.
fn respond(
    wired: &'static dyn Agent,
    places: &Places,
    config: &Config,
    event: &Event,
    decision: Decision,
) {
    let decision = payload::sender(wired, event).fit(event, decision);
    match answer(wired, event, &decision) {
        Ok(()) => HAS_ANSWERED.store(true, SeqCst),
        Err(error) => log::error!("hookwall could not write its answer: {error}"),
    }
    if DRILL.get().is_some() {
        return drill::report(&decision);
    }
    match places.audit_log() {
        Ok(log) => log.rotated_by(config).append(event, &decision),
        Err(error) => log::error!("cannot write the audit log: {error:#}"),
    }
}

fn answer(wired: &'static dyn Agent, event: &Event, decision: &Decision) -> io::Result<()> {
    let sender = payload::sender(wired, event);
    if let Some(answer) = for_both(wired, sender, event, decision) {
        let mut stdout = io::stdout().lock();
        stdout.write_all((sender.print(&answer) + "\n").as_bytes())?;
        stdout.flush()?;
    }
    Ok(())
}
