//! Times whole hook processes in turn, so that each meets the same load.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wait4::Wait4;
use xshell::{Shell, cmd};

use crate::target_dir;

/// The system's interpreter: a version manager's shim would flatter hookwall.
const PYTHON: &str = "/usr/bin/python3";
const ROUNDS: usize = 400;
/// Each is also wrapped, and then runs as the one plugin.
const SCRIPTS: &[(&str, &str)] = &[(PYTHON, "benches/hook.py"), ("node", "benches/hook.cjs")];
const SCRIPT_ROUNDS: usize = 100;
const HOOK: &[&str] = &["hook", "claude-code", "pre-tool-use"];
/// Each payload, and whether a guard must deny it.
const CASES: &[(&str, bool)] = &[
    ("tests/payloads/claude-code/PreToolUse-Bash.json", false),
    ("benches/long-command.json", false),
    ("tests/payloads/claude-code/PreToolUse-Write.json", false),
    ("examples/read-env.json", true),
];

struct Sample {
    time: Duration,
    peak_bytes: u64,
    denied: bool,
}

/// A process to time. The first of a table is what the others are a share of.
struct Peer {
    name: &'static str,
    program: PathBuf,
    arguments: Vec<&'static str>,
    /// Whether it has to give the right answer.
    judges: bool,
}

struct Bench {
    root: PathBuf,
    home: TempDir,
    hookwall: PathBuf,
}

pub(crate) fn run(sh: &Shell, hookwall: &Path) -> Result<()> {
    let bench = || {
        anyhow::Ok(Bench {
            root: sh.current_dir(),
            home: tempfile::tempdir()?,
            hookwall: hookwall.into(),
        })
    };
    bench()?.default_guards()?;
    (SCRIPTS.iter()).try_for_each(|(interpreter, script)| bench()?.wrapped(sh, interpreter, script))
}

impl Bench {
    fn default_guards(&self) -> Result<()> {
        let hookwall = Peer::new("hookwall hook", &self.hookwall, HOOK);
        let cold = self.sample(&hookwall, "tests/payloads/claude-code/PreToolUse-Bash.json")?;
        println!(
            "\nThe first call, which compiles: {:.0} ms, {:.1} MB",
            millis(cold.time),
            megabytes(cold.peak_bytes)
        );
        let nothing = Peer {
            judges: false,
            ..Peer::new("/bin/true", "/bin/true", &[])
        };
        let peers = [
            Peer::new("Python script", PYTHON, &["benches/hook.py"]),
            hookwall,
            nothing,
        ];
        CASES
            .iter()
            .try_for_each(|case| self.table(&peers, *case, ROUNDS))
    }

    fn wrapped(&self, sh: &Shell, interpreter: &str, script: &'static str) -> Result<()> {
        let (hookwall, home) = (&self.hookwall, self.home.path().join(".hookwall"));
        let (tools, plugin) = (
            target_dir(sh).join("tools/hookwall"),
            home.join("hook.wasm"),
        );
        cmd!(sh, "{hookwall} --home {tools} build {script} -o {plugin}").run()?;
        cmd!(sh, "{hookwall} --home {home} add --yes {plugin}")
            .ignore_stdout()
            .run()?;
        for guard in ["shell", "paths", "secrets"] {
            cmd!(sh, "{hookwall} --home {home} remove {guard}")
                .ignore_stdout()
                .run()?;
        }
        let interpreter = cmd!(sh, "which {interpreter}").read()?;
        let peers = [
            Peer::new("native", interpreter, &[script]),
            Peer::new("wrapped", hookwall, HOOK),
        ];
        let mut cases = CASES.first().into_iter().chain(CASES.last());
        cases.try_for_each(|case| self.table(&peers, *case, SCRIPT_ROUNDS))
    }

    fn table(&self, peers: &[Peer], (payload, denies): (&str, bool), rounds: usize) -> Result<()> {
        let mut columns = Vec::from_iter(peers.iter().map(|peer| (peer, Vec::new())));
        for _ in 0..rounds {
            for (peer, samples) in &mut columns {
                let sample = self.sample(peer, payload)?;
                ensure!(
                    !peer.judges || sample.denied == denies,
                    "{} gave the wrong answer to {payload}",
                    peer.name
                );
                samples.push(sample);
            }
        }

        println!("\n{payload}, {rounds} runs each");
        println!(
            "{:15} {:>9} {:>9} {:>10} {:>9}",
            "", "median ms", "p95 ms", "of first", "peak MB"
        );
        let mut first = None;
        for (Peer { name, .. }, mut samples) in columns {
            samples.sort_unstable_by_key(|sample| sample.time);
            let at = |percent| {
                (samples.get(rounds * percent / 100))
                    .map_or(f64::NAN, |sample: &Sample| millis(sample.time))
            };
            let share = at(50) / *first.get_or_insert(at(50));
            let peak = megabytes(
                samples
                    .iter()
                    .map(|sample| sample.peak_bytes)
                    .max()
                    .unwrap_or(0),
            );
            println!(
                "{name:15} {:9.2} {:9.2} {share:10.3} {peak:9.1}",
                at(50),
                at(95)
            );
        }
        Ok(())
    }

    fn sample(&self, peer: &Peer, payload: &str) -> Result<Sample> {
        let mut command = Command::new(&peer.program);
        command.args(&peer.arguments).current_dir(&self.root);
        command.env_clear().env("HOME", self.home.path());
        sample(command, &self.root.join(payload))
    }
}

impl Peer {
    fn new(name: &'static str, program: impl Into<PathBuf>, arguments: &[&'static str]) -> Self {
        Self {
            name,
            program: program.into(),
            arguments: arguments.into(),
            judges: true,
        }
    }
}

fn sample(mut command: Command, payload: &Path) -> Result<Sample> {
    command.stdin(File::open(payload)?).stdout(Stdio::piped());
    let started = Instant::now();
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {command:?}"))?;
    let mut answer = String::new();
    child
        .stdout
        .take()
        .context("no stdout")?
        .read_to_string(&mut answer)?;
    let used = child.wait4()?;
    let time = started.elapsed();
    ensure!(used.status.success(), "{command:?} failed");
    Ok(Sample {
        time,
        peak_bytes: used.rusage.maxrss,
        denied: answer.contains("may hold secrets"),
    })
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}
