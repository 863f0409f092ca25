//! Installs what the end-to-end tests need, and runs them: those with an agent where only
//! loopback exists.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::guest::Toolchain;
use crate::target_dir;

const CLAUDE_CODE: &str = "2.1.358";

pub(crate) fn run(sh: &Shell, filter: Option<String>) -> Result<()> {
    let kit = tempfile::tempdir()?;
    let toolchain = Toolchain::find(sh)?;
    for guest in ["probe", "chance"] {
        toolchain.lint(sh, guest)?;
        sh.write_file(
            kit.path().join(format!("{guest}.wasm")),
            toolchain.build(sh, guest)?,
        )?;
    }
    std::os::unix::fs::symlink(install_claude_code(sh)?, kit.path().join("claude"))?;
    install_hookwall(sh, kit.path())?;
    let variable = format!("HOOKWALL_E2E_KIT={}", kit.path().display());

    // This installs the tools for Python, which nothing can do without the network.
    let (folder, script) = (kit.path(), "tests/authoring/scripts/needs_a_package.py");
    cmd!(
        sh,
        "{folder}/bin/hookwall --home {folder}/authors build {script} -o {folder}"
    )
    .run()?;
    let path = format!("PATH={}", toolchain.path(sh)?.display());
    let target = format!("CARGO_TARGET_DIR={}/authoring", target_dir(sh).display());
    let runner = ["env", "-u", "CARGO", &variable, &path, &target];
    test(sh, "authoring", &runner, filter.as_deref())?;

    let mut runner = vec![
        "unshare",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ];
    if cmd!(sh, "id -u").read()? != "0" {
        runner.push("--map-root-user");
    }
    runner.extend(["env", "-i", "PATH=/usr/bin:/bin:/usr/sbin:/sbin", &variable]);
    test(sh, "e2e", &runner, filter.as_deref())
}

/// Runs one test program through the command `runner`.
fn test(sh: &Shell, name: &str, runner: &[&str], filter: Option<&str>) -> Result<()> {
    let runner = format!(
        "target.'cfg(unix)'.runner={}",
        serde_json::to_string(runner)?
    );
    Ok(cmd!(
        sh,
        "cargo test --locked --workspace --test {name} --config {runner} -- {filter...}"
    )
    .run()?)
}

fn install_claude_code(sh: &Shell) -> Result<PathBuf> {
    let prefix = target_dir(sh).join(format!("tools/claude-code-{CLAUDE_CODE}"));
    // The program is in a package for this platform, beside the one that is named.
    let find = || {
        let packages = sh
            .read_dir(prefix.join("node_modules/@anthropic-ai"))
            .ok()?;
        packages
            .into_iter()
            .map(|package| package.join("claude"))
            .find(|path| path.is_file())
    };
    if find().is_none() {
        let package = format!("@anthropic-ai/claude-code@{CLAUDE_CODE}");
        cmd!(sh, "npm install --prefix {prefix} --ignore-scripts --save-exact --no-audit --no-fund {package}").run()?;
    }
    find().context("npm installed no `claude` program for this platform")
}

/// As a user would, from a git repository: one that holds the working tree as it is now.
fn install_hookwall(sh: &Shell, root: &Path) -> Result<()> {
    let target = target_dir(sh);
    let snapshot = target.join("tools/snapshot.git");
    sh.remove_path(&snapshot)?;
    cmd!(
        sh,
        "git init --quiet --bare --initial-branch main {snapshot}"
    )
    .run()?;
    for action in [
        &["add", "--all"][..],
        &["commit", "--quiet", "--message", "Snapshot"],
    ] {
        let identity = [
            "-c",
            "user.name=xtask",
            "-c",
            "user.email=",
            "-c",
            "commit.gpgsign=false",
        ];
        cmd!(
            sh,
            "git --git-dir {snapshot} --work-tree . {identity...} {action...}"
        )
        .quiet()
        .run()?;
    }
    // Cargo takes files under its home for unchanging, and would install the last build.
    cmd!(sh, "cargo clean --quiet --release --workspace").run()?;
    let url = format!("file://{}", snapshot.display());
    cmd!(
        sh,
        "cargo install --locked --git {url} hookwall --root {root} --target-dir {target}"
    )
    .run()?;
    Ok(())
}
