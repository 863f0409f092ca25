//! Decides what becomes of each hook.

use anyhow::{Result, bail};
use hookwall_agents::Scope;
use hookwall_author::adopt::{Left, Plan, Planner};
use hookwall_host::internal::{Pins, Project, Trust, read_component};
use hookwall_host::{Config, Layer, Mode, Plugin};
use sha2::{Digest, Sha256};

use super::{copies, table};
use crate::config_file::ConfigFile;
use crate::native_hooks::{self, Found, OF_PLUGIN};
use crate::paths::Paths;
use crate::progress::Spinner;
use crate::scripts;
use crate::settings_file::SettingsFile;

const LOCAL_SETTINGS: &str = "settings.local.json";

/// One hook, and what becomes of it.
pub(super) struct Step {
    pub(super) found: Found,
    pub(super) plan: Result<Plan, Left>,
    /// Whether its plugin's table must be written.
    pub(super) is_changed: bool,
}

impl Step {
    /// Why the agent keeps starting it, although it has a plugin.
    pub(super) fn stays_because(&self) -> Option<&'static str> {
        let is_in_force = |plan: &Plan| plan.plugin.enabled && plan.plugin.mode == Mode::Enforce;
        match self.found.agent.name() {
            _ if !self.plan.as_ref().is_ok_and(is_in_force) => {
                Some("its plugin is off or only observes, so a hook in the settings stays there")
            }
            _ if self.found.folders.plugin.is_some() => Some("its plugin still starts it too"),
            "codex" => Some(
                "Codex still starts it too, since moving a hook there ends the trust in those after it",
            ),
            _ => None,
        }
    }
}

pub(super) struct Adoption<'a> {
    pub(super) paths: &'a Paths,
    pub(super) config_file: &'a ConfigFile,
    /// The system's and the user's layers.
    pub(super) upper: Config,
    /// The settings, a project's shared ones before its local ones.
    pub(super) files: Vec<SettingsFile<'a>>,
    pub(super) steps: Vec<Step>,
    /// The plugins that the configuration has already.
    pub(super) configured: Vec<Plugin>,
    /// Whether the configuration is the user's, or is as the user has trusted it.
    pub(super) is_trusted: bool,
    /// The configuration's text when planning began.
    pub(super) config_text: String,
    /// The [hashes](Self::hashes) of what the plan shows.
    pub(super) shown: Vec<Option<Vec<u8>>>,
}

impl<'a> Adoption<'a> {
    pub(super) fn plan(
        paths: &'a Paths,
        config_file: &'a ConfigFile,
        mut files: Vec<SettingsFile<'a>>,
        dry_run: bool,
    ) -> Result<Self> {
        let mut upper = paths.upper_layers()?;
        if let Some(error) = upper.broken.take() {
            return Err(error.into());
        }
        files.sort_by_key(|file| !file.is_portable);
        let mut adoption = Self {
            paths,
            config_file,
            files,
            steps: Vec::new(),
            configured: Vec::new(),
            is_trusted: true,
            config_text: config_file.text()?,
            shown: Vec::new(),
            upper,
        };
        adoption.shown = adoption.read_configuration()?;
        let mut layer = config_file.layer.clone();
        if let Layer::Project { trusted, .. } = &mut layer {
            *trusted = true;
        }
        scripts::with_tools(paths, &paths.home()?, |scripts| {
            // The other plugins of an event need time too.
            let max_deadline = adoption.upper.event_deadline * 4 / 5;
            let planner = Planner {
                scripts,
                layer,
                max_deadline,
            };
            for mut found in adoption.hooks()? {
                if !dry_run && found.guard().is_ok() {
                    copies::make(config_file, &mut found)?;
                }
                let step = adoption.step(&planner, found)?;
                adoption.steps.push(step);
            }
            Ok(())
        })?;
        let planned = adoption.hashes(adoption.plans().map(|(_, plan)| &plan.plugin));
        adoption.shown.extend(planned);
        Ok(adoption)
    }

