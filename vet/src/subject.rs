//! The plugin that is being vetted, and what can be said of it without running it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use hookwall_author::cases::{Case, Setup};
use hookwall_core::EventKind;
use hookwall_core::text::exact;
use hookwall_host::internal::read_component;
use hookwall_host::{
    Config, Host, Layer, LoadError, Manifest, Permit, Plugin, SignatureError, Signatures, Signer,
    Source,
};
use hookwall_sim::MockSetup;
use itertools::Itertools;
use sha2::{Digest, Sha256};
use wasmparser::{Chunk, KnownCustom, Parser, Payload};

use crate::report::{About, Enforced, Identity, Limits, Power, Sampled, Signed, Status};
use crate::scripts::{Prepared, Runnable};
use crate::selection::{Content, Target};
use crate::text::excerpt;
use crate::trigger::Trigger;

const MAX_PRODUCERS: usize = 16;

/// Each key under `grants`, riskiest first, with the name prefixes of the imports that need it.
const POWERS: &[(&str, &[&str])] = &[
    // It is a verdict, and needs no import.
    ("approve", &[]),
    ("rewrite", &["rewrite#"]),
    ("inform", &["context#"]),
    ("http", &["http#"]),
    // The shell analysis follows the scripts that the plugin may read, and outside the project `git`
    // needs `read` or `stat` too.
    (
        "read",
        &[
            "files#read",
            "files#text-",
            "git#staged-diff",
            "secrets#inspect-lines",
            "shell#",
        ],
    ),
    ("git", &["git#"]),
    ("secrets", &["secrets#"]),
    (
        "stat",
        &[
            "files#stat",
            "files#entries",
            "files#resolve",
            "files#modified-ms",
            "git#",
            "secrets#inspect",
            "shell#",
        ],
    ),
    ("state", &["state#"]),
];

/// A file that has been read, and not yet parsed.
pub(crate) struct Component {
    pub(crate) wasm: Arc<[u8]>,
    pub(crate) sha256: [u8; 32],
    pub(crate) signatures: Result<Signatures, SignatureError>,
    /// Whether its bytes are a hook script's.
    pub(crate) is_script: bool,
}

/// A component that loads.
pub(crate) struct Subject {
    /// A host in which the plugin has the grants that its manifest asks for.
    pub(crate) host: Host,
    pub(crate) has_manifest: bool,
    pub(crate) is_script: bool,
    /// Whether it could ever be installed in the sandbox.
    pub(crate) is_sandboxable: bool,
    /// The files of a hook's plugin.
    pub(crate) disk: MockSetup,
    /// The calls at which a hook runs, if not at all.
    pub(crate) trigger: Option<Trigger>,
    /// The events that `hookwall add` would configure for it.
    pub(crate) events: Vec<EventKind>,
    asked: Vec<Permit>,
    /// The parts of its manifest that `hookwall add` would ignore.
    pub(crate) flaws: Vec<String>,
    imports: Vec<String>,
}

pub(crate) fn power_names() -> Vec<&'static str> {
    POWERS.iter().map(|(name, _)| *name).collect()
}

impl Component {
    /// Reads the component of `target`, or its `script`. `None` if it has nothing to run.
    pub(crate) fn of(
        target: &Target,
        script: Option<&Prepared>,
    ) -> Result<Option<Self>, LoadError> {
        let of_script = script.and_then(|it| it.inspection.plugin.as_ref());
        let source = match (&target.content, of_script) {
            (Content::Component(source), _) => source,
            (_, Some(plugin)) => &plugin.source,
            (_, None) => return Ok(None),
        };
        let wasm = read_component(source, Config::default().component_mib);
        let wasm = wasm.map_err(|error| error.about("it"))?;
        Ok(Some(Self {
            is_script: script.is_some(),
            sha256: Sha256::digest(&wasm).into(),
            wasm: wasm.into(),
            signatures: match source {
                Source::File(file) => Signatures::beside(file),
                _ => Ok(Signatures::default()),
            },
        }))
    }

