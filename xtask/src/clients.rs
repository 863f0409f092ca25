//! Packs the Python and Node clients, and installs each beside its tests, outside the checkout.

use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::target_dir;

pub(crate) fn install(sh: &Shell, kit: &Path) -> Result<()> {
    cmd!(sh, "clients/node/test/stage {kit}/node-client").run()?;

    let environment = target_dir(sh).join("tools/python-client");
    let pip = environment.join("bin/pip");
    if !pip.exists() {
        cmd!(sh, "python3 -m venv {environment}").run()?;
    }
    symlink(environment, kit.join("python"))?;
    let stage = sh.create_dir(kit.join("python-client"))?;
    let _folder = sh.push_dir("clients/python");
    cmd!(sh, "{pip} install --quiet -r tests/requirements.txt").run()?;
    cmd!(
        sh,
        "{pip} wheel --quiet --no-deps --no-build-isolation --wheel-dir {stage} ."
    )
    .run()?;
    let wheels = sh.read_dir(&stage)?;
    cmd!(
        sh,
        "{pip} install --quiet --no-deps --force-reinstall {wheels...}"
    )
    .run()?;
    Ok(cmd!(sh, "cp -R pyproject.toml tests {stage}").run()?)
}
