//! `hookwall add`: pins and compiles a component, and gives it the grants that the user agrees to.

mod args;
mod bundled;
mod entry;
mod upgrade;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use hookwall_host::internal::Language;
use hookwall_host::{Config, Loaded, Manifest, Permit, Plugin, Signer};
use serde_json::Map;

pub(crate) use args::Args;

use crate::config_file::{self, ConfigFile};
use crate::paths::{Paths, absolute};
use crate::signed::SignedComponent;
use crate::terminal::{BOLD, GOOD, field, inline, one_line};
use crate::{describe, trial};
use args::choose_grants;
use entry::{Entry, Origin};

pub(crate) fn run(args: &Args, paths: &Paths) -> Result<ExitCode> {
    let file = ConfigFile::locate(paths, args.project)?;
    let source = args.source.to_str().unwrap_or_default();
    match source.split_once(':') {
        Some(("builtin", _)) if args.signer.is_some() || args.sha256.is_some() => {
            bail!("a bundled guard is part of hookwall, and takes no --signer or --sha256")
        }
        Some(("builtin", guard)) => bundled::add(guard, args, &file, paths)?,
        Some(("oci", _)) => add_component(Origin::Registry(source.parse()?), args, &file, paths)?,
        Some((_, rest)) if rest.starts_with("//") => {
            bail!("only a file or oci://… can be added; download the component first")
        }
        _ if Language::of_file(&absolute(&args.source)?).is_some() => bail!(
            "a hook script runs as it is: `hookwall adopt` sets up those in an agent's settings, and \
             `source = \"FILE\"` in a plugin's table any other"
        ),
        _ => add_component(Origin::File(absolute(&args.source)?), args, &file, paths)?,
    }
    describe::warn_if_broken(&paths.upper_layers()?);
    Ok(ExitCode::SUCCESS)
}

fn add_component(origin: Origin, args: &Args, file: &ConfigFile, paths: &Paths) -> Result<()> {
    let configured = Config::from_file(&file.path).map_or(Vec::new(), |config| config.plugins);
    let old = (configured.into_iter()).find(|old| Some(&old.name) == args.replace.as_ref());
    let layers = paths.upper_layers()?;
    let component = match &origin {
        Origin::File(path) => SignedComponent::from_file(path, &layers)?,
        Origin::Registry(reference) => SignedComponent::pull(reference, args.sha256, &layers)?,
    };
    let text = file.text()?;
    let signer = signer(args, &text, &component)?;

    let mut candidate = trial::plugin(origin.file_name());
    component.use_as_source(&mut candidate);
    candidate.sha256 = args.sha256;
    // Load it with the settings that it would get, because an unknown setting makes loading fail.
    let settings = old.iter().map(|old| &old.settings).chain(&args.settings);
    candidate.settings = settings.flat_map(Map::clone).collect();
    let host = trial::host_under(paths, layers, candidate)?;
    let loaded = trial::load_as(&host, &component.name)?;
    let manifest = loaded.manifest.clone().unwrap_or_default();

    let name = name(args, &manifest, origin.file_name())?;
    let mut entry = Entry::new(args, file, name, &origin, (&component, signer), &manifest)?;
    // Try the edit first, so that the user is not asked about a change that cannot be made.
    config_file::edited(&text, |document| entry.write(document))
        .with_context(|| format!("{} was left as it is", file.path.display()))?;
    let is_unchanged = (old.as_ref()).is_some_and(|old| old.sha256 == Some(component.sha256));
    if args.replace.is_some() && !args.force && !is_unchanged {
        let (home, old) = (paths.home()?, old.as_ref());
        let old_manifest = old.and_then(|old| upgrade::manifest(old, &home, host.config()));
        let (old_manifest, new_file) = (old_manifest.unwrap_or_default(), origin.file_name());
        upgrade::check(&entry.name, old, &old_manifest, new_file, &manifest)?;
    }

    let mut out = anstream::stdout();
    let asked = asked(&manifest, old.as_ref());
    show(&mut out, &entry, loaded, &asked)?;
    entry.grants = choose_grants(args, asked.clone())?;
    (entry.grants).retain(|permit| !old.as_ref().is_some_and(|old| describe::has(old, permit)));
    entry.install(file, paths)?;

    let (name, path) = (&entry.name, one_line(file.path.display()));
    match args.replace {
        Some(_) => writeln!(out, "\n{GOOD}Replaced {name}{GOOD:#} in {path}")?,
        None => writeln!(out, "\n{GOOD}Added {name}{GOOD:#} in {path}")?,
    }
    let mut plugin = old.unwrap_or_else(|| entry.blank());
    plugin.extend(entry.grants);
    describe::permits(&mut out, "grants", plugin.permits())?;
    describe::missing_requests(&mut out, &plugin, &manifest)?;
    if args.project {
        let next = match origin {
            Origin::File(_) => bundled::TRUST_NEXT,
            Origin::Registry(_) => {
                "run `hookwall trust`: until then it cannot load, and calls are denied"
            }
        };
        field(&mut out, "next", next)?;
    }
    Ok(())
}

