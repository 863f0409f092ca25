//! Makes the crates' packages, and installs the program from them alone.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::target_dir;

/// With `verify`, Cargo also builds each package on its own, which builds wasmtime several times.
pub(crate) fn run(sh: &Shell, verify: bool) -> Result<()> {
    let (target, scratch) = (target_dir(sh), tempfile::tempdir()?);
    let (packages, scratch) = (target.join("package"), scratch.path());
    let metadata = cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let members = metadata.get("packages").and_then(|it| it.as_array());
    let names = Vec::from_iter(
        (members.context("no packages")?.iter())
            .filter(|member| member.get("publish").is_some_and(|it| it.is_null()))
            .filter_map(|member| member.get("name")?.as_str()),
    );

    let selection = names.iter().flat_map(|name| ["--package", name]);
    let unverified = (!verify).then_some("--no-verify");
    cmd!(
        sh,
        "cargo package --locked --allow-dirty {unverified...} {selection...}"
    )
    .run()?;

    // Only the packages' own files are at hand there. Built quickly, they share the
    // dependencies of any release build.
    let version = env!("CARGO_PKG_VERSION");
    let mut config = String::from("profile.release.strip = true\n");
    for name in names {
        cmd!(
            sh,
            "tar -xmzf {packages}/{name}-{version}.crate -C {scratch}"
        )
        .quiet()
        .run()?;
        if name != "hookwall" {
            config += &format!("patch.crates-io.{name}.path = '{name}-{version}'\n");
        }
        config += &format!("profile.release.package.{name}.opt-level = 0\n");
    }
    sh.write_file(scratch.join(".cargo/config.toml"), config)?;
    let payload = sh.read_file("examples/read-env.json")?;
    let _inside = sh.push_dir(scratch.join(format!("hookwall-{version}")));
    // Points the package's lock file at the patches, and leaves the other versions.
    cmd!(sh, "cargo fetch --quiet").run()?;
    cmd!(
        sh,
        "cargo install --locked --path . --root {scratch} --target-dir {target}"
    )
    .run()?;

    let _outside = sh.push_dir(scratch);
    let hookwall = |line: &str| {
        let command = sh.cmd(scratch.join("bin/hookwall")).args(line.split(' '));
        command.env_clear().env("HOME", scratch)
    };
    let answer = hookwall("hook claude-code pre-tool-use")
        .stdin(payload)
        .read()?;
    ensure!(
        answer.contains("may hold secrets"),
        "it answered {answer:?}"
    );
    // All that the program embeds through links has to be in the packages.
    for (language, file) in [
        ("rust", "sdk/hookwall-sdk/wit/hookwall.wit"),
        ("ts", "cases.toml"),
        ("python", ".gitignore"),
    ] {
        hookwall(&format!("new {language} --lang {language}")).read()?;
        sh.read_file(format!("{language}/{file}"))?;
    }
    hookwall("vet builtin:truncate").read()?;
    println!("The program installs from its packages, and works.");
    Ok(())
}
