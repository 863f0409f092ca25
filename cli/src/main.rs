//! The `hookwall` program.

// These macros panic on a closed pipe.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod commands;
mod judge;
mod payload;
mod places;
mod settings_file;
mod terminal;
mod watchdog;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use hookwall_host::EventKind;

use commands::{hook, init, list, run, uninstall};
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
    /// Make an agent call hookwall
    Init(init::Args),
    /// Undo `init`
    Uninstall(uninstall::Args),
    /// Show the plugins, and check that each one loads
    List(list::Args),
    /// Judge one call without running it, and show each plugin's verdict
    Run(run::Args),
    /// Answer an agent: its payload on stdin, its protocol on stdout
    Hook(hook::Args),
}

fn main() -> ExitCode {
    let Cli { command, places } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    terminal::log_to_stderr(!matches!(&command, Command::Run(args) if !args.json));
    let outcome = match command {
        Command::Hook(args) => return hook::run(args, &places),
        Command::Init(args) => init::run(&args, &places),
        Command::Uninstall(args) => uninstall::run(&args),
        Command::List(args) => list::run(&args, &places),
        Command::Run(args) => run::run(&args, &places),
    };
    outcome.unwrap_or_else(|error| {
        log::error!("{error:#}");
        ExitCode::FAILURE
    })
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
