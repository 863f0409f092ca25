//! One JSON line for each decision.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use hookwall_core::text::clean;
use hookwall_core::{Decision, Event, EventKind};
use serde::Serialize;

use crate::load::without_blocking;

/// A file, private to the user, to which many processes can append decisions.
#[derive(Clone, Debug)]
pub struct AuditLog {
    path: PathBuf,
}

#[derive(Serialize)]
struct Record {
    time: String,
    level: &'static str,
    agent: String,
    event: EventKind,
    session: String,
    tool: Option<String>,
    rewritten: bool,
    #[serde(flatten)]
    decision: Decision,
}

impl AuditLog {
    /// The log at `path`, which is created by its first record.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// Records a decision, without the prompt, the call's arguments, rewrites
    /// or context: they hold the user's text and files.
    ///
    /// A failure to write is logged. It cannot change the decision.
    pub fn append(&self, event: &Event, decision: &Decision) {
        let mut shown = Decision::new(decision.verdict.clone());
        shown.fault = decision.fault;
        shown.warnings.clone_from(&decision.warnings);
        shown.plugins.clone_from(&decision.plugins);
        let record = Record {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            level: if decision.has_failure() {
                "error"
            } else {
                "info"
            },
            agent: clean(&event.agent),
            event: event.kind,
            session: clean(&event.session_id),
            tool: event.tool.as_ref().map(|call| clean(&call.name)),
            rewritten: decision.input.is_some() || decision.output.is_some(),
            decision: shown,
        };
        if let Err(error) = self.write(&record) {
            log::error!(
                "cannot write the audit log {}: {error}",
                self.path.display()
            );
        }
    }

    fn write(&self, record: &Record) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        if let Some(folder) = self.path.parent() {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)?;
        }
        // One write in append mode, so that lines of different processes do not mix.
        let mut options = without_blocking();
        options.append(true).create(true).mode(0o600);
        options.open(&self.path)?.write_all(&line)
    }
}
