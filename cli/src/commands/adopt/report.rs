//! Shows the plan.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::plan::{Adoption, Step};
use crate::describe::{self, join};
use crate::paths::display_path;
use crate::settings_file::SettingsFile;
use crate::terminal::{BOLD, CAUTION, DIM, GOOD, field, fields, inline, one_line};

impl Step {
    fn mode(&self) -> &'static str {
        match &self.plan {
            Ok(plan) if plan.plugin.is_native() => "supervised",
            Ok(_) => "sandboxed",
            Err(_) => "left",
        }
    }

    /// The reason for its mode, and then the notes.
    fn reasons(&self) -> Vec<String> {
        let reasons = match &self.plan {
            Ok(plan) => [&plan.why]
                .into_iter()
                .chain(&plan.notes)
                .cloned()
                .chain(self.stays_because().map(Into::into))
                .collect(),
            Err(left) => vec![left.to_string()],
        };
        Vec::from_iter(
            reasons
                .iter()
                .map(|it| inline(Vec::from_iter(it.split_whitespace()).join(" "), 400)),
        )
    }
}

pub(super) fn show(out: &mut impl Write, adoption: &Adoption, changes: &[PathBuf]) -> Result<()> {
    // What needs a decision comes last, beside the question.
    let modes = ["left", "sandboxed", "supervised"];
    let in_mode = |mode| adoption.steps.iter().filter(move |it| it.mode() == mode);
    for step in modes.into_iter().flat_map(in_mode) {
        let (hook, mode) = (&step.found.hook, step.mode());
        let style = match &step.plan {
            Ok(plan) if plan.plugin.is_native() => CAUTION,
            Ok(_) => GOOD,
            Err(_) => DIM,
        };
        // What will run outside the sandbox is shown whole.
        let command = if style == CAUTION {
            one_line(hook.command())
        } else {
            inline(hook.command(), 120)
        };
        writeln!(out, "{style}{mode:10}{style:#}  {BOLD}{command}{BOLD:#}")?;
        let matcher = hook
            .matcher
            .iter()
            .filter(|it| !it.is_empty())
            .map(|it| format!(", for {it}"));
        let (agent, file) = (step.found.agent.name(), &step.found.file);
        field(
            out,
            "runs at",
            inline(
                format!(
                    "{}{} ({agent}, {file})",
                    hook.event,
                    String::from_iter(matcher)
                ),
                200,
            ),
        )?;
        let mut reasons = step.reasons().into_iter();
        fields(out, "why", reasons.next())?;
        if let Ok(plan) = &step.plan {
            field(out, "plugin", &plan.plugin.name)?;
            describe::script(out, &plan.plugin)?;
            describe::permits(out, "grants", plan.plugin.permits())?;
        }
        fields(out, "note", reasons)?;
        writeln!(out)?;
    }
    for orphan in adoption.orphans() {
        writeln!(
            out,
            "The hook of `{}` is gone, so that plugin is removed.\n",
            orphan.name
        )?;
    }
    if !adoption.steps.is_empty() {
        let [left, sandboxed, supervised] = modes.map(|it| in_mode(it).count());
        writeln!(
            out,
            "{sandboxed} sandboxed, {supervised} supervised, {left} left."
        )?;
    }
    let is_wired_anew =
        |file: &&SettingsFile| changes.contains(&file.path) && !file.has_our_hooks();
    if let Some(file) = adoption.files.iter().find(is_wired_anew) {
        let others = join(
            adoption
                .upper
                .plugins
                .iter()
                .filter(|it| it.enabled)
                .map(|it| &it.name),
        );
        writeln!(
            out,
            "{} will call hookwall at every event, so your other plugins run too: {others}.",
            file.agent.name()
        )?;
        if file.is_portable {
            writeln!(
                out,
                "So it will for each teammate, whose calls are blocked until they install hookwall."
            )?;
        }
    }
    match (changes, adoption.steps.is_empty()) {
        ([], true) if adoption.is_project() => {
            writeln!(out, "This project's settings have no hooks.")?
        }
        ([], true) => writeln!(
            out,
            "Your settings have no hooks. For a project's, add --project."
        )?,
        ([], false) => writeln!(out, "There is nothing to change.")?,
        _ => writeln!(
            out,
            "This changes {}.",
            join(changes.iter().map(|it| display_path(it)))
        )?,
    }
    Ok(())
}

pub(super) fn next_steps(out: &mut impl Write, adoption: &Adoption) -> Result<()> {
    for file in adoption.files.iter().filter(|file| file.has_our_hooks()) {
        let hooks = file.agent.format().hooks(&file.text())?;
        for problem in file.setup_problems(&hooks) {
            field(
                out,
                "to do",
                one_line(format!("{}: {}", problem.description, problem.fix)),
            )?;
        }
    }
    if adoption.is_project() {
        let next = "commit hookwall.toml with the settings; each teammate runs `hookwall trust`";
        field(out, "next", next)?;
        if !adoption.paths.has_default_home() {
            field(
                out,
                "note",
                "the shared settings cannot name --home; set HOOKWALL_HOME for the agent",
            )?;
        }
    }
    let home = match adoption.paths.has_default_home() {
        true => String::new(),
        false => format!(" --home {}", one_line(adoption.paths.home()?.display())),
    };
    let flag = if adoption.is_project() {
        " --project"
    } else {
        ""
    };
    Ok(field(
        out,
        "to undo",
        format!("hookwall uninstall{flag}{home}"),
    )?)
}

pub(super) fn json(adoption: &Adoption) -> Value {
    let hooks = adoption.steps.iter().map(|step| {
        json!({
            "command": step.found.hook.command(),
            "event": step.found.hook.event,
            "mode": step.mode(),
            "why": step.reasons().join("; "),
            "plugin": step.plan.as_ref().ok().map(|plan| &plan.plugin.name),
        })
    });
    json!({ "version": 1, "hooks": Value::from_iter(hooks) })
}
