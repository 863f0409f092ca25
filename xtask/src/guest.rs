//! Builds Rust plugins into components.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use wit_component::ComponentEncoder;
use xshell::{Shell, cmd};

use crate::target_dir;

pub(crate) const TARGET: &str = "wasm32-unknown-unknown";
/// conda-forge offers the target only as a matched pair with its own compiler.
const CONDA_RUST: &str = "1.96.0";

/// A `cargo` that can build for [`TARGET`].
pub(crate) struct Toolchain {
    /// `None` for the developer's own.
    bin: Option<PathBuf>,
}

impl Toolchain {
    /// The developer's toolchain if it has the target, or else one from conda-forge.
    pub(crate) fn find(sh: &Shell) -> Result<Self> {
        let libraries = cmd!(sh, "rustc --print target-libdir --target {TARGET}").read()?;
        if sh.path_exists(libraries) {
            return Ok(Self { bin: None });
        }
        let prefix = target_dir(sh).join(format!("tools/rust-{CONDA_RUST}"));
        if !prefix.join("lib/rustlib").join(TARGET).exists() {
            let packages = ["rust".into(), format!("rust-std-{TARGET}")];
            let packages = packages.map(|name| format!("{name}={CONDA_RUST}"));
            cmd!(
                sh,
                "micromamba create --yes --quiet -p {prefix} -c conda-forge {packages...}"
            )
            .run()
            .with_context(|| format!("run `rustup target add {TARGET}`, or install micromamba"))?;
        }
        Ok(Self {
            bin: Some(prefix.join("bin")),
        })
    }

    /// Builds a package of the workspace, and returns its component.
    pub(crate) fn build(&self, sh: &Shell, package: &str) -> Result<Vec<u8>> {
        let module = sh.read_binary_file(self.module(sh, package, "guest")?)?;
        ComponentEncoder::default()
            .validate(true)
            .module(&module)?
            .encode()
    }

    /// Builds a package of the workspace, and returns the file of its core module.
    pub(crate) fn module(&self, sh: &Shell, package: &str, profile: &str) -> Result<PathBuf> {
        self.cargo(sh, &["build", "--profile", profile, "--package", package])?;
        let file = format!(
            "guest/{TARGET}/{profile}/{}.wasm",
            package.replace('-', "_")
        );
        Ok(target_dir(sh).join(file))
    }

    /// Lints a package as it is compiled for a guest, which a native run never sees.
    pub(crate) fn lint(&self, sh: &Shell, package: &str) -> Result<()> {
        self.cargo(
            sh,
            &["clippy", "--package", package, "--", "-D", "warnings"],
        )
    }

    /// A `PATH` on which `cargo` is this one.
    pub(crate) fn path(&self, sh: &Shell) -> Result<OsString> {
        let inherited = sh.var("PATH")?;
        let folders = self.bin.iter().cloned().chain(env::split_paths(&inherited));
        Ok(env::join_paths(folders)?)
    }

    fn cargo(&self, sh: &Shell, arguments: &[&str]) -> Result<()> {
        let (task, rest) = arguments.split_first().context("no cargo task")?;
        let cargo = self
            .bin
            .as_ref()
            .map_or("cargo".into(), |bin| bin.join("cargo"));
        let mut flags = remapped_paths(sh)?;
        // With an allocator that uses it, an ordinary call never has to grow its memory.
        flags.push("-Clink-arg=--initial-heap=262144".into());
        cmd!(sh, "{cargo} {task} --locked --target {TARGET} {rest...}")
            .env("PATH", self.path(sh)?)
            .env_remove("CARGO")
            // Another compiler in the same folder would evict the host's build scripts.
            .env("CARGO_TARGET_DIR", target_dir(sh).join("guest"))
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            .run()?;
        Ok(())
    }
}

/// Keeps the builder's folders out of panic messages, and so out of committed files.
fn remapped_paths(sh: &Shell) -> Result<Vec<String>> {
    // Downloads the sources, whose folders are named below.
    cmd!(sh, "cargo fetch --locked --target {TARGET}")
        .quiet()
        .run()?;
    let registries = sh.read_dir(PathBuf::from(sh.var("CARGO_HOME")?).join("registry/src"))?;
    let sources = registries.into_iter().chain([target_dir(sh)]);
    Ok(sources
        .map(|folder| format!("--remap-path-prefix={}=deps", folder.display()))
        .collect())
}
