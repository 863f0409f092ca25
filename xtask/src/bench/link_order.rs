//! Writes the linker script that puts the functions which a hook runs next to each other.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::hooks::{CASES, HOOK, Hooks};
use super::table::Row;
use crate::target_dir;

const SCRIPT: &str = "cli/link-order.ld";
const HEADER: &str =
    "/* The functions that a hook runs. `cargo xtask link-order` writes this file. */";
/// A longer name is cut short. Few other functions start with so much of it.
const MAX_NAME_BYTES: usize = 70;
/// A pattern may bring this many functions along with it.
const MAX_SIBLINGS: usize = 2;

pub(crate) fn link_order(sh: &Shell) -> Result<()> {
    let release = target_dir(sh).join("release");
    let (hookwall, map) = (&release.join("hookwall"), release.join("hookwall.map"));
    cmd!(
        sh,
        "cargo rustc --locked --release -p hookwall --bin hookwall -- -Cstrip=none -Clink-arg=-Wl,-Map={map}"
    )
    .run()?;
    let map = sh.read_file(map)?;
    let sections = BTreeSet::from_iter(map.split(['(', ')', ' ', '\n']));

    let scratch = tempfile::tempdir()?;
    let hooks = Hooks {
        sh,
        hookwall,
        scratch: scratch.path(),
        rounds: 1,
    };
    let home = hooks.initialised("home")?;
    let (mut seen, mut shared) = (BTreeSet::new(), BTreeSet::new());
    let mut script = String::new();
    // The plainest call comes first, so that its functions lie closest together.
    for case in CASES {
        let profile = profile(&hooks, &home, case)?;
        let functions = profile.lines().filter_map(|line| line.strip_prefix("fn="));
        let names =
            functions.flat_map(|it| [format!(".text.{it}"), format!(".text.unlikely.{it}")]);
        let mut patterns = BTreeSet::new();
        for name in names.filter(|it| sections.contains(&**it)) {
            let start = without_hash(&name);
            let siblings = (sections.range(start..)).take_while(|it| it.starts_with(start));
            // Most copies of a generic function are not for a hook, and only the hash tells them apart.
            if start != name && siblings.count() <= MAX_SIBLINGS {
                patterns.insert(format!("{start}*"));
            } else {
                shared.extend((start != name).then(|| format!("{start}*")));
                patterns.insert(name);
            }
        }
        script += &group(&(&patterns - &seen));
        seen.extend(patterns);
    }
    ensure!(
        !seen.is_empty(),
        "the profiles name no function of the linker's map"
    );
    // Another compiler gives other hashes, and then still finds those functions by their names.
    script += &group(&shared);
    let script =
        format!("{HEADER}\nSECTIONS {{ .text.hook : {{\n{script}}} }} INSERT BEFORE .text;\n");
    sh.write_file(SCRIPT, script)?;
    println!("{SCRIPT}: {} patterns", seen.len() + shared.len());
    Ok(())
}

fn group(patterns: &BTreeSet<String>) -> String {
    let lines = String::from_iter(patterns.iter().map(|it| format!("{it}\n")));
    match lines.is_empty() {
        true => lines,
        false => format!("*(\n{lines})\n"),
    }
}

/// Callgrind's profile of one hook.
fn profile(hooks: &Hooks, home: &Path, (file, denies): (&str, bool)) -> Result<String> {
    let (payload, profile) = (hooks.payload(file)?, hooks.scratch.join("profile"));
    let output = format!("--callgrind-out-file={}", profile.display());
    let options = [
        "--quiet",
        "--tool=callgrind",
        "--demangle=no",
        "--compress-strings=no",
        &output,
    ];
    let arguments = [
        &options.map(OsStr::new)[..],
        &[hooks.hookwall.as_ref()],
        &HOOK.map(OsStr::new),
    ];
    let valgrind = ("/usr/bin/valgrind", &arguments.concat()[..]);
    Row::new(file, valgrind, home, (&payload, Some(denies))).sample()?;
    Ok(hooks.sh.read_file(profile)?)
}

/// The start of a Rust symbol. A pattern's wildcard has to come after it, since GNU ld takes many minutes
/// to match one at the start.
fn without_hash(section: &str) -> &str {
    let name = section.rsplit_once("17h").map_or(section, |(name, _)| name);
    name.get(..MAX_NAME_BYTES).unwrap_or(name)
}