    /// The file's hash, manifest, toolchain and signatures. `trusted` are the keys that the
    /// reviewer named.
    pub(crate) fn identity(&self, trusted: &[Signer]) -> Identity {
        let manifest = Manifest::read(&self.wasm);
        let signatures = self.signatures.iter().flat_map(Signatures::all);
        let signatures = signatures.map(|signature| {
            let known = trusted.iter().find(|key| key.id() == signature.key_id());
            let (status, signer) = match known.copied().or_else(|| signature.named_signer()) {
                None => (Status::Unchecked, None),
                Some(key) if !signature.holds(&key, &self.wasm) => (Status::Invalid, None),
                Some(key) if known.is_some() => (Status::Trusted, Some(key)),
                Some(key) => (Status::Valid, Some(key)),
            };
            Signed {
                key_id: signature.key_id().to_string(),
                signer,
                status,
            }
        });
        Identity {
            sha256: hex::encode(self.sha256),
            bytes: self.wasm.len() as u64,
            // Parse only if reading the manifest succeeded, since that checks the limit on nesting.
            toolchain: manifest
                .as_ref()
                .map_or(Vec::new(), |_| producers(&self.wasm)),
            manifest: manifest.ok().flatten().map(|manifest| About {
                name: excerpt(&manifest.name, 64),
                version: excerpt(&manifest.version, 32),
                description: excerpt(&manifest.description, 300),
                settings: Vec::from_iter(
                    manifest.settings.keys().take(64).map(|it| excerpt(it, 64)),
                ),
            }),
            signatures: signatures.collect(),
        }
    }

    /// Says what the file is if it is not a complete WebAssembly binary. The parser's own error
    /// would only give an offset.
    pub(crate) fn wrong_file_type(&self) -> Option<&'static str> {
        let starts = |start: &[u8]| self.wasm.starts_with(start);
        Some(match str::from_utf8(&self.wasm).map(str::trim_start) {
            _ if self.is_script => return None,
            _ if starts(b"\0asm") => return is_cut_off(&self.wasm).then_some("is cut off"),
            Ok("") => "is empty",
            Ok(text) if text.starts_with("version https://git-lfs") => {
                "is a pointer of Git LFS, which `git lfs pull` replaces with the file"
            }
            Ok(text) if text.starts_with('<') => "is a web page, perhaps from a failed download",
            Ok(text) if text.starts_with("(component") || text.starts_with("(module") => {
                "is WebAssembly text, which `wasm-tools parse` makes a binary of"
            }
            Ok(_) => "is text, and no WebAssembly; `hookwall build` makes a plugin of source code",
            Err(_) if starts(b"\x1f\x8b") || starts(b"PK") => "is an archive; unpack it",
            Err(_) => "does not start as WebAssembly does",
        })
    }

    /// Compiles the component, with the default limits, or loads the `script` that it is.
    pub(crate) fn load(
        &self,
        mut runnable: Option<Runnable>,
        setup: &Setup,
        compiler: &Path,
        cache_in: Option<&Path>,
    ) -> Result<Subject> {
        let mut plugin = Plugin::new("vetted", Source::Bytes(self.wasm.clone()));
        plugin.layer = Layer::Trial;
        plugin.events = EventKind::ALL.into();
        let script = runnable.as_ref().map(|it| &it.plugin);
        if let Some(Runnable {
            plugin: script,
            is_own_source,
            ..
        }) = &runnable
        {
            // A script's build depends on its events.
            (plugin.source, plugin.events) = (script.source.clone(), script.events.clone());
            plugin.settings.clone_from(&script.settings);
            plugin.sha256 = is_own_source.then_some(self.sha256);
        }
        plugin.settings.extend(setup.settings.clone());
        let mut config = Config::default();
        config.plugins = vec![plugin];
        let mut builder = Host::builder(config).compile_in(compiler);
        if let Some(home) = cache_in {
            builder = builder.home(home);
        }
        let host = builder.build()?;
        let status = host.plugins().find_map(|(_, status)| status);
        let status = status.context("there is no plugin")?;
        let loaded = status.map_err(|error| error.about("it"))?;

        let manifest = loaded.manifest.clone().unwrap_or_default();
        let (mut asked, errors): (Vec<Permit>, Vec<_>) =
            manifest.permits().into_iter().partition_result();
        asked.extend(script.into_iter().flat_map(Plugin::permits));
        let mut flaws = Vec::from_iter(errors.iter().map(|it| excerpt(&it.to_string(), 300)));
        let unknown = (manifest.events.iter()).filter(|name| name.parse::<EventKind>().is_err());
        flaws.extend(unknown.map(|name| format!("\"{}\" is no event", excerpt(name, 64))));
        let mut events = script.map_or_else(|| manifest.event_kinds(), |it| it.events.clone());
        if events.is_empty() {
            events.push(EventKind::PreToolUse);
        }
        let given = setup.grants.iter().flatten();
        let given = given.chain(runnable.iter().flat_map(|it| &it.given));
        Ok(Subject {
            host: host.adjusted(|plugin| {
                plugin.events = EventKind::ALL.into();
                plugin.extend(asked.iter().chain(given.clone()).cloned());
            }),
            has_manifest: loaded.manifest.is_some() || script.is_some(),
            is_script: self.is_script,
            events,
            asked,
            flaws,
            imports: loaded.imports(),
            is_sandboxable: runnable.as_ref().is_none_or(|it| it.is_sandboxable),
            trigger: runnable.as_mut().and_then(|it| it.trigger.take()),
            disk: runnable.map(|it| it.disk).unwrap_or_default(),
        })
    }
}

