//! This process's limits and clocks, its children and its ancestors.

use std::ops::Range;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;
use std::{fs, io, iter};

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGSEGV};

/// Ends the process at once, without running exit handlers or flushing buffers. The programs that
/// [`child::run`](crate::child::run) is waiting for end with it.
pub fn exit_now(status: i32) -> ! {
    crate::child::kill_all();
    signal_hook::low_level::exit(status)
}

/// The CPU clock of one thread, which other threads can read too.
#[derive(Clone, Copy)]
pub struct ThreadClock(Option<libc::clockid_t>);

#[allow(unsafe_code, reason = "no safe library reads another thread's clock")]
impl ThreadClock {
    /// The clock of the calling thread.
    pub fn current() -> Self {
        let mut clock = 0;
        // SAFETY: the calling thread is alive, and `clock` is a valid place to write to.
        let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) };
        Self((error == 0).then_some(clock))
    }

    /// How long the thread has run on a processor. It is zero if that cannot be found out.
    pub fn cpu_time(self) -> Duration {
        let mut time = libc::timespec::default();
        // SAFETY: `time` is a valid place to write to. The clock of a thread that has ended only
        // makes the call fail.
        let read = |clock| unsafe { libc::clock_gettime(clock, &raw mut time) };
        match self.0.map(read) {
            Some(0) => Duration::new(time.tv_sec.unsigned_abs(), time.tv_nsec as u32),
            _ => Duration::ZERO,
        }
    }
}

/// Whether this process has a limit on its address space or on file sizes (`ulimit -v` or `-f`).
///
/// Either can make a large memory mapping fail.
pub fn has_mapping_limits() -> bool {
    [Resource::As, Resource::Fsize].map(|resource| getrlimit(resource).current) != [None, None]
}

/// Limits this process's memory for good, and turns off core dumps, since going over the limit aborts.
pub fn limit_memory(bytes: u64) -> io::Result<()> {
    lower_limit(Resource::Core, 0)?;
    // Limit data and not address space: each thread's allocator reserves far more than it uses.
    lower_limit(Resource::Data, bytes)
}

fn lower_limit(resource: Resource, to: u64) -> io::Result<()> {
    let current = Some(getrlimit(resource).current.map_or(to, |now| now.min(to)));
    let maximum = current;
    Ok(setrlimit(resource, Rlimit { current, maximum })?)
}

/// Raises the limit on open files as near to `wanted` as is allowed, and returns the limit in force.
pub fn raise_open_file_limit(wanted: u64) -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(wanted);
    if current.is_some_and(|current| current < wanted) {
        let current = Some(wanted);
        _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Starts `command` in a process group of its own, which signals to our group do not reach.
pub fn spawn_in_new_group(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// Kills a child from [`spawn_in_new_group`], and the other processes in its group.
pub fn kill_group(child: &Child) -> io::Result<()> {
    Ok(kill_process_group(Pid::from_child(child), Signal::KILL)?)
}

/// Whether a child aborted or had a memory fault, which is how a failed allocation ends it.
pub fn has_crashed(status: ExitStatus) -> bool {
    matches!(status.signal(), Some(SIGABRT | SIGSEGV | SIGBUS))
}

/// The command line of each ancestor of this process, the parent first. Only Linux gives any.
pub fn ancestor_command_lines() -> impl Iterator<Item = Vec<String>> {
    const MAX_ANCESTORS: usize = 256;

    let parent = |process: &str| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Some(parent.trim().to_owned())
    };
    let ancestors = iter::successors(parent("self"), move |process| parent(process));
    ancestors.take(MAX_ANCESTORS).filter_map(|process| {
        let words = fs::read(format!("/proc/{process}/cmdline")).ok()?;
        let words = String::from_utf8_lossy(&words);
        Some(words.split('\0').map(Into::into).collect())
    })
}

/// A path that starts the running program, even after an upgrade has replaced its file.
///
/// It is `None` if `address` is in a shared library and not in the program, and outside Linux.
pub fn program_containing(address: usize) -> Option<PathBuf> {
    const PROGRAM: &str = "/proc/self/exe";

    let program = fs::read_link(PROGRAM).ok()?;
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let mapping =
        (maps.lines()).find(|line| address_range(line).is_some_and(|it| it.contains(&address)))?;
    let file = mapping.find('/').and_then(|at| mapping.get(at..))?;
    (file == program.to_string_lossy()).then(|| PROGRAM.into())
}

/// Parses the start of a line of `/proc/self/maps`.
fn address_range(line: &str) -> Option<Range<usize>> {
    let (start, end) = line.split_once(' ')?.0.split_once('-')?;
    let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).ok());
    Some(start?..end?)
}
