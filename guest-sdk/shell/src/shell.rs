//! The simulated shell: its state, its work budget, and the methods that record what it finds.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::Bound;
use std::rc::Rc;
use std::sync::Arc;

use hookwall_glob::windows;
use hookwall_sdk::{Command, Event, Files};

use crate::analysis::{
    Action, Analysis, FileUse, Flow, Gap, MAX_COMMANDS, MAX_WORDS, Query, QueryLanguage, WriteMode,
};
use crate::flow::{Sink, Source};
use crate::functions::Function;
use crate::inline::{Language, Origin};
use crate::parse::{without_forced_redirections, without_glob_qualifiers};
use crate::programs::Program;
use crate::scripts::SCRIPT_WORK;
use crate::text::{
    self, DOWNLOADED, DROPPED, QUOTED, SPLIT, UNKNOWN, UNSET, absolute, in_list, is_known,
    sanitize, without_markers, without_tags,
};
use crate::variables::Variables;

/// The deepest nesting of scripts, substitutions, functions and wrappers.
const MAX_DEPTH: usize = 40;
/// Copying a byte is one unit of work. The budget grows with the line, and is meant to
/// end before a plugin's default fuel does.
const BASE_WORK: usize = 4 << 20;
const WORK_PER_BYTE: usize = 96;
/// Bytes past this length add less to the budget. So long a line is mostly data, which is only
/// parsed and copied a few times.
const MAX_CODE_BYTES: usize = 512 << 10;
const WORK_PER_TEXT_BYTE: usize = 24;
const WORK_PER_RECORD: usize = 64;
pub(crate) const WORK_PER_WORD: usize = 128;
/// Parsing a byte costs this many times as much as copying it.
pub(crate) const PARSE_COST: usize = 8;

/// Bounds the work of reading a folder into which the line has written very many files.
const MAX_WRITTEN_UNDER: usize = 256;

/// Each command that a wrapper runs repeats these names, so they are kept few and short.
pub(crate) const MAX_COMMAND_VARIABLES: usize = 16;
pub(crate) const MAX_NAME_BYTES: usize = 64;

const STANDARD_INPUT: &str = "- /dev/stdin /dev/fd/0 /proc/self/fd/0";

/// The current command's surroundings. A change lasts until the enclosing [`Shell::with`] returns.
#[derive(Clone, Default)]
pub(crate) struct Context {
    /// The current script. A function definition keeps it, since its spans refer to it.
    pub(crate) source: Rc<str>,
    pub(crate) stdin: Rc<str>,
    pub(crate) remote: bool,
    pub(crate) chained: bool,
    pub(crate) is_fallback: bool,
    /// The variables that are set just for the command.
    pub(crate) variables: Rc<Vec<String>>,
    /// Whether what is read goes into the environment, as in `export $(cat FILE)`.
    pub(crate) exporting: bool,
    /// How many pipelines and background jobs (`forks`) and conditions enclose the command.
    pub(crate) forks: usize,
    pub(crate) conditions: usize,
    pub(crate) loops: usize,
    /// The file that is being followed, and how many of them enclose the command.
    pub(crate) script: Option<Arc<str>>,
    pub(crate) scripts: usize,
    pub(crate) origin: Origin,
    /// A file that the enclosing condition has found not to exist.
    pub(crate) missing: Option<Rc<str>>,
    /// Whether the current script is in PowerShell or cmd.
    pub(crate) is_windows_shell: bool,
    /// The database that queries go to, as [`Query::database`] names it.
    pub(crate) database: Option<Rc<str>>,
    depth: usize,
}

impl Context {
    pub(crate) fn add_variable(&mut self, name: &str) {
        if self.variables.len() < MAX_COMMAND_VARIABLES && name.len() <= MAX_NAME_BYTES {
            Rc::make_mut(&mut self.variables).push(without_markers(name));
        }
    }
}

