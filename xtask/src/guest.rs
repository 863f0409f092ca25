//! Builds Rust plugins into components.

use std::env;
use std::ffi::OsString;
use std::iter::once;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wit_component::ComponentEncoder;
use xshell::{Shell, cmd};

use crate::target_dir;

pub(crate) const TARGET: &str = "wasm32-unknown-unknown";
/// The one compiler for guests. Another version would not reproduce the bundled guards.
pub(crate) const RUST_VERSION: &str = "1.96.0";

/// The flags for rustc. Each `{NAME}` is a folder of the machine that builds.
pub(crate) const FLAGS: &[&str] = &[
    // Panic messages name source files. These keep the machine's folders out of them. Cargo
    // names the workspace's own files by relative paths.
    "--remap-path-prefix={registry}=deps",
    "--remap-path-prefix={target}=deps",
    "--remap-path-prefix={rust-src}=/rustc/{commit}",
    // The SDK's allocator starts with this heap, so an ordinary call never grows its memory.
    "-Clink-arg=--initial-heap=262144",
    // The target has no random source, so the Bash interpreter brings its own.
    "--cfg=getrandom_backend=\"custom\"",
];

/// Rust [`RUST_VERSION`], with the standard library for [`TARGET`].
pub(crate) struct Toolchain {
    sysroot: PathBuf,
    /// [`FLAGS`], with this machine's folders filled in.
    flags: Vec<String>,
}

impl Toolchain {
    /// Finds or installs the compiler, and removes what it built from the workspace before.
    pub(crate) fn prepare(sh: &Shell) -> Result<Self> {
        let sysroot = sysroot(sh)?;
        let flags = flags(sh, &sysroot)?;
        let toolchain = Self { sysroot, flags };
        // Cargo goes by file times, and would reuse what another checkout has built.
        for profile in ["dev", "guest", "peer"] {
            toolchain.cargo(
                sh,
                &["clean", "--quiet", "--workspace", "--profile", profile],
            )?;
        }
        Ok(toolchain)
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

    /// Lints a package for Wasm. A native run of clippy skips the code that only Wasm compiles.
    pub(crate) fn lint(&self, sh: &Shell, package: &str) -> Result<()> {
        self.cargo(
            sh,
            &["clippy", "--package", package, "--", "-D", "warnings"],
        )
    }

    /// A `PATH` on which `cargo` is this one.
    pub(crate) fn path(&self, sh: &Shell) -> Result<OsString> {
        let inherited = sh.var("PATH")?;
        let folders = once(self.sysroot.join("bin")).chain(env::split_paths(&inherited));
        Ok(env::join_paths(folders)?)
    }

    fn cargo(&self, sh: &Shell, arguments: &[&str]) -> Result<()> {
        let (task, rest) = arguments.split_first().context("no cargo task")?;
        let cargo = self.sysroot.join("bin/cargo");
        cmd!(sh, "{cargo} {task} --locked --target {TARGET} {rest...}")
            .env("PATH", self.path(sh)?)
            .env_remove("CARGO")
            // Another compiler in the same folder would evict the host's build scripts.
            .env("CARGO_TARGET_DIR", target_dir(sh).join("guest"))
            .env("CARGO_ENCODED_RUSTFLAGS", self.flags.join("\x1f"))
            .run()?;
        Ok(())
    }
}

/// The folder of the developer's own toolchain if that is the right one, or else of conda-forge's.
fn sysroot(sh: &Shell) -> Result<PathBuf> {
    let has_target = |sysroot: &Path| sysroot.join("lib/rustlib").join(TARGET).exists();
    let own = PathBuf::from(cmd!(sh, "rustc --print sysroot").read()?);
    if has_target(&own) && version_field(sh, &own, "release")? == RUST_VERSION {
        return Ok(own);
    }
    let prefix = target_dir(sh).join(format!("tools/rust-{RUST_VERSION}"));
    if !has_target(&prefix) {
        let packages = ["rust".into(), format!("rust-std-{TARGET}")];
        let packages = packages.map(|name| format!("{name}={RUST_VERSION}"));
        cmd!(
            sh,
            "micromamba create --yes --quiet -p {prefix} -c conda-forge {packages...}"
        )
        .run()
        .with_context(|| {
            format!(
                "install micromamba, or run `rustup toolchain install {RUST_VERSION} --target \
                 {TARGET}` and use `cargo +{RUST_VERSION} xtask`"
            )
        })?;
    }
    Ok(prefix)
}

fn version_field(sh: &Shell, sysroot: &Path, key: &str) -> Result<String> {
    let text = cmd!(sh, "{sysroot}/bin/rustc --version --verbose").read()?;
    let mut values = text
        .lines()
        .filter_map(|line| line.strip_prefix(key)?.strip_prefix(": "));
    Ok(values
        .next()
        .with_context(|| format!("rustc gives no {key}"))?
        .into())
}

fn flags(sh: &Shell, sysroot: &Path) -> Result<Vec<String>> {
    // Downloads the dependencies, so that the registry's folder exists.
    cmd!(sh, "cargo fetch --locked --target {TARGET}")
        .quiet()
        .run()?;
    let registries = sh.read_dir(PathBuf::from(sh.var("CARGO_HOME")?).join("registry/src"))?;
    // Where the standard library's source is installed, rustc names that and not `/rustc/COMMIT`.
    let rust_src = Some(sysroot.join("lib/rustlib/src/rust")).filter(|folder| folder.exists());
    let folders = [
        ("{registry}", registries),
        ("{target}", vec![target_dir(sh)]),
        ("{rust-src}", Vec::from_iter(rust_src)),
    ];

    let (commit, mut flags) = (version_field(sh, sysroot, "commit-hash")?, Vec::new());
    for flag in FLAGS.iter().map(|flag| flag.replace("{commit}", &commit)) {
        match folders.iter().find(|(name, _)| flag.contains(name)) {
            Some((name, paths)) => {
                flags.extend(
                    paths
                        .iter()
                        .map(|it| flag.replace(name, &it.to_string_lossy())),
                );
            }
            None => flags.push(flag),
        }
    }
    Ok(flags)
}
