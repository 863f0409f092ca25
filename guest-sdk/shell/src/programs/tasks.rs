//! The tasks in a `Taskfile.yml`, a `mise.toml` or a `pyproject.toml`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Program, Role, TEXT, custom};
use crate::flow::tagged;
use crate::inline::Language;
use crate::manifest;
use crate::options::Call;
use crate::shell::{PARSE_COST, Shell};
use crate::text::{UNKNOWN, sanitize};

#[rustfmt::skip]
pub(super) const PROGRAMS: &[Program] = &[
    custom("task", |shell, call| run(shell, call, &TASKFILES, "/tasks", &call.operands))
        .options(&[("-d --dir", Role::Folder)]).no_op("-n --dry -l --list -a --list-all --summary"),
    custom("mise", mise).options(&[("-E --env", TEXT), ("-C --cd", Role::Folder)]).no_op("-n --dry-run"),
    custom("poe", |shell, call| run(shell, call, &["pyproject.toml"], "/tool/poe/tasks", &call.operands)).no_op("-d --dry-run"),
];

/// In the order in which Task looks for them.
const TASKFILES: [&str; 8] = [
    "Taskfile.yml",
    "taskfile.yml",
    "Taskfile.yaml",
    "taskfile.yaml",
    "Taskfile.dist.yml",
    "taskfile.dist.yml",
    "Taskfile.dist.yaml",
    "taskfile.dist.yaml",
];

/// The keys under which a task names other tasks, and those under which it has commands.
const TASK_KEYS: [&str; 4] = ["deps", "depends", "sequence", "task"];
const COMMAND_KEYS: [&str; 4] = ["cmd", "cmds", "run", "shell"];

struct Tasks<'a> {
    file: &'a Value,
    table: &'a Value,
    done: BTreeSet<&'a str>,
}

fn mise(shell: &mut Shell, call: &Call) -> String {
    match call.operands.as_slice() {
        ["run" | "r", names @ ..] => {
            run(shell, call, &["mise.toml", ".mise.toml"], "/tasks", names)
        }
        _ => shell.unknown_program(call.args),
    }
}

/// Follows the tasks with these `names`. `pointer` leads to their table in the first of `files` that exists.
fn run(shell: &mut Shell, call: &Call, files: &[&str], pointer: &str, names: &[&str]) -> String {
    // A task may run the command that follows its name.
    let unknown = shell.unknown_program(call.args);
    let Some((path, text)) = files.iter().find_map(|name| shell.read_script(name)) else {
        return unknown;
    };
    let printed = shell.in_script(&path, |shell| {
        let file = parse(shell, &path, &text).unwrap_or_default();
        let Some(table) = file.pointer(pointer) else {
            return String::new();
        };
        let mut tasks = Tasks {
            file: &file,
            table,
            done: BTreeSet::new(),
        };
        let names = if names.is_empty() {
            &["default"]
        } else {
            names
        };
        names.iter().map(|name| tasks.follow(shell, name)).collect()
    });
    tagged(unknown, &printed)
}

fn parse(shell: &mut Shell, path: &str, text: &str) -> Option<Value> {
    shell.charge(text.len() * PARSE_COST).then_some(())?;
    manifest::parse(path, text)
}

impl<'a> Tasks<'a> {
    fn follow(&mut self, shell: &mut Shell, name: &'a str) -> String {
        match self.table.get(name).filter(|_| self.done.insert(name)) {
            Some(task) => shell.subshell(|shell| self.step(shell, task, task, false)),
            None => String::new(),
        }
    }

    /// Follows a part of `task`. `is_name` says whether a text there names another task.
    fn step(&mut self, shell: &mut Shell, task: &Value, step: &'a Value, is_name: bool) -> String {
        shell.nested(|shell| match step {
            Value::String(name) if is_name => self.follow(shell, name),
            Value::String(line) => {
                let line = sanitize(&self.expand(shell, task, line));
                shell.code(Language::of_script(&line), &line, &[])
            }
            Value::Array(steps) => {
                (steps.iter().map(|it| self.step(shell, task, it, is_name))).collect()
            }
            Value::Object(keys) => {
                let mut printed = String::new();
                for (key, is_name) in TASK_KEYS
                    .map(|it| (it, true))
                    .into_iter()
                    .chain(COMMAND_KEYS.map(|it| (it, false)))
                {
                    if let Some(step) = keys.get(key) {
                        printed += &shell.subshell(|shell| {
                            if let Some(Value::String(folder)) =
                                keys.get("dir").or(keys.get("cwd")).filter(|_| !is_name)
                            {
                                let folder = sanitize(&self.expand(shell, task, folder));
                                shell.change_folder(Some(&folder));
                            }
                            self.step(shell, task, step, is_name)
                        });
                    }
                }
                printed
            }
            _ => String::new(),
        })
    }

    /// Fills in each `{{.NAME}}` that has a plain text under `vars`.
    fn expand(&self, shell: &mut Shell, task: &Value, line: &str) -> String {
        let mut pieces = line.split("{{");
        let mut expanded = String::from_iter(pieces.next());
        for piece in pieces {
            let (name, rest) = piece.split_once("}}").unwrap_or_default();
            let name = name
                .trim()
                .trim_start_matches("vars")
                .trim_start_matches('.');
            let value = [task, self.file]
                .iter()
                .find_map(|it| it.get("vars")?.get(name));
            match value.and_then(Value::as_str) {
                Some(text) if !text.contains("{{") && shell.charge(text.len()) => {
                    expanded.push_str(text)
                }
                _ => expanded.push(UNKNOWN),
            }
            expanded.push_str(rest);
        }
        expanded
    }
}

impl Shell<'_> {
    /// Follows the function that `pyproject.toml` installs as the program `name`.
    pub(crate) fn entry_point(&mut self, name: &str, args: &[String]) -> String {
        let found = self.read_script("pyproject.toml");
        let Some((path, text)) =
            found.filter(|(_, text)| text.contains("scripts]") && text.contains(name))
        else {
            return String::new();
        };
        self.in_script(&path, |shell| {
            let file = parse(shell, &path, &text).unwrap_or_default();
            let target = ["/project/scripts", "/tool/poetry/scripts"]
                .iter()
                .find_map(|table| file.pointer(table)?.get(name)?.as_str()?.split_once(':'));
            target.map_or(String::new(), |(module, function)| {
                shell.python_module(&sanitize(module), &[args, &[sanitize(function)]].concat())
            })
        })
    }
}