    /// The hash of each plugin's files as they are now.
    pub(super) fn hashes<'b>(
        &self,
        plugins: impl Iterator<Item = &'b Plugin>,
    ) -> Vec<Option<Vec<u8>>> {
        let read = |plugin: &Plugin| read_component(&plugin.source, self.upper.component_mib).ok();
        plugins
            .map(|it| Some(Sha256::digest(read(it)?).to_vec()))
            .collect()
    }

    /// Returns the hashes of a project's plugins.
    fn read_configuration(&mut self) -> Result<Vec<Option<Vec<u8>>>> {
        let path = &self.config_file.path;
        if !path.exists() {
            return Ok(Vec::new());
        }
        if self.config_file.layer == Layer::User {
            self.configured = Config::from_file(path)?.plugins;
            return Ok(Vec::new());
        }
        let (project, home) = (Project::read(path)?, self.paths.home()?);
        self.configured = project.written();
        let hashes = self.hashes(self.configured.iter());
        let (adopted, others): (Vec<_>, Vec<_>) = self
            .configured
            .iter()
            .partition(|it| !it.adopted.is_empty());
        // The plan shows an adopted script again, so it may have changed.
        let adopted = Vec::from_iter(adopted.iter().map(|it| it.name.as_str()));
        let (record, now) = (
            Trust::new(&home).record(&project),
            Pins::take(&project, &home, self.upper.component_mib),
        );
        self.is_trusted = record.zip(now.ok()).is_some_and(|(record, now)| {
            record.is_of(&project) && now.are_among(&record, &adopted)
        });
        match others.first() {
            Some(other) if !self.is_trusted => self.refuse_untrusted(other),
            _ => Ok(hashes),
        }
    }

    /// Adopting ends in trusting the whole file, so all of it must be in the plan or trusted already.
    pub(super) fn refuse_untrusted<T>(&self, plugin: &Plugin) -> Result<T> {
        let path = self.config_file.path.display();
        bail!(
            "{path} has the plugin `{}`, which you have not trusted as it is; run `hookwall trust` first",
            plugin.name
        )
    }

    /// Those in the settings, and those that an earlier run has taken out.
    fn hooks(&self) -> Result<Vec<Found>> {
        let (mut all, folder) = (Vec::<Found>::new(), self.config_file.folder());
        for settings in &self.files {
            let taken = native_hooks::taken_from(
                settings,
                self.configured.iter().flat_map(|it| &it.adopted),
            )?;
            let taken = taken
                .into_iter()
                .map(|hook| Found::new(settings, hook, folder));
            for found in taken.chain(native_hooks::find(settings, folder)?) {
                if all.iter().all(|it| it.record() != found.record()) {
                    all.push(found);
                }
            }
        }
        Ok(all)
    }

    fn step(&self, planner: &Planner<Spinner>, found: Found) -> Result<Step> {
        let record = found.record();
        let old = self
            .configured
            .iter()
            .find(|it| it.adopted.contains(&record));
        let kept = old.filter(|_| self.is_trusted);
        let planned = found.guard().and_then(|mut guard| {
            guard.name = old.map_or_else(|| self.free_name(&guard.name), |old| old.name.clone());
            if old.is_none() && self.is_full() {
                return Err(Left::Full(Project::MAX_PLUGINS));
            }
            let is_local = found.file == LOCAL_SETTINGS && old.is_none();
            if is_local && planner.is_personal(&guard, &found.folders).unwrap_or(true) {
                return Err(Left::Personal);
            }
            let mut plan =
                planner.plan(&guard, &found.folders, kept.is_some_and(Plugin::is_native))?;
            plan.notes
                .splice(..0, guard.flaw.filter(|_| old.is_none()).map(Into::into));
            if is_local {
                plan.notes.push(
                    "it was yours alone, and goes into the hookwall.toml that the team shares"
                        .into(),
                );
            }
            plan.plugin.adopted = vec![record];
            Ok(plan)
        });
        let plan = match (planned, old) {
            (Ok(mut plan), _) => {
                copies::save_inline(self.config_file, &mut plan.plugin)?;
                kept.inspect(|old| table::keep_choices(old, &mut plan.plugin));
                Ok(plan)
            }
            (Err(_), Some(old)) if !self.is_trusted => return self.refuse_untrusted(old),
            (Err(left), Some(old)) => Ok(Plan {
                plugin: old.clone(),
                why: "it was adopted before".into(),
                notes: vec![left.to_string()],
            }),
            (Err(left), None) => Err(left),
        };
        let is_changed = (plan.as_ref())
            .is_ok_and(|plan| old.is_none_or(|old| !table::is_same(old, &plan.plugin)));
        Ok(Step {
            found,
            plan,
            is_changed,
        })
    }

    pub(super) fn plans(&self) -> impl Iterator<Item = (&Step, &Plan)> {
        self.steps
            .iter()
            .filter_map(|step| Some((step, step.plan.as_ref().ok()?)))
    }

    /// The adopted plugins that no hook stands for any more, as after a Claude Code plugin is removed.
    pub(super) fn orphans(&self) -> impl Iterator<Item = &Plugin> {
        self.configured.iter().filter(|old| {
            let was_in_plugin = old.adopted.iter().any(|it| it.file.starts_with(OF_PLUGIN));
            (was_in_plugin || !self.is_trusted)
                && self.plans().all(|(_, plan)| plan.plugin.name != old.name)
        })
    }

    pub(super) fn is_project(&self) -> bool {
        self.files
            .iter()
            .any(|file| matches!(file.scope, Scope::Project(_)))
    }

    fn names(&self) -> Vec<&str> {
        let planned = self.plans().map(|(_, plan)| &plan.plugin);
        let mut names = Vec::from_iter(
            self.configured
                .iter()
                .chain(planned)
                .map(|it| it.name.as_str()),
        );
        names.sort();
        names.dedup();
        names
    }

    fn is_full(&self) -> bool {
        self.is_project() && self.names().len() >= Project::MAX_PLUGINS
    }

    fn free_name(&self, wanted: &str) -> String {
        let (names, bundled) = (self.names(), Config::default().plugins);
        let is_free = |name: &String| {
            !names.contains(&name.as_str()) && bundled.iter().all(|it| it.name != *name)
        };
        let numbered = (2..).map(|number| format!("{wanted}-{number}"));
        [wanted.into()]
            .into_iter()
            .chain(numbered)
            .find(is_free)
            .unwrap_or_default()
    }
}
