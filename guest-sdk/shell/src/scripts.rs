//! Follows the files on the disk that a line runs, as if their text had been typed.
//!
//! Real scripts are full of things that the analysis cannot follow. So a gap in one is not
//! reported, and scripts have a budget of their own, which cannot use up the line's.

use std::collections::BTreeSet;
use std::mem;

use hookwall_sdk::{FileError, FileKind};

use crate::analysis::{Gap, QueryLanguage};
use crate::flow::{tagged, tags};
use crate::inline::{Language, Origin, reachable};
use crate::parameter::TRACE;
use crate::shell::Shell;
use crate::text::{file_name, is_known, is_unknown, matches_glob, one_of, sanitize};

/// How many scripts deep to go.
const MAX_DEPTH: usize = 5;
const MAX_FILES: usize = 64;
const MAX_MATCHES: usize = 32;
const MAX_LISTED: usize = 1024;
/// A folder's size grows with its entries. This is that of some thousands.
const MAX_FOLDER_BYTES: u64 = 128 << 10;
/// A longer file is most likely generated. Only this much of it is read.
const MAX_BYTES: u32 = 128 << 10;
/// Enough of a file to tell a script from a compiled program.
const HEAD_BYTES: u32 = 2;
/// The work for all scripts of one line. See [`Shell::charge`].
pub(crate) const SCRIPT_WORK: usize = 3 << 20;
/// Installed software is trusted to do what its name says.
const INSTALLED: &[&str] = &[
    "/node_modules/",
    "/site-packages/",
    "/.venv/",
    "/venv/",
    "/vendor/",
    "/.nvm/",
    "/.cargo/",
    "/.sdkman/",
];
/// A script with one of these in it answers `--help` by itself.
const HELP: &[&str] = &[
    "--help)",
    "--help|",
    "\"--help\"",
    "'--help'",
    "argparse",
    "import click",
    "import typer",
    "commander\"",
    "commander'",
    "yargs",
    "optparse",
];
const SYSTEM: &[&str] = &[
    "/usr/",
    "/bin/",
    "/sbin/",
    "/etc/",
    "/dev/",
    "/proc/",
    "/nix/",
    "/opt/homebrew/",
];

