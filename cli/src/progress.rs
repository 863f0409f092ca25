//! Shows that a plugin is being built or compiled, which can take a minute.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hookwall_author::build::Progress;
use hookwall_host::{Host, Plugin};
use indicatif::{ProgressBar, ProgressStyle};

use crate::describe::Status;
use crate::terminal::inline;

/// A plugin from the cache is there before this.
const QUIET: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// [`Host::plugins`], with a display on stderr for each that takes a while.
pub(crate) fn load(host: &Host) -> impl Iterator<Item = (&Plugin, Status<'_>)> {
    let (mut loading, all) = (host.plugins(), &host.config().plugins);
    all.iter()
        .enumerate()
        .filter_map(move |(position, plugin)| {
            let message = format!(
                "Compiling {} ({} of {})",
                inline(&plugin.name, 64),
                position + 1,
                all.len()
            );
            during(message, || loading.next())
        })
}

pub(crate) struct Spinner;

impl Progress for Spinner {
    fn during<T>(&self, message: &str, work: impl FnOnce() -> T) -> T {
        during(inline(message, 100), work)
    }
}

fn during<T>(message: String, work: impl FnOnce() -> T) -> T {
    let (running, done) = mpsc::channel::<()>();
    let display = move || {
        let is_running = |time| done.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}");
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or(ProgressStyle::default_spinner()));
        if !is_running(QUIET) {
            return;
        }
        if !io::stderr().is_terminal() {
            _ = writeln!(io::stderr(), "{message}");
        }
        spinner.set_message(message);
        while is_running(TICK) {
            spinner.tick();
        }
        spinner.finish_and_clear();
    };
    thread::scope(|scope| {
        // The work goes on without a display.
        _ = thread::Builder::new().spawn_scoped(scope, display);
        let _running = running;
        work()
    })
}