pub(crate) struct Shell<'a> {
    pub(crate) files: Files<'a>,
    /// How many paths have been looked up on the disk.
    pub(crate) lookups: usize,
    pub(crate) analysis: Analysis,
    pub(crate) context: Context,
    pub(crate) variables: Variables,
    /// The variables that the line itself has exported.
    pub(crate) exported_names: BTreeSet<String>,
    pub(crate) functions: BTreeMap<String, Function>,
    /// What the running functions have declared `local`, each with the value that it hides.
    pub(crate) locals: Vec<(String, String)>,
    pub(crate) home: String,
    pub(crate) project: String,
    /// Whether the line runs on Windows.
    pub(crate) is_windows: bool,
    /// Whether the line itself has something that only PowerShell or cmd would run.
    pub(crate) has_cmdlets: bool,
    /// The files that were loaded into the environment, as indices into `analysis.files`.
    pub(crate) exported: Vec<usize>,
    /// Caches lookups in the program tables, which cost more than the rest of a simple command.
    pub(crate) programs: BTreeMap<String, Option<&'static Program>>,
    /// The content of the files that the line has written.
    written: BTreeMap<String, String>,
    pub(crate) sources: Vec<Source>,
    /// The code of each `trap`, which runs when its shell ends.
    pub(crate) traps: Vec<String>,
    /// Whether the line has opened a socket, to which any descriptor may then lead.
    pub(crate) has_socket: bool,
    /// What `exec` has last opened for reading, and the last file opened for writing under a new descriptor.
    pub(crate) open_input: Rc<str>,
    pub(crate) open_output: Option<String>,
    pub(crate) work_left: usize,
    pub(crate) script_work_left: usize,
    /// The lookups that modules and tests have used, and the work that is left for them.
    pub(crate) module_budget: (usize, usize),
    pub(crate) commands: usize,
    /// How many bytes a word may expand to.
    pub(crate) max_value: usize,
}

impl<'a> Shell<'a> {
    /// Follows `command`, and adds what it would do to `analysis`. It also returns
    /// [`has_cmdlets`](Self::has_cmdlets).
    pub(crate) fn follow(
        analysis: Analysis,
        event: &'a Event,
        command: &Command,
        language: Language,
    ) -> (Analysis, bool) {
        let code = command.line.len().min(MAX_CODE_BYTES);
        let text = (command.line.len() - code).saturating_mul(WORK_PER_TEXT_BYTE);
        let mut shell = Self {
            analysis,
            home: windows::convert(&event.home_dir()).into(),
            project: windows::convert(&event.project_dir()).into(),
            is_windows: windows::is_absolute(&command.cwd),
            has_cmdlets: false,
            work_left: text.saturating_add(BASE_WORK + code * WORK_PER_BYTE),
            max_value: BASE_WORK + command.line.len(),
            script_work_left: SCRIPT_WORK,
            module_budget: (0, SCRIPT_WORK / 2),
            files: event.files(),
            lookups: 0,
            context: Context::default(),
            variables: Variables::default(),
            exported_names: BTreeSet::new(),
            functions: BTreeMap::new(),
            locals: Vec::new(),
            exported: Vec::new(),
            programs: BTreeMap::new(),
            written: BTreeMap::new(),
            sources: Vec::new(),
            traps: Vec::new(),
            has_socket: false,
            open_input: Rc::default(),
            open_output: None,
            commands: 0,
        };
        shell.variables.set("PWD", &*windows::convert(&command.cwd));
        let line = command.line.trim_start_matches('\u{feff}');
        let line = match line.contains('\r') || !is_known(line) {
            true => Cow::from(sanitize(&line.replace("\r\n", "\n"))),
            false => line.into(),
        };
        let mut printed = match language {
            Language::PowerShell => shell.powershell(&line, &[]),
            _ => shell.script(&without_forced_redirections(&without_glob_qualifiers(
                &line,
            ))),
        };
        printed += &shell.run_traps(0);
        printed += &shell.call_remaining_functions();
        shell.conclude_flows(&printed);
        (shell.analysis, shell.has_cmdlets)
    }

    pub(crate) fn gap(&mut self, gap: Gap) -> String {
        if !self.analysis.gaps.contains(&gap) {
            self.analysis.gaps.push(gap);
        }
        UNKNOWN.into()
    }

    /// Takes `work` from the budget. Once that is used up, records a gap and always returns false.
    pub(crate) fn charge(&mut self, work: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        if self.work_left == 0 {
            self.gap(Gap::Limit);
        }
        self.work_left > 0
    }

    /// Counts a command, and aborts the analysis if there are too many.
    pub(crate) fn count_command(&mut self) {
        self.commands += 1;
        if self.commands > MAX_COMMANDS {
            self.abort(Gap::Length);
        }
    }

    /// Records `gap` and empties the budget, so that nothing more is followed.
    pub(crate) fn abort(&mut self, gap: Gap) {
        self.gap(gap);
        self.work_left = 0;
    }

    /// Records a gap if part of `text` was dropped for its size. Call it on all that a guard sees.
    pub(crate) fn check_not_dropped(&mut self, text: &str) {
        if text.contains(DROPPED) {
            self.gap(Gap::Limit);
        }
    }

    pub(crate) fn with<T>(
        &mut self,
        change: impl FnOnce(&mut Context),
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.context.clone();
        change(&mut self.context);
        let result = body(self);
        self.context = outer;
        result
    }