impl Shell<'_> {
    /// The one place on this machine that `path` names, if the line shows it.
    fn local_path(&mut self, path: &str) -> Option<String> {
        let [place] = <[String; 1]>::try_from(self.resolve(path)).ok()?;
        (is_known(&place) && !self.context.remote && self.lookups < MAX_FILES).then(|| {
            self.lookups += 1;
            place
        })
    }

    fn kind(&mut self, path: &str) -> Option<FileKind> {
        let path = self.local_path(path)?;
        Some(self.files.stat(&path).ok()?.kind)
    }

    pub(crate) fn is_folder(&mut self, path: &str) -> bool {
        self.kind(path) == Some(FileKind::Folder)
    }

    pub(crate) fn is_file(&mut self, path: &str) -> bool {
        self.kind(path) == Some(FileKind::File)
    }

    /// Whether the disk shows that nothing is at `path`.
    pub(crate) fn is_missing(&mut self, path: &str) -> bool {
        let about = self.local_path(path).map(|path| self.files.stat(&path));
        about == Some(Err(FileError::NotFound)) && self.is_folder(".")
    }

    /// The names in `folder`, unless they are very many.
    pub(crate) fn names_in(&mut self, folder: &str) -> Option<Vec<String>> {
        let path = self.local_path(folder).filter(|it| !it.contains('*'))?;
        (self.files.stat(&path).ok()?.size <= MAX_FOLDER_BYTES).then_some(())?;
        let mut names = self.files.entries(&path).ok()?;
        names.retain(|name| is_known(name));
        Some(names)
    }

    /// `path` made absolute, with its links followed if the disk can be seen.
    pub(crate) fn real_path(&mut self, path: &str) -> String {
        match self
            .local_path(path)
            .filter(|it| self.files.stat(it).is_ok())
        {
            Some(place) => sanitize(&self.files.resolve(&place)),
            None => one_of(&self.resolve(path)),
        }
    }

    /// What a glob such as `photos/*.jpg` matches, if that is a few files.
    pub(crate) fn matching_names(&mut self, glob: &str) -> Option<Vec<String>> {
        let name = Some(file_name(glob)).filter(|it| it.contains('*'))?;
        let folder = glob.strip_suffix(name)?;
        let mut names = self.names_in(&format!("{folder}."))?;
        names.retain(|it| !it.starts_with('.') && matches_glob(name, it));
        let paths = names.iter().map(|it| format!("{folder}{it}"));
        (2..=MAX_MATCHES)
            .contains(&names.len())
            .then(|| paths.collect())
    }

    /// The files with a leading dot that `glob` matches. On Windows, a `*` does not leave them out.
    pub(crate) fn matching_dotfiles(&mut self, glob: &str) -> Option<Vec<String>> {
        let (folder, name) = glob
            .rsplit_once('/')
            .filter(|(_, name)| name.starts_with('*'))?;
        let mut names = self.names_in(folder)?;
        // Git hides its folder by an attribute.
        names.retain(|it| it.starts_with('.') && it != ".git" && matches_glob(name, it));
        Some(
            names
                .iter()
                .take(MAX_MATCHES)
                .map(|it| format!("{folder}/{it}"))
                .collect(),
        )
    }

    /// The absolute path of a script and its text, if it can be read.
    pub(crate) fn read_script(&mut self, path: &str) -> Option<(String, String)> {
        self.read_if(path, |_| true)
    }

    fn read_if(&mut self, path: &str, is_wanted: fn(&[u8]) -> bool) -> Option<(String, String)> {
        let path = self
            .local_path(path)
            .filter(|_| self.context.scripts < MAX_DEPTH)?;
        let own = path.strip_prefix(&self.project);
        if INSTALLED
            .iter()
            .any(|folder| own.unwrap_or(&path).contains(folder))
            || own.is_none() && SYSTEM.iter().any(|folder| path.starts_with(folder))
            || !is_wanted(&self.files.read(&path, 0, HEAD_BYTES).ok()?)
        {
            return None;
        }
        let bytes = self.files.read(&path, 0, MAX_BYTES).ok()?;
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        Some((path, sanitize(text.trim_start_matches('\u{feff}'))))
    }

    /// Runs `body` as part of the script at `path`. Returns the tags of what it prints.
    pub(crate) fn in_script(
        &mut self,
        path: &str,
        body: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let is_outermost = self.context.scripts == 0;
        let (gaps, commands) = (mem::take(&mut self.analysis.gaps), self.commands);
        if is_outermost {
            mem::swap(&mut self.work_left, &mut self.script_work_left);
        }
        let printed = self.with(
            |context| {
                context.script = Some(path.into());
                context.scripts += 1;
            },
            body,
        );
        if is_outermost {
            mem::swap(&mut self.work_left, &mut self.script_work_left);
            self.commands = commands;
        }
        if mem::replace(&mut self.analysis.gaps, gaps).contains(&Gap::Downloaded) {
            self.gap(Gap::Downloaded);
        }
        tags(&printed)
    }

    /// Follows the script file at `path`. Without a `language`, its `#!` line decides.
    pub(crate) fn run_file(
        &mut self,
        language: Option<Language>,
        path: &str,
        args: &[String],
    ) -> String {
        let found = match language.is_some() || path.ends_with(".sh") {
            true => self.read_script(path),
            false => self.read_if(path, |head| head == b"#!"),
        };
        let Some((path, text)) = found.filter(|(_, text)| !only_prints_help(text, args)) else {
            return String::new();
        };
        let has_interpreter = language.is_some();
        let language = language.unwrap_or_else(|| Language::of_script(&text));
        let functions = mem::take(&mut self.functions);
        let printed = self.in_script(&path, |shell| {
            shell.subshell(|shell| {
                // A new shell does not inherit `set -x`. An interpreter has set it from its own options.
                if !has_interpreter {
                    shell.variables.set(TRACE, "");
                }
                shell.variables.set("0", path.as_str());
                shell.variables.set("BASH_SOURCE", path.as_str());
                match language {
                    _ if language.is_shell() => shell.code(language, &text, args),
                    _ if shell.charge(text.len()) => {
                        let code = reachable(&text, &names_among(args), Origin::Main);
                        shell.code(language, &code, args)
                    }
                    _ => String::new(),
                }
            })
        });
        self.functions = functions;
        printed
    }

    /// Follows `source PATH`, if that is a script and not a file of settings or secrets.
    pub(crate) fn source_file(&mut self, path: &str) -> Option<String> {
        let is_script =
            [".sh", ".bash", ".zsh"].iter().any(|it| path.ends_with(it)) && !may_hold_secrets(path);
        let (path, text) = self.read_script(Some(path).filter(|_| is_script)?)?;
        let outer = self.variable("BASH_SOURCE");
        self.variables.set("BASH_SOURCE", path.as_str());
        let printed = self.in_script(&path, |shell| shell.script(&text));
        self.variables.set("BASH_SOURCE", outer);
        Some(tagged(crate::text::UNKNOWN.into(), &printed))
    }

    /// The paths in the file whose content is `argument`, as in `xargs rm < LIST`.
    pub(crate) fn paths_in_list(&mut self, argument: &str) -> Vec<String> {
        let mut lists = match argument.chars().all(is_unknown) {
            true => self.files_in(argument),
            false => Vec::new(),
        };
        let list = lists.pop().filter(|path| !may_hold_secrets(path));
        let (_, text) = list
            .and_then(|path| self.read_script(&path))
            .unwrap_or_default();
        let paths = text
            .lines()
            .map(str::trim)
            .filter(|it| !it.starts_with('#') && is_known(it));
        paths.take(MAX_LISTED).map(Into::into).collect()
    }

    /// Records the statements in the file at `path`.
    pub(crate) fn query_file(&mut self, language: QueryLanguage, path: &str) {
        if let Some((path, text)) = self.read_script(path) {
            self.in_script(&path, |shell| {
                shell.query(language, &text);
                String::new()
            });
        }
    }
}

/// What the analysis reads may be recorded, so it leaves such a file alone.
fn may_hold_secrets(path: &str) -> bool {
    // `prod.env.sh` holds values, while `setup-env.sh` is a script like any other.
    let name = file_name(path);
    name.starts_with(".env")
        || name.split('.').any(|part| part == "env")
        || name.contains("secret")
        || name.contains("credential")
}

fn only_prints_help(script: &str, args: &[String]) -> bool {
    args.iter().any(|arg| arg == "--help") && HELP.iter().any(|word| script.contains(word))
}

/// The options and subcommands among `args`, as a script would name them.
fn names_among(args: &[String]) -> BTreeSet<String> {
    let names = args.iter().filter_map(|arg| arg.split('=').next());
    BTreeSet::from_iter(names.map(|it| it.trim_start_matches('-').replace('-', "_")))
}
