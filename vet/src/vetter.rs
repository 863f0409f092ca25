//! Vets one plugin, or many in parallel.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow};
use hookwall_author::cases::{Case, Setup};
use hookwall_host::{LoadError, Plugin, Signer, Source};

use crate::catalogue::Id;
use crate::changes::{self, Version};
use crate::corpus::{Corpus, canaries};
use crate::findings::Findings;
use crate::policy::Policy;
use crate::report::{self, Changes, Conclusion, Report, Vetted};
use crate::sampling::{LeakScanner, Sampler};
use crate::subject::{Component, Subject};
use crate::text::excerpt;

/// A plugin to vet.
#[derive(Clone, Debug)]
pub struct Target {
    /// What the report calls it.
    pub name: String,
    /// A file, or a bundled guard.
    pub source: Source,
    /// What a hook script has in place of a manifest: its events, settings and grants.
    pub script: Option<Plugin>,
    /// Why a hook cannot run in the sandbox. If there is no `script`, nothing more is examined.
    pub obstacle: Option<String>,
}

impl Target {
    /// A component.
    pub fn new(name: String, source: Source) -> Self {
        Self {
            name,
            source,
            script: None,
            obstacle: None,
        }
    }
}

/// What the reviewer chooses.
#[derive(Default)]
pub struct Options {
    /// The rules for accepting a plugin.
    pub policy: Policy,
    /// A key that must have signed each plugin.
    pub signer: Option<Signer>,
    /// The settings, extra grants and mocks for the events of the corpus.
    pub setup: Setup,
    /// The reviewer's own test cases.
    pub cases: Vec<Case>,
    /// An earlier, approved version to compare with.
    pub against: Option<Target>,
    /// The hashes of the files that these options were read from, by name, for the report.
    pub inputs: BTreeMap<String, String>,
    /// As for [`HostBuilder::compile_in`](hookwall_host::HostBuilder::compile_in).
    pub compiler: Option<PathBuf>,
    /// The folder whose cache is used. Without one, nothing is written anywhere.
    pub cache_in: Option<PathBuf>,
    /// The folder in which the scripts among the targets have been built.
    pub scripts_in: Option<PathBuf>,
}

/// Vets plugins, all by the same [`Options`].
pub struct Vetter {
    options: Options,
    sampler: Sampler,
    trusted: Vec<Signer>,
}

impl Vetter {
    /// Builds the corpus.
    pub fn new(mut options: Options) -> Result<Self> {
        let policy = &options.policy;
        let required = policy.signing.require.iter().flatten();
        Ok(Self {
            trusted: required.copied().chain(options.signer).collect(),
            sampler: Sampler {
                corpus: Corpus::new()?,
                mocks: canaries::mocks(&options.setup.mocks),
                scanner: LeakScanner::new()?,
                time: policy.time,
                cases: std::mem::take(&mut options.cases),
            },
            options,
        })
    }

    /// Vets `jobs` of the `targets` at a time, and tells `progress` of each that is done.
    pub fn report(
        &self,
        targets: &[Target],
        jobs: NonZero<usize>,
        progress: impl Fn(&Vetted) + Sync,
    ) -> Report {
        let slots = Vec::from_iter(targets.iter().map(|target| (target, OnceLock::new())));
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some((target, slot)) = slots.get(next.fetch_add(1, Relaxed)) {
                progress(slot.get_or_init(|| self.vet(target)));
            }
        };
        thread::scope(|scope| {
            for _ in 1..jobs.get().min(targets.len()) {
                // If a thread cannot be started, this thread does its share of the work.
                _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });

        let plugins = Vec::from_iter(slots.into_iter().filter_map(|(_, slot)| slot.into_inner()));
        let mut inputs = self.options.inputs.clone();
        inputs.insert("corpus".into(), self.sampler.corpus.sha256.clone());
        Report {
            version: report::VERSION,
            hookwall: env!("CARGO_PKG_VERSION"),
            inputs,
            result: plugins.iter().map(|it| it.result).max().unwrap_or_default(),
            plugins,
        }
    }

