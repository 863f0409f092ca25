//! The `hookwall` program.

// These macros panic on a closed pipe.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod allowance;
mod commands;
mod config_file;
mod consent;
mod describe;
mod downloads;
mod drill;
mod judge;
mod keys;
mod payload;
mod places;
mod progress;
mod receipt;
mod records;
mod server_log;
mod settings_file;
mod signed;
mod terminal;
mod text_file;
mod trial;
mod watchdog;
mod wiring;

use std::io;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand};
use hookwall_host::EventKind;

use commands::{
    add, allow, build, doctor, hook, init, keygen, list, log as audit, new, pull, push, remove,
    replay, run, serve, sign, sync, test, trust, uninstall, verify, vet,
};
use places::Places;

/// Runs AI agents' hooks as WebAssembly components. A plugin gets only what it
/// was granted, and when it fails before a tool runs, the tool does not run.
#[derive(Parser)]
#[command(name = "hookwall", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    places: Places,
}

#[derive(Subcommand)]
enum Command {
    /// Make agents call hookwall
    Init(init::Args),
    /// Undo `init`
    Uninstall(uninstall::Args),
    /// Prove that each agent's hooks hold, with simulated calls
    Doctor(doctor::Args),
    /// Let one held call through, once, where the agent cannot ask
    Allow(allow::Args),
    /// Install a plugin: show what it asks for, pin its hash and compile it
    Add(add::Args),
    /// Take a plugin out of the configuration, and delete its state
    Remove(remove::Args),
    /// Give a project's plugins what its hookwall.toml says
    Trust(trust::Args),
    /// Fetch, check and compile every plugin, so that no hook has to
    Sync,
    /// Show the plugins, and check that each one loads
    List(list::Args),
    /// Judge one call without running it, and show each plugin's verdict
    Run(run::Args),
    /// Show past decisions
    Log(audit::Args),
    /// Judge recorded events again, touching no state, file or server
    Replay(replay::Args),
    /// Start a plugin in Rust, JavaScript, TypeScript or Python
    New(new::Args),
    /// Make a component of a plugin's source, or of an existing hook script
    Build(build::Args),
    /// Run a file of cases against a plugin, or against a whole configuration
    Test(test::Args),
    /// Report what a stranger's plugin can do and what it does, and accept or reject it
    Vet(vet::Args),
    /// Make a key to sign with
    Keygen(keygen::Args),
    /// Sign plugins or reports, in minisign's format
    Sign(sign::Args),
    /// Check who has signed plugins or reports
    Verify(verify::Args),
    /// Upload a plugin to an OCI registry
    Push(push::Args),
    /// Download a plugin from an OCI registry, without installing it
    Pull(pull::Args),
    /// Judge the calls of frameworks and of other machines, over stdio or HTTP
    Serve(serve::Args),
    /// Answer an agent: its payload on stdin, its protocol on stdout
    Hook(hook::Args),
}

fn main() -> ExitCode {
    hookwall_host::compile_if_asked();
    // Past `ulimit -f`, a write then fails as on a full disk, and does not kill.
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());

    let Cli { command, places } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    match &command {
        Command::Serve(_) => server_log::start(),
        Command::Run(args) => terminal::log_to_stderr(args.json),
        Command::Doctor(_) | Command::Replay(_) | Command::Test(_) | Command::Vet(_) => {
            terminal::log_to_stderr(false)
        }
        _ => terminal::log_to_stderr(true),
    }
    let failure = match command {
        Command::Vet(_) => ExitCode::from(vet::COULD_NOT_RUN),
        _ => ExitCode::FAILURE,
    };
    let outcome = match command {
        Command::Hook(args) => return hook::run(args, &places),
        Command::Init(args) => init::run(&args, &places),
        Command::Uninstall(args) => uninstall::run(&args, &places),
        Command::Doctor(args) => doctor::run(&args, &places),
        Command::Allow(args) => allow::run(&args, &places),
        Command::Add(args) => add::run(&args, &places),
        Command::Remove(args) => remove::run(&args, &places),
        Command::Trust(args) => trust::run(&args, &places),
        Command::Sync => sync::run(&places),
        Command::Log(args) => audit::run(&args, &places),
        Command::Replay(args) => replay::run(&args, &places),
        Command::List(args) => list::run(&args, &places),
        Command::Run(args) => run::run(&args, &places),
        Command::New(args) => new::run(&args),
        Command::Build(args) => build::run(&args, &places),
        Command::Test(args) => test::run(&args, &places),
        Command::Vet(args) => vet::run(&args, &places),
        Command::Keygen(args) => keygen::run(&args, &places),
        Command::Sign(args) => sign::run(&args, &places),
        Command::Verify(args) => verify::run(&args),
        Command::Push(args) => push::run(&args, &places),
        Command::Pull(args) => pull::run(&args, &places),
        Command::Serve(args) => serve::run(&args, &places),
    };
    let code = outcome.unwrap_or_else(|error| {
        // Whoever pipes into `head` wants no complaint.
        if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) {
            log::error!("{error:#}");
        }
        failure
    });
    log::logger().flush();
    code
}

/// A usage error exits 2, which agents take for a block. At `stop` they would loop on it.
fn usage(error: &clap::Error) -> ExitCode {
    _ = error.print();
    let has = |word| std::env::args_os().any(|argument| argument == word);
    let at_gate = EventKind::ALL
        .iter()
        .any(|kind| kind.is_gate() && has(kind.as_str()));
    match error.exit_code() {
        0 => ExitCode::SUCCESS,
        _ if has("hook") && has("stop") && !at_gate => ExitCode::FAILURE,
        _ => ExitCode::from(2),
    }
}
