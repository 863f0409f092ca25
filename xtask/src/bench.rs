//! Times whole hook processes in turn, so that each meets the same load.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;
use xshell::{Shell, cmd};

use crate::target_dir;

/// The system's interpreter: a version manager's shim would flatter hookwall.
const PYTHON: &str = "/usr/bin/python3";
const ROUNDS: usize = 400;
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

pub(crate) fn run(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo build --locked --release").run()?;
    let home = tempfile::tempdir()?;
    let hookwall = target_dir(sh).join("release/hookwall");

    let root = sh.current_dir();
    let peers: [(&str, PathBuf, &[&str]); 3] = [
        ("Python script", PYTHON.into(), &["benches/hook.py"]),
        (
            "hookwall hook",
            hookwall,
            &["hook", "claude-code", "pre-tool-use"],
        ),
        ("/bin/true", "/bin/true".into(), &[]),
    ];
    let round = |payload: &str| {
        let samples = peers.iter().map(|(_, program, arguments)| {
            let mut command = Command::new(program);
            command
                .args(*arguments)
                .current_dir(&root)
                .env_clear()
                .env("HOME", home.path());
            sample(command, &root.join(payload))
        });
        samples.collect::<Result<Vec<_>>>()
    };

    let cold = round("tests/payloads/claude-code/PreToolUse-Bash.json")?;
    let cold = cold.get(1).context("hookwall did not run")?;
    println!(
        "\nThe first call, which compiles: {:.0} ms, {:.1} MB",
        millis(cold.time),
        megabytes(cold.peak_bytes)
    );

    for &(payload, denies) in CASES {
        let rounds = (0..ROUNDS)
            .map(|_| round(payload))
            .collect::<Result<Vec<_>>>()?;
        let right =
            |round: &Vec<Sample>| round.iter().take(2).all(|sample| sample.denied == denies);
        ensure!(
            rounds.iter().all(right),
            "a hook gave the wrong answer to {payload}"
        );

        println!("\n{payload}, {ROUNDS} runs each");
        println!(
            "{:15} {:>9} {:>9} {:>10} {:>9}",
            "", "median ms", "p95 ms", "of Python", "peak MB"
        );
        let mut python = None;
        for (index, (name, ..)) in peers.iter().enumerate() {
            let samples = || rounds.iter().filter_map(|round| round.get(index));
            let mut times: Vec<_> = samples().map(|sample| sample.time).collect();
            times.sort_unstable();
            let at = |percent: usize| {
                times
                    .get(ROUNDS * percent / 100)
                    .copied()
                    .map_or(f64::NAN, millis)
            };
            let share = at(50) / *python.get_or_insert(at(50));
            let peak = megabytes(samples().map(|sample| sample.peak_bytes).max().unwrap_or(0));
            println!(
                "{name:15} {:9.2} {:9.2} {share:10.3} {peak:9.1}",
                at(50),
                at(95)
            );
        }
    }
    Ok(())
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
