//! Chooses between the sandbox and supervision for a guard, and works out what it needs there.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use hookwall_host::internal::{ScriptSettings, missing_programs};
use hookwall_host::{Event, EventKind, Grant, Layer, OnFailure, Permit, Plugin, Source};
use hookwall_kernel::Options;

use super::command::Folders;
use super::guard::{Guard, Left, NO_SCRIPT, has, is_notifier};
use super::samples;
use crate::build::{Progress, Script};
use crate::scripts::Scripts;

/// Programs that build or test a whole project.
const SLOW_PROGRAMS: &str =
    "bun cargo docker go gradle gradlew make mvn npm npx pnpm pytest swift tsc xcodebuild yarn";
/// How each runtime starts the error for an exit code other than 0 and 2.
const OWN_EXIT: &str = "the script exited with ";

/// What becomes of a guard.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The plugin that takes its place.
    pub plugin: Plugin,
    /// Why that runs in the sandbox, or why not.
    pub why: String,
    /// What else changes for the user.
    pub notes: Vec<String>,
}

/// Makes [`Plan`]s.
pub struct Planner<'a, P> {
    /// Builds, reads and runs the scripts.
    pub scripts: &'a Scripts<'a, P>,
    /// The layer into which the plugins go.
    pub layer: Layer,
    /// The longest that one of them may take.
    pub max_deadline: Duration,
}

/// What kept a script out of the sandbox, and what was learnt of it on the way.
#[derive(Default)]
struct Doubt {
    why: String,
    script: Script,
    /// What it logged in the sample calls that failed.
    log: String,
}

impl<P: Progress> Planner<'_, P> {
    /// With `stays_native`, the sandbox is not considered.
    pub fn plan(&self, guard: &Guard, folders: &Folders, stays_native: bool) -> Result<Plan, Left> {
        let mut doubt = Doubt::default();
        match self.sandboxed(guard, folders, &mut doubt) {
            Ok(plan) if !stays_native => return Ok(plan),
            Ok(_) => doubt.why = "its table has a `command`".into(),
            Err(error) => match error.downcast::<Left>() {
                Ok(left) if !stays_native => return Err(left),
                Ok(left) => doubt.why = left.to_string(),
                Err(error) => doubt.why = format!("{error:#}"),
            },
        }
        self.supervised(guard, folders, doubt)
    }

    fn plugin(&self, guard: &Guard, source: Source, settings: &ScriptSettings) -> Plugin {
        let mut plugin = Plugin::new(&guard.name, source);
        (plugin.layer, plugin.events) = (self.layer.clone(), vec![guard.kind]);
        plugin.settings = settings.to_map();
        plugin.on_failure = (!guard.kind.is_gate()).then_some(OnFailure::Deny);
        plugin.limits.deadline = guard.timeout.map(|it| it.min(self.max_deadline));
        plugin
    }

    fn sandboxed(&self, guard: &Guard, folders: &Folders, doubt: &mut Doubt) -> Result<Plan> {
        let Some(source) = guard.start.script.clone() else {
            bail!(NO_SCRIPT);
        };
        let mut plugin = self.plugin(guard, source, &guard.settings);
        let mut blank = Event::new(guard.kind);
        if let Some(project) = &folders.project {
            blank.cwd = project.to_string_lossy().into();
        }
        (blank.session_id, blank.project_dir) = ("adopt".into(), blank.cwd.clone());

        doubt.script = self.scripts.equip(&mut plugin, &blank)?;
        let problem = guard.start.doubt.clone().or(doubt.script.problem());
        // Bash costs nothing to try, and that shows which of its programs an everyday call needs.
        if let Some(problem) = problem.as_ref().filter(|_| doubt.script.needs_build) {
            bail!("{problem}");
        }
        self.scripts.build(&plugin)?;
        let host = self.scripts.host(plugin.clone())?;
        let (mut is_tried, mut failure) = (false, None);
        for sample in samples::all(&blank, &guard.settings.matcher) {
            let judged = host.judge(Arc::new(sample.event), Options::since(Instant::now()));
            // The host itself refuses a made-up call of a tool whose arguments it knows.
            let Some(report) = judged.decision.plugins.first() else {
                continue;
            };
            is_tried = true;
            let Err(error) = &report.result else { continue };
            let last = report.log.last().unwrap_or(&error.reason);
            match last.strip_prefix(OWN_EXIT) {
                Some(code) if sample.is_ordinary && guard.blocks && problem.is_none() => {
                    return Err(Left::FailsOrdinarily(code.into()).into());
                }
                Some(_) => {}
                None => {
                    doubt.log += last;
                    failure.get_or_insert(format!("a sample call fails there: {last}"));
                }
            }
        }
        if let Some(why) = problem.or(failure) {
            bail!("{why}");
        }
        ensure!(is_tried, "no sample call was judged");
        Ok(Plan {
            why: "the sandbox has all that it uses, and has run it on sample calls".into(),
            notes: doubt.script.logs(),
            plugin,
        })
    }

    fn supervised(&self, guard: &Guard, folders: &Folders, doubt: Doubt) -> Result<Plan, Left> {
        let Doubt { why, script, log } = doubt;
        let is_slow = |name: &&String| SLOW_PROGRAMS.split(' ').any(|it| it == *name);
        if let Some(name) = script.programs.iter().find(is_slow)
            && guard.timeout.is_none_or(|it| it > self.max_deadline)
        {
            return Err(Left::Slow(name.clone()));
        }
        let (arguments, folder) = (guard.start.command.clone(), folders.config.clone());
        let settings = ScriptSettings {
            arguments: Vec::new(),
            shell: String::new(),
            ..guard.settings.clone()
        };
        let mut plugin = self.plugin(guard, Source::Command { arguments, folder }, &settings);
        plugin.limits.deadline.get_or_insert(self.max_deadline);
        // Its answer counts as it did, which for an unknown program may be anything.
        let flags = script
            .permits
            .iter()
            .filter(|it| matches!(it, Permit::Flag(grant) if *grant != Grant::Git));
        plugin.extend(flags.cloned());
        if guard.code.is_none() || !script.is_scanned || guard.kind == EventKind::PromptSubmit {
            plugin.grants.extend([Grant::Inform, Grant::Rewrite]);
        }

        plugin.programs = Vec::from_iter(
            script
                .programs
                .iter()
                .filter(|it| !is_notifier(it))
                .cloned(),
        );
        let (code, mut notes) = (guard.code.as_deref().unwrap_or_default(), Vec::new());
        for name in missing_programs(&plugin) {
            // A script may do without a program, as on another system. One that gives up needs it.
            let escaped = regex_lite::escape(&name);
            let gives_up =
                format!(r"(command -v|which|type|hash) +{escaped}\b[^\n]*(\n[^\n]*){{0,2}}exit 0");
            let is_reached = log.contains(&format!("`{name}`")) && !script.probed.contains(&name);
            if !plugin.programs.contains(&name) || is_reached || has(&gives_up, code) {
                notes.push(format!("`{name}` is not installed; until it is, the hook denies every call that it matches"));
            } else {
                notes.push(format!(
                    "`{name}` is not installed, and the hook seems to do without it"
                ));
                plugin.programs.retain(|it| *it != name);
            }
        }
        self.scripts
            .host(plugin.clone())
            .map_err(|error| Left::Unloadable(format!("{error:#}")))?;
        Ok(Plan { plugin, why, notes })
    }
}
