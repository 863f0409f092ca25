//! `hookwall add`: from a stranger's component to a pinned, compiled plugin with the grants that the user agreed to.

mod bundled;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hookwall_host::internal::Layer;
use hookwall_host::{Config, EventKind, Loaded, Manifest, Permit, Plugin, Source};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use toml_edit::Array;

use crate::config_file::{self, ConfigFile, Document};
use crate::places::{Places, absolute};
use crate::terminal::{BOLD, GOOD, field, inline, whole};
use crate::{consent, describe, text_file, trial};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The component's file, or builtin:NAME for shell, paths, secrets, rate-limit, approval,
    /// truncate or context
    source: PathBuf,
    /// Its name in the configuration [default: the manifest's, or the file's]
    #[arg(long, conflicts_with = "replace")]
    name: Option<String>,
    /// Make it the new version of this plugin, which keeps its keys, grants and state
    #[arg(long, value_name = "NAME")]
    replace: Option<String>,
    /// Grant only this, without asking: state, inform, rewrite, approve, stat=GLOB, read=GLOB,
    /// http=ORIGIN, or none. Without a value, stat, read and http mean what the manifest asks for
    #[arg(long)]
    grant: Vec<String>,
    /// Grant all that the manifest asks for, without asking
    #[arg(long, short, conflicts_with = "grant")]
    yes: bool,
    /// Give it these settings
    #[arg(long, value_name = "JSON", value_parser = super::settings)]
    settings: Option<Map<String, Value>>,
    /// Add it to this project's hookwall.toml, not to the user's configuration
    #[arg(long)]
    project: bool,
}

/// What goes into the plugin's table.
struct Entry<'a> {
    args: &'a Args,
    name: String,
    /// The file that the table names: a copy of `original`, or that itself.
    installed: PathBuf,
    original: PathBuf,
    sha256: &'a str,
    events: Vec<EventKind>,
    grants: Vec<Permit>,
}

pub(crate) fn run(args: &Args, places: &Places) -> Result<ExitCode> {
    let file = ConfigFile::locate(places, args.project)?;
    match args.source.to_str().unwrap_or_default().split_once(':') {
        Some(("builtin", guard)) => bundled::add(guard, args, &file, places)?,
        Some((_, rest)) if rest.starts_with("//") => {
            bail!("only a file can be added; download the component first")
        }
        _ => add_component(&absolute(&args.source)?, args, &file, places)?,
    }
    if let Some(error) = places.upper_layers()?.broken {
        log::warn!("{error}\nUntil that is mended, every tool call is denied.");
    }
    Ok(ExitCode::SUCCESS)
}

fn add_component(component: &Path, args: &Args, file: &ConfigFile, places: &Places) -> Result<()> {
    let mut configured = Config::from_file(&file.path)
        .into_iter()
        .flat_map(|config| config.plugins);
    let old = configured.find(|old| Some(&old.name) == args.replace.as_ref());
    // With the settings that it would get, since it fails to load on one that it does not know.
    let mut candidate = trial::plugin(component);
    candidate.settings = old
        .iter()
        .map(|old| &old.settings)
        .chain(&args.settings)
        .flat_map(Map::clone)
        .collect();
    let host = trial::host(places, candidate)?;
    let loaded = trial::load(&host)?;
    let manifest = loaded.manifest.clone().unwrap_or_default();

    let mut entry = Entry::new(args, file, component, loaded, &manifest)?;
    // Nobody should be asked about a change that cannot be made.
    let text = fs::read_to_string(&file.path).unwrap_or_default();
    config_file::edited(&text, |document| entry.write(file, document))
        .with_context(|| format!("{} was left as it is", file.path.display()))?;

    let mut out = anstream::stdout();
    let asked = asked(&manifest, old.as_ref());
    show(&mut out, &entry, loaded, &asked)?;
    entry.grants = choose(args, asked.clone())?;
    (entry.grants).retain(|permit| !old.as_ref().is_some_and(|old| describe::has(old, permit)));
    entry.install(file, places)?;

    let verb = if args.replace.is_some() {
        "Replaced"
    } else {
        "Added"
    };
    writeln!(
        out,
        "\n{GOOD}{verb} {}{GOOD:#} in {}",
        entry.name,
        whole(file.path.display())
    )?;
    let mut plugin = old.unwrap_or_else(|| entry.blank());
    plugin.extend(entry.grants);
    describe::permits(&mut out, "grants", plugin.permits())?;
    describe::lacking(&mut out, &plugin, &manifest)?;
    if args.project {
        field(
            &mut out,
            "next",
            "`hookwall trust` gives it its grants, and its events beyond the gates",
        )?;
    }
    Ok(())
}