    /// Runs `body` one level deeper, or records a gap at the depth limit. Every recursion that
    /// input can drive goes through here, except the inline reader's, which counts its own
    /// brackets.
    pub(crate) fn nested(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        if self.context.depth >= MAX_DEPTH || !self.charge(WORK_PER_RECORD) {
            return self.gap(Gap::Limit);
        }
        self.with(|context| context.depth += 1, body)
    }

    pub(crate) fn subshell<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.variables.checkpoint();
        let result = body(self);
        self.variables.rollback(start);
        result
    }

    pub(crate) fn alternatives(&mut self, value: &str) -> Vec<String> {
        let all = text::alternatives(value, self.work_left);
        match all.filter(|all| self.charge(all.iter().map(|one| one.len() + 1).sum())) {
            Some(all) => all,
            None => vec![self.gap(Gap::Limit)],
        }
    }

    /// The arguments that an expanded word becomes.
    pub(crate) fn fields(&mut self, value: &str) -> Vec<String> {
        let alternatives = self.alternatives(value);
        let fields = alternatives.iter().flat_map(|one| one.split(SPLIT));
        let fields = fields.filter(|field| !field.is_empty());
        self.arguments(fields.map(|field| field.replace(QUOTED, "")))
    }

    /// Collects the words that an expansion or `xargs` produces. Too many abort the analysis.
    pub(crate) fn arguments(&mut self, words: impl Iterator<Item = String>) -> Vec<String> {
        let words = Vec::from_iter(words.take(MAX_WORDS + 1));
        if words.len() > MAX_WORDS {
            self.abort(Gap::Length);
        }
        match self.charge(words.len() * WORK_PER_RECORD) {
            true => words,
            false => vec![UNKNOWN.into()],
        }
    }

    /// Resolves `path` against each possible working folder.
    pub(crate) fn resolve(&mut self, path: &str) -> Vec<String> {
        let folders = self.variables.get("PWD").unwrap_or_default();
        let mut places = self.alternatives(&folders);
        for place in &mut places {
            let (folder, path) = (&without_tags(place), &without_tags(path));
            *place = match self.is_windows && !self.context.remote {
                true => self.resolve_on_windows(folder, path),
                false => absolute(folder, path),
            };
        }
        places.dedup();
        places
    }

    pub(crate) fn record_file(&mut self, action: Action, path: &str, recursive: bool) {
        if path.is_empty() || path == "-" || path.starts_with("/dev/fd/") {
            return;
        }
        if action == Action::Delete {
            for listed in self.paths_in_list(path) {
                self.record_file(action, &listed, recursive);
            }
        }
        for place in self.resolve(path) {
            if !self.charge(WORK_PER_RECORD + place.len()) {
                return;
            }
            self.check_not_dropped(&place);
            let is_export = self.context.exporting
                && (action == Action::Load || action == Action::Read && !self.is_traced(&place));
            if is_export {
                self.exported.push(self.analysis.files.len());
            }
            let emptied = place.replace(UNSET, "");
            self.analysis.files.push(FileUse {
                action: if is_export { Action::Load } else { action },
                if_unset: (emptied != place && emptied.starts_with('/'))
                    .then(|| without_markers(&absolute("/", &emptied))),
                path: without_markers(&place),
                recursive,
                remote: self.context.remote,
                text: None,
                mode: WriteMode::Edit,
                source: None,
                flow: Flow {
                    shown: action == Action::Read && !is_export,
                    ..Flow::default()
                },
                after_runs: self.analysis.runs.len(),
                words: Vec::new(),
                script: self.context.script.clone(),
            });
        }
    }

    pub(crate) fn record_files(&mut self, action: Action, paths: &[impl AsRef<str>]) {
        for path in paths {
            self.record_file(action, path.as_ref(), false);
        }
    }

    /// Records a write of `content`, which later commands can then read.
    pub(crate) fn record_write(&mut self, path: &str, content: &str, appends: bool) {
        self.record_write_as(
            if appends {
                WriteMode::Keep
            } else {
                WriteMode::Replace
            },
            path,
        );
        self.store(path, content, appends);
    }

    pub(crate) fn record_write_as(&mut self, mode: WriteMode, path: &str) {
        let start = self.analysis.files.len();
        self.record_file(Action::Write, path, false);
        self.set_mode(start, mode);
    }

    /// Gives `mode` to the writes from `analysis.files[start]` on.
    pub(crate) fn set_mode(&mut self, start: usize, mode: WriteMode) {
        for file in self.analysis.files.iter_mut().skip(start) {
            let is_missing = self.context.missing.as_deref() == Some(&file.path);
            file.mode = if is_missing { WriteMode::Keep } else { mode };
        }
    }

    /// Records a write whose content cannot be told from the command line.
    pub(crate) fn record_unknown_write(&mut self, path: &str, may_be_folder: bool) {
        let start = self.analysis.files.len();
        self.record_file(Action::Write, path, may_be_folder);
        for file in self.analysis.files.iter_mut().skip(start) {
            file.text = Some(UNKNOWN.to_string().into());
        }
    }

    /// Call when the environment is printed. That reveals the files that were loaded into it, so
    /// they now count as read.
    pub(crate) fn show_environment(&mut self) {
        for index in mem::take(&mut self.exported) {
            if let Some(file) = self.analysis.files.get_mut(index) {
                (file.action, file.flow.shown) = (Action::Read, true);
            }
        }
    }

    /// The content of `path`, if the command line determines it.
    pub(crate) fn content(&mut self, path: &str) -> Option<Rc<str>> {
        let content = if in_list(STANDARD_INPUT, path) {
            self.context.stdin.clone()
        } else if path.starts_with("/dev/tcp/") {
            DOWNLOADED.to_string().into()
        } else if !self.open_input.is_empty()
            && path.contains("/fd/")
            && !self.written.contains_key(path)
        {
            self.open_input.clone()
        } else if self.written.is_empty() {
            return None;
        } else {
            let places = self.resolve(path);
            let stored = places.iter().find_map(|place| self.written.get(place))?;
            stored.as_str().into()
        };
        self.charge(content.len()).then_some(content)
    }

    pub(crate) fn store(&mut self, path: &str, content: &str, appends: bool) {
        if path == "/dev/null" {
            return self.flow_into(Sink::Nowhere, content);
        }
        for place in self.resolve(path) {
            let is_descriptor = place.starts_with("/proc/")
                || place.starts_with("/dev/") && !place.starts_with("/dev/shm/");
            let sink = match is_descriptor {
                true => self.descriptor_sink(),
                false if self.context.remote => Sink::Network,
                false => Sink::File(&place),
            };
            self.flow_into(sink, content);
            if !self.charge(content.len()) {
                return;
            }
            let shown = without_markers(&place);
            let is_this = |file: &&mut FileUse| file.action == Action::Write && file.path == shown;
            if let Some(file) = self.analysis.files.iter_mut().rev().find(is_this) {
                file.text = Some(without_markers(content).into());
            }
            let stored = self.written.entry(place).or_default();
            if !appends {
                stored.clear();
            }
            stored.push_str(content);
        }
    }

    /// Where text goes that is written to a descriptor other than standard output.
    pub(crate) fn descriptor_sink(&self) -> Sink<'static> {
        if self.has_socket {
            Sink::Network
        } else {
            Sink::Output
        }
    }

    /// What the line has written to `path`, and perhaps under it.
    pub(crate) fn written_under<'b>(
        &'b self,
        path: &'b str,
        recursive: bool,
    ) -> impl Iterator<Item = &'b str> {
        let from = (Bound::Included(path), Bound::Unbounded);
        let rests = (self.written.range::<str, _>(from))
            .map_while(move |(it, text)| Some((it.strip_prefix(path)?, text)));
        let is_under = move |rest: &str| rest.is_empty() || rest.starts_with('/');
        (rests.take(if recursive { MAX_WRITTEN_UNDER } else { 1 }))
            .filter(move |(rest, _)| is_under(rest))
            .map(|(_, text)| text.as_str())
    }

    /// Stores `content` under a new `/dev/fd` path and returns that path, as `<(…)` does.
    pub(crate) fn descriptor(&mut self, content: &str) -> String {
        let path = format!("/dev/fd/{}", 63 + self.written.len());
        if self.charge(content.len()) {
            self.written.insert(path.clone(), content.into());
        }
        path
    }

    pub(crate) fn query(&mut self, language: QueryLanguage, text: &str) {
        if !text.is_empty() && self.charge(WORK_PER_RECORD + text.len()) {
            self.check_not_dropped(text);
            self.analysis.queries.push(Query {
                language,
                text: without_markers(text),
                database: self.context.database.as_deref().map(without_markers),
            });
            // The clients' own commands to run a file.
            let included =
                text.lines()
                    .filter(|line| line.len() < 256)
                    .filter_map(|line| {
                        let (command, path) = line.trim().split_once(' ')?;
                        let path = path.trim_matches([' ', ';', '\'', '"']);
                        match (command, &self.context.script) {
                            ("\\ir", Some(script)) => Some(format!("{script}/../{path}")),
                            _ => in_list(".read \\i \\ir \\include source", command)
                                .then(|| path.into()),
                        }
                    });
            for path in included.collect::<Vec<String>>() {
                self.query_file(language, &path);
            }
            // These files are on this machine, even if the client is in a container.
            for path in self.files_in(text) {
                self.with(
                    |context| context.remote = false,
                    |shell| shell.query_file(language, &path),
                );
            }
        }
    }
}