impl Subject {
    /// A script declares nothing, so what it has used in the `sampled` calls counts as asked for.
    pub(crate) fn enforced(&self, sampled: &Sampled) -> Enforced {
        let flags = sampled.used.keys().filter_map(|key| key.parse().ok());
        let used = flags.chain(sampled.granted.iter().cloned());
        let mut asked = self.asked.clone();
        for permit in used.filter(|_| self.is_script) {
            if !asked.contains(&permit) {
                asked.push(permit);
            }
        }
        let (mut imports, mut own) = (BTreeMap::<String, Vec<_>>::new(), Vec::new());
        for (interface, function) in self.imports.iter().filter_map(|it| it.split_once('#')) {
            let unversioned = interface.split('@').next().unwrap_or(interface);
            if let Some(name) = unversioned.strip_prefix("hookwall:plugin/") {
                own.push(format!("{name}#{function}"));
            }
            let functions = imports.entry(unversioned.into()).or_default();
            functions.push(function.to_owned());
        }
        let powers = POWERS.iter().map(|&(name, starts)| {
            let asked = asked.iter().filter(|permit| permit.key() == name);
            let is_imported = |start: &&str| own.iter().any(|import| import.starts_with(start));
            Power {
                name,
                reachable: starts.is_empty() || starts.iter().any(is_imported),
                asked: asked.map(|permit| exact(&permit.to_string())).collect(),
            }
        });
        let limits = hookwall_host::Limits::default();
        Enforced {
            events: self.events.clone(),
            powers: powers.collect(),
            imports,
            limits: Limits {
                fuel: limits.fuel,
                fuel_per_byte: limits.fuel_per_byte,
                memory_mib: limits.memory_mib,
            },
        }
    }

    /// The plugin as `hookwall test` would set it up for `case`.
    pub(crate) fn host_for(&self, case: &Case) -> Host {
        self.host.adjusted(|plugin| {
            if self.has_manifest {
                plugin.events.clone_from(&self.events);
            }
            *plugin = case.set_up(plugin);
        })
    }
}

/// Whether the file ends in the middle of a section.
fn is_cut_off(wasm: &[u8]) -> bool {
    let (mut parser, mut rest) = (Parser::new(0), wasm);
    loop {
        let length = match parser.parse(rest, false) {
            Ok(Chunk::NeedMoreData(_)) => return !rest.is_empty(),
            // Skip a nested module or component as a whole.
            Ok(Chunk::Parsed {
                consumed,
                payload:
                    Payload::ModuleSection {
                        unchecked_range, ..
                    }
                    | Payload::ComponentSection {
                        unchecked_range, ..
                    },
            }) => consumed.saturating_add(unchecked_range.len()),
            Ok(Chunk::Parsed { consumed, .. }) => consumed,
            Err(_) => return false,
        };
        match rest.get(length..) {
            Some(after) => rest = after,
            None => return true,
        }
    }
}

/// The languages and tools that its `producers` sections name.
///
/// If the outermost section names a language, only that section counts. The nested ones then
/// describe an embedded interpreter.
fn producers(wasm: &[u8]) -> Vec<String> {
    let (mut all, mut depth) = (BTreeSet::new(), 0);
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::CustomSection(it) if let KnownCustom::Producers(fields) = it.as_known() => {
                let (mut names, mut has_language) = (Vec::new(), false);
                for field in fields.into_iter().map_while(Result::ok).take(MAX_PRODUCERS) {
                    has_language |= field.name == "language";
                    let values = field.values.into_iter().map_while(Result::ok);
                    names.extend(values.take(MAX_PRODUCERS).map(|value| {
                        let version = value.version.split_whitespace().next().unwrap_or_default();
                        excerpt(format!("{} {version}", value.name).trim(), 64)
                    }));
                }
                names.truncate(MAX_PRODUCERS);
                if depth == 1 && has_language {
                    return names;
                }
                all.extend(names.into_iter().take(MAX_PRODUCERS - all.len()));
            }
            _ => {}
        }
    }
    all.into_iter().collect()
}