    fn vet(&self, target: &Target) -> Vetted {
        let started = Instant::now();
        let mut vetted = Vetted {
            file: excerpt(&target.name, 400),
            ..Vetted::default()
        };
        let mut findings = Findings::new(&self.options.policy);
        let examine = AssertUnwindSafe(|| self.examine(target, &mut vetted, &mut findings));
        let outcome = catch_unwind(examine).unwrap_or_else(|_| Err(anyhow!("hookwall panicked")));
        if let Err(error) = outcome {
            let why = describe(&error);
            match error.downcast_ref().is_some_and(LoadError::is_inherent) {
                true => findings.add(Id::Invalid, format!("It cannot be loaded: {why}.")),
                false => vetted.error = Some(why),
            }
        }
        (vetted.result, vetted.findings) = findings.conclude();
        if vetted.error.is_some() {
            vetted.result = Conclusion::Error;
        }
        vetted.times.total_ms = started.elapsed().as_millis() as u64;
        vetted
    }

    fn examine(&self, target: &Target, vetted: &mut Vetted, findings: &mut Findings) -> Result<()> {
        if let Some(why) = &target.obstacle {
            findings.add(
                Id::NeedsNative,
                excerpt(&format!("It cannot run in the sandbox: {why}."), 400),
            );
            if target.script.is_none() {
                return Ok(());
            }
        }
        let component = Component::read(&target.source)?;
        let identity = vetted.identity.insert(component.identity(&self.trusted));
        findings.check_file(&component, identity, self.options.signer);
        if let Some(what) = component
            .wrong_file_type()
            .filter(|_| target.script.is_none())
        {
            findings.add(Id::Invalid, format!("It is no plugin: it {what}."));
            return Ok(());
        }

        let started = Instant::now();
        let subject = self.load(target, &component)?;
        let compile_ms = started.elapsed().as_millis() as u64;
        let enforced = vetted.enforced.insert(subject.enforced());
        findings.check_manifest(&subject, enforced);

        let (sampled, times, answers) = self.sampler.sample(&subject)?;
        findings.check_sample(
            vetted.sampled.insert(sampled),
            enforced,
            target.script.is_some(),
        );
        vetted.times = times;
        vetted.times.compile_ms = compile_ms;

        if let Some(old) = &self.options.against {
            let new = Version {
                component: &component,
                identity,
                enforced,
                answers: &answers,
            };
            // Turn the error into text. As a `LoadError`, a flaw in the old version would become a
            // finding against the new one.
            let changes = self.compare(old, &new).map_err(|error| {
                anyhow!("{} cannot be compared: {}", old.name, describe(&error))
            })?;
            findings.check_changes(vetted.changes.insert(changes));
        }
        Ok(())
    }

    fn load(&self, target: &Target, component: &Component) -> Result<Subject> {
        let (options, script) = (&self.options, target.script.as_ref());
        let home = script.map_or(&options.cache_in, |_| &options.scripts_in);
        component.load(
            script,
            &options.setup,
            options.compiler.as_deref(),
            home.as_deref(),
        )
    }

    fn compare(&self, old: &Target, new: &Version) -> Result<Changes> {
        let component = Component::read(&old.source)?;
        let subject = self.load(old, &component)?;
        let old = Version {
            component: &component,
            identity: &component.identity(&self.trusted),
            enforced: &subject.enforced(),
            answers: &self.sampler.answers(&subject)?,
        };
        Ok(changes::between(&old, new))
    }
}

fn describe(error: &anyhow::Error) -> String {
    let text = match error.downcast_ref::<LoadError>() {
        Some(error) => error.in_full(),
        None => format!("{error:#}"),
    };
    excerpt(&Vec::from_iter(text.split_whitespace()).join(" "), 600)
}
