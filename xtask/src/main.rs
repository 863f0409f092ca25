//! Project chores, run as `cargo xtask`.

mod bench;
mod clients;
mod e2e;
mod fuzz;
mod guest;
mod load;
mod package;
mod plugins;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use xshell::{Shell, cmd};

#[derive(Parser)]
enum Task {
    /// Rebuild the bundled guards
    Plugins {
        /// Build nothing, and fail if they are older than their sources
        #[arg(long)]
        check: bool,
    },
    /// Install hookwall, build plugins with it, and test it with Claude Code
    E2e {
        /// Run only the tests whose names contain this
        filter: Option<String>,
    },
    /// Package the crates, and install and try the program from those packages
    Package {
        /// Also build each package on its own, as publishing does
        #[arg(long)]
        verify: bool,
    },
    /// Time `hook` and the library beside their peers
    Bench {
        /// Run only this part
        part: Option<bench::Part>,
        /// How many turns each peer gets
        #[arg(long, default_value_t = 200)]
        rounds: usize,
        #[command(flatten)]
        program: Program,
    },
    /// Put `hookwall serve` under load, and check every answer
    Load {
        /// The time for each kind of load
        #[arg(long, default_value_t = 10)]
        seconds: u64,
        #[command(flatten)]
        program: Program,
    },
    /// Fuzz the payload and configuration readers and the component loader
    Fuzz {
        /// Run only this one: payload, config or component
        target: Option<String>,
        /// The time for each
        #[arg(long, default_value_t = 300)]
        seconds: u64,
    },
}

/// The hookwall that is measured.
#[derive(clap::Args)]
struct Program {
    /// Take the one that `e2e` last installed, and build none
    #[arg(long)]
    installed: bool,
}

impl Program {
    fn find(&self, sh: &Shell) -> Result<PathBuf> {
        if self.installed {
            return Ok(e2e::installed(sh));
        }
        cmd!(sh, "cargo build --locked --release").run()?;
        Ok(target_dir(sh).join("release/hookwall"))
    }
}

fn main() -> Result<()> {
    let task = Task::parse();
    let sh = Shell::new()?;
    // Asked at run time: a shared target folder serves several checkouts.
    let manifest = sh
        .var("CARGO_MANIFEST_DIR")
        .context("run this as `cargo xtask`")?;
    sh.change_dir(
        Path::new(&manifest)
            .parent()
            .context("xtask is outside the workspace")?,
    );

    match task {
        Task::Plugins { check: true } => plugins::check(&sh),
        Task::Plugins { check: false } => plugins::build(&sh),
        Task::Package { verify } => package::run(&sh, verify),
        Task::E2e { filter } => e2e::run(&sh, filter),
        Task::Fuzz { target, seconds } => fuzz::run(&sh, target.as_deref(), seconds),
        Task::Bench {
            part,
            rounds,
            program,
        } => bench::run(&sh, &program.find(&sh)?, part, rounds),
        Task::Load { seconds, program } => load::run(program.find(&sh)?, seconds),
    }
}

/// Cargo's target folder, which also holds the tools that tasks install.
fn target_dir(sh: &Shell) -> PathBuf {
    let configured = sh.var_os("CARGO_TARGET_DIR");
    sh.current_dir()
        .join(configured.unwrap_or_else(|| "target".into()))
}
