//! Keeps what a server has read in step with its files. What cannot be used is not taken.

mod hosts;
mod tokens;

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;

pub(crate) use hosts::{Generation, Hosts};
pub(crate) use tokens::Tokens;

use crate::service::Service;

/// Polling also sees through network disks, and through the links that Kubernetes swaps.
const POLL: Duration = Duration::from_millis(500);

/// Something that is read from files.
pub(crate) trait Reload: Send + Sync + 'static {
    /// What it is, in messages and metrics.
    const NAME: &str;

    /// What the last attempt has read.
    fn watched(&self) -> &Watched;

    /// The files that it reads, whatever they say.
    fn files(&self) -> Vec<PathBuf>;

    /// Puts a new value in place of the old one, or leaves that as it is.
    fn reload(&self) -> Result<()>;
}

/// The files that an attempt has read, and what came of it.
#[derive(Default)]
pub(crate) struct Watched(Mutex<Attempt>);

#[derive(Default)]
struct Attempt {
    files: Vec<(PathBuf, Stamp)>,
    was_refused: bool,
}

/// Changes whenever a file does. `None` is for a file that is not there.
type Stamp = Option<(u64, u64, u64, i64, i64)>;

impl Watched {
    pub(crate) fn was_refused(&self) -> bool {
        self.attempt().was_refused
    }

    fn attempt(&self) -> MutexGuard<'_, Attempt> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Begins an attempt. Files are noted before they are read, so that no change slips between.
    fn restart(&self, files: Vec<PathBuf>) {
        self.attempt().files.clear();
        self.add(files);
    }

    fn add(&self, files: impl IntoIterator<Item = PathBuf>) {
        let stamped = Vec::from_iter(files.into_iter().map(stamped));
        self.attempt().files.extend(stamped);
    }

    /// Those of the noted files and of `more` that are not as they were, as they are now.
    fn changes(&self, more: Vec<PathBuf>) -> Vec<(PathBuf, Stamp)> {
        let known = self.attempt().files.clone();
        let files = known.iter().map(|(file, _)| file.clone()).chain(more);
        files
            .map(stamped)
            .filter(|now| !known.contains(now))
            .collect()
    }
}

fn stamped(file: PathBuf) -> (PathBuf, Stamp) {
    // A pipe, such as `<(…)`, is read once, and its times say nothing.
    let about = file
        .metadata()
        .ok()
        .filter(|it| it.is_file() || it.is_dir());
    let stamp = about.map(|it| (it.dev(), it.ino(), it.size(), it.ctime(), it.ctime_nsec()));
    (file, stamp)
}

/// Reloads `it` at SIGHUP, and when its files have changed and then stayed as they are.
pub(crate) fn watch<R: Reload>(service: &Arc<Service>, it: Arc<R>) -> Result<()> {
    let (service, mut hangup) = (service.clone(), signal(SignalKind::hangup())?);
    service.metrics.set_stale(R::NAME, false);
    tokio::spawn(async move {
        let mut earlier = Vec::new();
        loop {
            let is_asked = tokio::time::timeout(POLL, hangup.recv()).await.is_ok();
            let (service, it) = (service.clone(), it.clone());
            let look = move || {
                let changes = it.watched().changes(it.files());
                // A file that is half written could parse, and lack a guard.
                if is_asked || !changes.is_empty() && changes == earlier {
                    reload(&service, it.as_ref());
                }
                changes
            };
            earlier = spawn_blocking(look).await.unwrap_or_default();
        }
    });
    Ok(())
}

fn reload<R: Reload>(service: &Service, it: &R) {
    let outcome = it.reload();
    it.watched().attempt().was_refused = outcome.is_err();
    service.metrics.count_reload(R::NAME, outcome.is_ok());
    match outcome {
        Ok(()) => log::info!("reloaded the {}", R::NAME),
        Err(error) => log::warn!("kept the last good {}: {error:#}", R::NAME),
    }
}
