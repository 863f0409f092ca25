//! `hookwall add`: from a stranger's component to a pinned, compiled plugin with the grants that the user agreed to.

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
use crate::terminal::{BOLD, GOOD, field, inline};
use crate::{consent, describe, progress, text_file};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The component's file, or builtin:NAME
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
    name: String,
    source: String,
    sha256: &'a str,
    events: Vec<EventKind>,
    grants: Vec<Permit>,
    args: &'a Args,
}

pub(crate) fn run(args: &Args, places: &Places) -> Result<ExitCode> {
    let file = ConfigFile::locate(places, args.project)?;
    if let Some(guard) = args
        .source
        .to_str()
        .and_then(|source| source.strip_prefix("builtin:"))
    {
        return add_bundled(guard, args, &file);
    }
    ensure!(
        !args.source.to_string_lossy().contains("://"),
        "only a file can be added; download the component first"
    );
    let component = absolute(&args.source)?;

    let mut config = places.upper_layers()?;
    let broken = config.broken.take();
    let mut candidate = Plugin::new(stem(&component), Source::File(component.clone()));
    candidate.settings = args.settings.clone().unwrap_or_default();
    config.plugins = vec![candidate];
    let host = places.host(config)?;
    let loaded = match progress::load(&host).next().and_then(|(_, status)| status) {
        Some(Ok(loaded)) => loaded,
        Some(Err(error)) => return Err(describe::load_error(error)),
        None => bail!("{} was not loaded", component.display()),
    };
    let manifest = loaded.manifest.clone().unwrap_or_default();

    let name = name(args, &manifest, &component)?;
    let old = Config::from_file(&file.path)
        .ok()
        .and_then(|config| config.plugins.into_iter().find(|old| old.name == name));
    let copy = match &file.layer {
        // A project's own build stays where it is.
        Layer::Project { root, .. } if component.canonicalize()?.starts_with(root) => None,
        _ => Some(file.copy_for(&name, &loaded.sha256)),
    };
    let mut entry = Entry {
        source: file.spell(&copy.clone().map_or_else(|| component.canonicalize(), Ok)?)?,
        name,
        sha256: &loaded.sha256,
        events: manifest
            .events
            .iter()
            .filter_map(|event| event.parse().ok())
            .collect(),
        grants: Vec::new(),
        args,
    };
    // Nobody should be asked about a change that cannot be made.
    config_file::edited(
        &fs::read_to_string(&file.path).unwrap_or_default(),
        |document| entry.write(document),
    )
    .with_context(|| format!("{} was left as it is", file.path.display()))?;

    let mut out = anstream::stdout();
    let asked = asked(&manifest, old.as_ref());
    show(&mut out, &entry, loaded, &asked)?;
    entry.grants = choose(args, asked.clone())?;
    entry
        .grants
        .retain(|permit| !old.as_ref().is_some_and(|old| describe::has(old, permit)));

    if let Some(copy) = &copy {
        install(&component, copy, &loaded.sha256)?;
    }
    let mut old_copy = None;
    file.edit(|document| {
        old_copy = document
            .plugin(&entry.name)
            .and_then(|table| file.copy_of(&entry.name, table));
        entry.write(document)
    })?;
    if let Some(old_copy) = old_copy.filter(|old| Some(old) != copy.as_ref()) {
        _ = fs::remove_file(old_copy);
    }

    let verb = if args.replace.is_some() {
        "Replaced"
    } else {
        "Added"
    };
    writeln!(
        out,
        "\n{GOOD}{verb} {}{GOOD:#} in {}",
        entry.name,
        inline(file.path.display(), usize::MAX)
    )?;
    describe::permits(&mut out, "granted", entry.grants.iter().cloned())?;
    for permit in asked.iter().filter(|permit| !entry.grants.contains(permit)) {
        log::warn!("it was not granted {permit}, and fails whenever it uses that");
    }
    if args.project {
        field(
            &mut out,
            "next",
            "`hookwall trust` gives it its grants, and its events beyond the gates",
        )?;
    }
    if let Some(error) = broken {
        log::warn!("{error}\nUntil that is mended, every tool call is denied.");
    }
    Ok(ExitCode::SUCCESS)
}

fn add_bundled(guard: &str, args: &Args, file: &ConfigFile) -> Result<ExitCode> {
    ensure!(
        args.grant.is_empty(),
        "a bundled guard has the grants of its manifest; leave out --grant"
    );
    let name = args
        .replace
        .as_deref()
        .or(args.name.as_deref())
        .unwrap_or(guard);
    let write = |document: &mut Document| {
        ensure!(
            name == guard || document.plugin(name).is_none(),
            "it has a plugin `{name}` already"
        );
        let mut table = document.plugin_mut(name)?;
        table.set("source", format!("builtin:{guard}"));
        table.set("enabled", true);
        (args.settings.iter().flatten()).try_for_each(|(key, value)| table.configure(key, value))
    };
    check(write)?;
    file.edit(write)?;
    writeln!(
        anstream::stdout(),
        "{GOOD}Switched on {name}{GOOD:#} in {}",
        inline(file.path.display(), usize::MAX)
    )?;
    Ok(ExitCode::SUCCESS)
}

/// Refuses a change that would break a file that holds nothing else.
fn check(change: impl FnOnce(&mut Document) -> Result<()>) -> Result<()> {
    let text = config_file::edited("", change)?;
    (Config::parse(&text, "config.toml".as_ref()).map(drop))
        .map_err(|error| anyhow!("{}", error.message()))
}

fn stem(file: &Path) -> String {
    inline(file.file_stem().unwrap_or_default().display(), 64)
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
        None => stem(file),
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
    let events = if entry.events.is_empty() {
        &[EventKind::PreToolUse][..]
    } else {
        &entry.events
    };
    field(out, "events", inline(describe::join(events), 300))?;
    let label = if entry.args.replace.is_some() {
        "also asks"
    } else {
        "asks for"
    };
    Ok(describe::permits(out, label, asked.iter().cloned())?)
}

fn choose(args: &Args, asked: Vec<Permit>) -> Result<Vec<Permit>> {
    if args.grant.is_empty() {
        if !asked.is_empty() && !args.yes {
            consent::require(
                "Grant that?",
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

/// A copy, or emptying the downloads folder would deny every tool call.
fn install(component: &Path, copy: &Path, sha256: &str) -> Result<()> {
    let bytes = fs::read(component)?;
    ensure!(
        hex::encode(Sha256::digest(&bytes)) == sha256,
        "{} has just changed; try again",
        component.display()
    );
    text_file::replace(copy, &bytes).with_context(|| format!("cannot write {}", copy.display()))
}

impl Entry<'_> {
    fn write(&self, document: &mut Document) -> Result<()> {
        let name = &self.name;
        match (document.plugin(name).is_some(), self.args.replace.is_some()) {
            (true, false) => {
                bail!("it has a plugin `{name}` already; pass --replace {name}, or another --name")
            }
            (false, true) => bail!("it has no plugin `{name}` to replace"),
            _ => {}
        }
        let mut table = document.plugin_mut(name)?;
        table.set("source", &self.source);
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
