//! Gets a decision out of work that may hang, panic or be signalled.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hookwall_host::{Config, Decision, Event, Fault};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::signal_name;

/// Room to write the answer before the deadline.
const MARGIN: Duration = Duration::from_millis(100);
/// A main thread's usual stack. Compiling and deep JSON need more than a thread's default.
const STACK_BYTES: usize = 8 << 20;

enum Message {
    Configured(Box<Config>),
    Read(Arc<Event>),
    Decided(Box<Decision>),
    Broke(String),
}

/// Lets the work tell the watchdog what it needs to answer in the work's place.
pub(crate) struct Progress(Sender<Message>);

impl Progress {
    pub(crate) fn configured(&self, config: &Config) {
        self.send(Message::Configured(Box::new(config.clone())));
    }

    pub(crate) fn read(&self, event: &Arc<Event>) {
        self.send(Message::Read(event.clone()));
    }

    fn send(&self, message: Message) {
        // Nobody listens once the answer is out, and the process is then ending.
        _ = self.0.send(message);
    }
}

/// Runs `work` on another thread. `placeholder` is the event until one has been read.
pub(crate) fn supervise(
    placeholder: Event,
    arrival: Instant,
    work: impl FnOnce(&Progress) -> Decision + Send + 'static,
) -> (Arc<Event>, Decision) {
    let (sender, receiver) = mpsc::channel();
    if let Err(error) = start(&sender, work) {
        Progress(sender).send(Message::Broke(format!("it could not start: {error}")));
    }

    let kind = placeholder.kind;
    let mut config = None;
    let mut event = None;
    let decision = loop {
        let limit = config
            .as_ref()
            .map_or(Config::EVENT_DEADLINE, |c: &Config| c.event_deadline);
        let left = (limit - MARGIN.min(limit / 20)).saturating_sub(arrival.elapsed());
        match receiver.recv_timeout(left) {
            Ok(Message::Configured(loaded)) => config = Some(*loaded),
            Ok(Message::Read(read)) => event = Some(read),
            Ok(Message::Decided(decision)) => break *decision,
            Ok(Message::Broke(cause)) => {
                break config
                    .unwrap_or_default()
                    .fault(kind, Fault::Internal, cause);
            }
            Err(_) => {
                let waited_for = match (&config, &event) {
                    (None, _) => "the configuration could not be read",
                    (_, None) => "stdin did not close",
                    _ => "the plugins did not finish",
                };
                let limit = limit.as_millis();
                let cause = format!("{waited_for} within the event's deadline of {limit} ms");
                break config
                    .unwrap_or_default()
                    .fault(kind, Fault::Deadline, cause);
            }
        }
    };
    (event.unwrap_or_else(|| Arc::new(placeholder)), decision)
}

fn start(
    sender: &Sender<Message>,
    work: impl FnOnce(&Progress) -> Decision + Send + 'static,
) -> std::io::Result<()> {
    // The handlers are in place before any work starts.
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;

    let progress = Progress(sender.clone());
    thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            progress.send(match catch_unwind(AssertUnwindSafe(|| work(&progress))) {
                Ok(decision) => Message::Decided(Box::new(decision)),
                Err(_) => Message::Broke("it panicked".into()),
            });
        })?;

    let progress = Progress(sender.clone());
    thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            let name = signal_name(signal).unwrap_or("a signal");
            progress.send(Message::Broke(format!("it was stopped by {name}")));
        }
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use hookwall_host::{EventKind, Verdict};

    use super::*;

    fn supervised(kind: EventKind, work: fn(&Progress) -> Decision) -> Decision {
        supervise(Event::new(kind), Instant::now(), work).1
    }

    #[test]
    fn a_panic_is_a_deny_at_a_gate_and_never_blocks_stop() {
        let control = supervised(EventKind::PreToolUse, |_| Decision::new(Verdict::Pass));
        assert_eq!(control.verdict, Verdict::Pass);

        let gate = supervised(EventKind::PreToolUse, |_| panic!("a bug"));
        assert!(matches!(gate.verdict, Verdict::Deny(reason) if reason.contains("panicked")));
        assert_eq!(gate.fault, Some(Fault::Internal));

        let stop = supervised(EventKind::Stop, |_| panic!("a bug"));
        assert_eq!(
            (stop.verdict, stop.fault),
            (Verdict::Pass, Some(Fault::Internal))
        );
    }

    #[test]
    fn work_that_never_ends_is_a_deny() {
        let decision = supervised(EventKind::PermissionRequest, |progress| {
            let mut config = Config::default();
            config.event_deadline = Duration::from_millis(20);
            progress.configured(&config);
            loop {
                thread::park();
            }
        });
        assert!(matches!(decision.verdict, Verdict::Deny(_)));
        assert_eq!(decision.fault, Some(Fault::Deadline));
    }
}
