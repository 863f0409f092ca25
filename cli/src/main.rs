//! The `hookwall` program.

// These macros panic on a closed pipe.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod allowance;
mod arguments;
mod catalogs;
mod commands;
mod config_file;
mod consent;
mod describe;
mod downloads;
mod hook_setup;
mod install;
mod keys;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod math;
mod native_hooks;
mod paths;
mod pause;
mod person;
mod program_path;
mod progress;
mod receipt;
mod records;
mod repeated_ask;
mod report_file;
mod rule_tables;
mod scripts;
mod selection;
mod self_test;
mod server_log;
mod settings_file;
mod signed;
mod stop;
mod tally;
mod terminal;
mod text_file;
mod trial;
mod updates;
mod user_shell;
mod value_parsers;
mod vetting;

use std::io;
use std::process::ExitCode;

use clap::CommandFactory;
use hookwall_host::EventKind;

use arguments::{Cli, Command};
use commands::{
    add, adopt, allow, build, catalog, completions, doctor, hook, init, keygen, list, log as audit,
    mcp, new, outdated, preview, pull, push, remove, replay, run, schema, search, serve, sign,
    stats, sync, test, trust, uninstall, update, verify, vet, why,
};

/// musl's own allocator has one lock for all threads, on which compiling and serving would wait.
#[cfg(all(target_env = "musl", feature = "mimalloc"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hookwall_host::compile_if_asked();
    _ = hookwall_platform::signal::survive_file_size_limit();

    let Cli { command, paths } = match Cli::read() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    match &command {
        Command::Serve(_) | Command::Mcp(_) => server_log::start(),
        Command::Run(args) => terminal::log_to_stderr(args.json),
        Command::Adopt(_)
        | Command::Catalog(_)
        | Command::Update(_)
        | Command::Doctor(_)
        | Command::Preview(_)
        | Command::Why(_)
        | Command::Replay(_)
        | Command::Test(_)
        | Command::Vet(_) => terminal::log_to_stderr(false),
        _ => terminal::log_to_stderr(true),
    }
    let failure = match command {
        Command::Vet(_) => ExitCode::from(vet::COULD_NOT_RUN),
        _ => ExitCode::FAILURE,
    };
    let outcome = match command {
        Command::Hook(args) => return hook::run(args, &paths),
        Command::Init(args) => init::run(&args, &paths),
        Command::Adopt(args) => adopt::run(&args, &paths),
        Command::Uninstall(args) => uninstall::run(&args, &paths),
        Command::Doctor(args) => doctor::run(&args, &paths),
        Command::Allow(args) => allow::run(&args, &paths),
        Command::Pause(args) => commands::pause::pause(&args, &paths),
        Command::Resume => commands::pause::resume(&paths),
        Command::Why(args) => why::run(&args, &paths),
        Command::Stats(args) => stats::run(&args, &paths),
        Command::Preview(args) => preview::run(&args, &paths),
        Command::Add(args) => add::run(&args, &paths),
        Command::Remove(args) => remove::run(&args, &paths),
        Command::Catalog(args) => catalog::run(&args, &paths),
        Command::Search(args) => search::run(&args, &paths),
        Command::Outdated(args) => outdated::run(&args, &paths),
        Command::Update(args) => update::run(&args, &paths),
        Command::Trust(args) => trust::run(&args, &paths),
        Command::Sync => sync::run(&paths),
        Command::Repair => commands::repair::run(&paths),
        Command::Log(args) => audit::run(&args, &paths),
        Command::Replay(args) => replay::run(&args, &paths),
        Command::List(args) => list::run(&args, &paths),
        Command::Run(args) => run::run(&args, &paths),
        Command::New(args) => new::run(&args),
        Command::Build(args) => build::run(&args, &paths),
        Command::Test(args) => test::run(&args, &paths),
        Command::Vet(args) => vet::run(&args, &paths),
        Command::Keygen(args) => keygen::run(&args, &paths),
        Command::Sign(args) => sign::run(&args, &paths),
        Command::Verify(args) => verify::run(&args),
        Command::Push(args) => push::run(&args, &paths),
        Command::Pull(args) => pull::run(&args, &paths),
        Command::Serve(args) => serve::run(&args, &paths),
        Command::Mcp(args) => mcp::run(&args, &paths),
        Command::Completions(args) => completions::run(&args, Cli::command()),
        Command::Schema => schema::run(),
    };
    let code = outcome.unwrap_or_else(|error| {
        // A closed pipe, as with `| head`, is not worth a message.
        if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) {
            log::error!("{error:#}");
        }
        failure
    });
    log::logger().flush();
    code
}

/// Prints a usage error. It exits 2, which agents treat as a block, except at `stop`, where a block
/// would make the agent loop.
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