/// The verified signer of `component`. It must be the old version's, unless `--signer` names
/// another.
fn signer(args: &Args, text: &str, component: &SignedComponent) -> Result<Option<Signer>> {
    // Read it from the TOML text, so that the old signer is enforced even if the file is invalid
    // elsewhere.
    let mut old = None;
    _ = config_file::edited(text, |document| {
        let table = (args.replace.as_ref()).and_then(|name| document.plugin(name));
        old = table.and_then(|table| table.get("signer")).cloned();
        Ok(())
    });
    let Some(old) = old.filter(|_| args.signer.is_none()) else {
        return component.signer(args.signer);
    };
    let old = (old.as_str().unwrap_or_default().parse())
        .context("the old version's `signer` cannot be read; pass --signer")?;
    (component.signer(Some(old)))
        .map_err(|error| anyhow!("{error}. If its author has a new key, pass that with --signer"))
}

fn name(args: &Args, manifest: &Manifest, file: &Path) -> Result<String> {
    let usable = |name: &str| {
        config_file::check_edit(|document| {
            document.plugin_mut(name)?.set("source", "x.wasm");
            Ok(())
        })
    };
    let name = match args.replace.as_ref().or(args.name.as_ref()) {
        Some(chosen) => chosen.clone(),
        None if usable(&manifest.name).is_ok() => manifest.name.clone(),
        None => trial::plugin(file).name,
    };
    usable(&name).context("choose a name with --name")?;
    Ok(name)
}

/// What the manifest asks for beyond what the `old` version has.
fn asked(manifest: &Manifest, old: Option<&Plugin>) -> Vec<Permit> {
    let mut asked = Vec::new();
    for permit in manifest.permits() {
        match permit {
            Ok(permit)
                if asked.contains(&permit)
                    || old.is_some_and(|old| describe::has(old, &permit)) => {}
            Ok(permit) => asked.push(permit),
            Err(error) => log::warn!(
                "the manifest asks for what cannot be granted: {}",
                inline(error, 400)
            ),
        }
    }
    asked
}

fn show(out: &mut impl Write, entry: &Entry, loaded: &Loaded, asked: &[Permit]) -> Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}", entry.name)?;
    describe::identity(out, loaded, false)?;
    field(out, "signer", entry.component.describe(entry.signer))?;
    if let Some(manifest) = &loaded.manifest {
        let settings = describe::join(manifest.settings.keys());
        field(out, "settings", inline(settings, 300))?;
    }
    field(out, "events", describe::join(entry.blank().events))?;
    let label = if entry.args.replace.is_some() {
        "new grants"
    } else {
        "asks for"
    };
    Ok(describe::permits(out, label, asked.iter().cloned())?)
}
