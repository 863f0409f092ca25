//! Runs a program within a deadline, and ends every process that it has started.

use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};

/// Each descendant inherits this variable, so it is found even after it has left the process group.
const MARK: &str = "HOOKWALL_RUN";
/// How long the output may stay open after the program has exited, as it does for `> >(tee log)`.
const LINGER: Duration = Duration::from_secs(1);
/// A process may fork while it is being looked for.
const MAX_SWEEPS: usize = 16;

/// The trees that are running, for [`kill_all`].
static RUNNING: Mutex<Vec<Tree>> = Mutex::new(Vec::new());

/// What a program did that has exited by itself.
#[expect(missing_docs, reason = "these are the usual words")]
pub struct Finished {
    pub code: u8,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Why a program has no exit code.
#[derive(Debug)]
pub enum RunError {
    /// It could not be started, or its output could not be read.
    Io(io::Error),
    /// It was still running at the deadline.
    Late,
    /// It printed more than the limit.
    TooMuchOutput,
    /// This signal ended it.
    Signal(i32),
}

impl From<io::Error> for RunError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Runs `command` with `stdin`, and takes up to `limit` bytes of each output. However it ends, none
/// of its processes is left.
pub fn run(
    command: &mut Command,
    stdin: Vec<u8>,
    deadline: Instant,
    limit: u64,
) -> Result<Finished, RunError> {
    let mut running = Running::start(command)?;
    let (sender, events) = mpsc::channel();
    let child = &mut running.child;
    if let Some(mut pipe) = child.stdin.take() {
        // A program need not read its input.
        thread::Builder::new().spawn(move || pipe.write_all(&stdin))?;
    }
    watch_output(child.stdout.take(), limit, &sender, Event::Stdout)?;
    watch_output(child.stderr.take(), limit, &sender, Event::Stderr)?;
    let pid = running.tree.group;
    thread::Builder::new().spawn(move || {
        // It is not reaped yet, so that no other process can get the id of its group.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        sender.send(Ok(Event::Exit))
    })?;

    let mut progress = Progress::default();
    progress.wait(&events, deadline, |it| it.has_exited)?;
    match progress.wait(
        &events,
        deadline.min(Instant::now() + LINGER),
        Progress::is_read,
    ) {
        Err(RunError::Late) => running.tree.kill(),
        other => other?,
    }
    progress.wait(&events, deadline, Progress::is_read)?;
    let status = running.end()?;
    Ok(Finished {
        code: (status.code()).ok_or(RunError::Signal(status.signal().unwrap_or_default()))? as u8,
        stdout: progress.stdout.unwrap_or_default(),
        stderr: progress.stderr.unwrap_or_default(),
    })
}

/// Ends the programs that [`run`] is waiting for, before this process exits without unwinding.
pub(crate) fn kill_all() {
    running_trees().iter().for_each(Tree::kill);
}

fn running_trees() -> MutexGuard<'static, Vec<Tree>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

enum Event {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Exit,
}

fn watch_output(
    pipe: Option<impl Read + Send + 'static>,
    limit: u64,
    sender: &Sender<Result<Event, RunError>>,
    event: fn(Vec<u8>) -> Event,
) -> io::Result<()> {
    let (pipe, sender) = (pipe.ok_or(io::ErrorKind::BrokenPipe)?, sender.clone());
    let read = move || {
        let mut bytes = Vec::new();
        match pipe.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            true => Err(RunError::TooMuchOutput),
            false => Ok(event(bytes)),
        }
    };
    thread::Builder::new()
        .spawn(move || sender.send(read()))
        .map(drop)
}

#[derive(Default)]
struct Progress {
    has_exited: bool,
    stdout: Option<Vec<u8>>,
    stderr: Option<Vec<u8>>,
}

impl Progress {
    fn is_read(&self) -> bool {
        self.stdout.is_some() && self.stderr.is_some()
    }

    fn wait(
        &mut self,
        events: &Receiver<Result<Event, RunError>>,
        until: Instant,
        is_done: fn(&Self) -> bool,
    ) -> Result<(), RunError> {
        while !is_done(self) {
            let left = until.saturating_duration_since(Instant::now());
            match events.recv_timeout(left).map_err(|_| RunError::Late)?? {
                Event::Stdout(bytes) => self.stdout = Some(bytes),
                Event::Stderr(bytes) => self.stderr = Some(bytes),
                Event::Exit => self.has_exited = true,
            }
        }
        Ok(())
    }
}

/// A child and its descendants. Dropping it ends them.
struct Running {
    child: Child,
    tree: Tree,
    has_ended: bool,
}

impl Running {
    fn start(command: &mut Command) -> io::Result<Self> {
        // Held while the child starts, so that `kill_all` cannot miss it.
        let mut trees = running_trees();
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let id = format!("{}-{}-{}", std::process::id(), now.as_nanos(), trees.len());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = command.env(MARK, &id).process_group(0).spawn()?;
        let tree = Tree {
            group: Pid::from_child(&child),
            mark: format!("{MARK}={id}"),
        };
        trees.push(tree.clone());
        Ok(Self {
            child,
            tree,
            has_ended: false,
        })
    }

    fn end(&mut self) -> io::Result<std::process::ExitStatus> {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.tree.kill();
            running_trees().retain(|tree| tree.group != self.tree.group);
        }
        self.child.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.end();
    }
}

#[derive(Clone)]
struct Tree {
    group: Pid,
    /// The entry that each of its processes has in its environment.
    mark: String,
}

impl Tree {
    fn kill(&self) {
        _ = kill_process_group(self.group, Signal::KILL);
        // The leader may have joined another group.
        _ = kill_process(self.group, Signal::KILL);
        for _ in 0..MAX_SWEEPS {
            let found = Vec::from_iter(self.marked());
            found
                .iter()
                .for_each(|&pid| _ = kill_process(pid, Signal::KILL));
            if found.is_empty() {
                break;
            }
        }
    }

    /// Only Linux shows any.
    fn marked(&self) -> impl Iterator<Item = Pid> {
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.filter_map(|process| {
            let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
            let environment = fs::read(process.path().join("environ")).ok()?;
            let mut entries = environment.split(|byte| *byte == 0);
            entries
                .any(|entry| entry == self.mark.as_bytes())
                .then_some(pid)
        })
    }
}