/// Refuses a change that would break a file that holds nothing else.
fn check(change: impl FnOnce(&mut Document) -> Result<()>) -> Result<()> {
    let text = config_file::edited("", change)?;
    (Config::parse(&text, "config.toml".as_ref()).map(drop))
        .map_err(|error| anyhow!("{}", error.message()))
}

fn name(args: &Args, manifest: &Manifest, file: &Path) -> Result<String> {
    let usable = |name: &str| {
        check(|document| {
            document
                .plugin_mut(name)
                .map(|mut table| table.set("source", "x.wasm"))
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
    if let Some(manifest) = &loaded.manifest {
        field(
            out,
            "settings",
            inline(describe::join(manifest.settings.keys()), 300),
        )?;
    }
    field(out, "events", describe::join(entry.blank().events))?;
    let label = if entry.args.replace.is_some() {
        "new grants"
    } else {
        "asks for"
    };
    Ok(describe::permits(out, label, asked.iter().cloned())?)
}

fn choose(args: &Args, asked: Vec<Permit>) -> Result<Vec<Permit>> {
    if args.grant.is_empty() {
        if !asked.is_empty() && !args.yes {
            consent::require(
                "Add it?",
                asked.iter().cloned(),
                "pass --yes to grant all of it, or name each with --grant",
            )?;
        }
        return Ok(asked);
    }
    let mut chosen = Vec::new();
    for item in args
        .grant
        .iter()
        .flat_map(|text| super::grant_items(text))
        .filter(|&item| item != "none")
    {
        let named: Vec<_> = asked
            .iter()
            .filter(|permit| permit.key() == item)
            .cloned()
            .collect();
        for permit in if named.is_empty() {
            vec![item.parse()?]
        } else {
            named
        } {
            if !chosen.contains(&permit) {
                chosen.push(permit);
            }
        }
    }
    Ok(chosen)
}

impl<'a> Entry<'a> {
    fn new(
        args: &'a Args,
        file: &ConfigFile,
        component: &Path,
        loaded: &'a Loaded,
        manifest: &Manifest,
    ) -> Result<Self> {
        let (name, original) = (name(args, manifest, component)?, component.canonicalize()?);
        let installed = match &file.layer {
            // A project's own build stays where it is.
            Layer::Project { root, .. } if original.starts_with(root) => original.clone(),
            // Otherwise emptying the downloads folder would deny every tool call.
            _ => file.copy_for(&name, &loaded.sha256),
        };
        let is_asked =
            |kind: &EventKind| manifest.events.iter().any(|event| event == kind.as_str());
        Ok(Self {
            args,
            name,
            installed,
            original,
            sha256: &loaded.sha256,
            events: EventKind::ALL.iter().copied().filter(is_asked).collect(),
            grants: Vec::new(),
        })
    }

    /// The plugin before any grant.
    fn blank(&self) -> Plugin {
        let mut plugin = Plugin::new(&self.name, Source::File(self.installed.clone()));
        if !self.events.is_empty() {
            plugin.events.clone_from(&self.events);
        }
        plugin
    }

    fn install(&self, file: &ConfigFile, places: &Places) -> Result<()> {
        if self.installed != self.original {
            let bytes = fs::read(&self.original)?;
            ensure!(
                hex::encode(Sha256::digest(&bytes)) == self.sha256,
                "{} has just changed; try again",
                self.original.display()
            );
            text_file::replace(&self.installed, &bytes)
                .with_context(|| format!("cannot write {}", self.installed.display()))?;
        }
        let mut old_copy = None;
        file.edit(|document| {
            old_copy =
                (document.plugin(&self.name)).and_then(|table| file.copy_of(&self.name, table));
            self.write(file, document)?;
            // A manifest picks its own name, and a table deleted by hand leaves its state behind.
            if self.args.replace.is_none() {
                file.erase_state(places, &self.name)?;
            }
            Ok(())
        })?;
        if let Some(old_copy) = old_copy.filter(|old| *old != self.installed) {
            _ = fs::remove_file(old_copy);
        }
        Ok(())
    }

    fn write(&self, file: &ConfigFile, document: &mut Document) -> Result<()> {
        let name = &self.name;
        match (document.plugin(name).is_some(), self.args.replace.is_some()) {
            (true, false) => {
                bail!("it has a plugin `{name}` already; pass --replace {name}, or another --name")
            }
            (false, true) => bail!("it has no plugin `{name}` to replace"),
            _ => {}
        }
        let mut table = document.plugin_mut(name)?;
        table.set("source", file.spell(&self.installed)?);
        table.set("sha256", self.sha256);
        if self.args.replace.is_none() && !self.events.is_empty() {
            table.set(
                "events",
                Array::from_iter(self.events.iter().map(|kind| kind.as_str())),
            );
        }
        self.grants
            .iter()
            .try_for_each(|permit| table.grant(permit))?;
        (self.args.settings.iter().flatten())
            .try_for_each(|(key, value)| table.configure(key, value))
    }
}
