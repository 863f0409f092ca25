//! Answers a script's `git` command from the git facts, and so within the plugin's grants.

use std::path::{Path, PathBuf};

use hookwall_core::path::normalize;
use hookwall_kernel::PluginError;
use hookwall_kernel::calls::{
    Caller, FileStatus, GitError, HostCalls, HostRequest, HostResponse, Output, Repository,
};

/// Git's exit code when it cannot go on.
const FATAL: u8 = 128;
/// These change nothing that is answered here.
const IGNORED_OPTIONS: &[&str] = &[
    "--no-pager",
    "--no-optional-locks",
    "--no-color",
    "--no-ext-diff",
    "--no-renames",
];

/// A command whose output the facts tell.
enum Question<'a> {
    /// What comes before the branch's name, and the exit code and output if HEAD is detached.
    Branch(&'static str, (u8, &'static str)),
    Root,
    IsInside,
    /// `diff`, of the index against HEAD or of the working tree against the index, or both.
    Diff {
        staged: bool,
        unstaged: bool,
        shows: Shown,
        kinds: &'a str,
    },
    Status,
    IsTracked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shown {
    Names(char),
    Nothing,
    Text { has_context: bool },
}

struct Command<'a> {
    /// The values of `-C`.
    folders: Vec<&'a str>,
    question: Question<'a>,
    paths: Vec<&'a str>,
}

/// Whether a script's `git` with these arguments works in the sandbox.
pub fn is_git_question(arguments: &[String]) -> bool {
    parse(arguments).is_some()
}

fn parse(arguments: &[String]) -> Option<Command<'_>> {
    let mut words = Vec::from_iter(arguments.iter().map(String::as_str));
    let paths =
        (words.iter().position(|it| *it == "--")).map(|at| words.split_off(at).split_off(1));
    let (mut paths, mut folders) = (paths.unwrap_or_default(), Vec::new());
    words.retain(|word| !IGNORED_OPTIONS.contains(word));
    let mut words = words.as_slice();
    while let ["-C", folder, rest @ ..] = words {
        folders.push(*folder);
        words = rest;
    }
    let question = match words {
        ["branch", "--show-current"] => Question::Branch("", (0, "")),
        ["rev-parse", "--abbrev-ref", "HEAD"] => Question::Branch("", (0, "HEAD\n")),
        ["symbolic-ref", options @ .., "HEAD"]
            if options
                .iter()
                .all(|it| matches!(*it, "--short" | "-q" | "--quiet")) =>
        {
            let start = if options.contains(&"--short") {
                ""
            } else {
                "refs/heads/"
            };
            let is_quiet = options.iter().any(|it| *it != "--short");
            Question::Branch(start, (if is_quiet { 1 } else { FATAL }, ""))
        }
        ["rev-parse", "--show-toplevel"] => Question::Root,
        ["rev-parse", "--is-inside-work-tree"] => Question::IsInside,
        ["status", "--porcelain"] => Question::Status,
        ["ls-files", "--error-unmatch", named @ ..] if named.len() + paths.len() == 1 => {
            paths.extend(named);
            Question::IsTracked
        }
        ["diff", options @ ..] => parse_diff(options)?,
        _ => return None,
    };
    let is_plain = |path: &&str| !path.starts_with([':', '-']) && !path.is_empty();
    paths.iter().all(is_plain).then_some(Command {
        folders,
        question,
        paths,
    })
}

fn parse_diff<'a>(options: &[&'a str]) -> Option<Question<'a>> {
    let (mut shows, mut kinds) = (Shown::Text { has_context: true }, "ADM");
    let has = |wanted: &[&str]| options.iter().any(|it| wanted.contains(it));
    let (is_cached, has_head) = (has(&["--cached", "--staged"]), has(&["HEAD"]));
    for option in options {
        match *option {
            "--cached" | "--staged" | "HEAD" | "-z" => {}
            "--name-only" => shows = Shown::Names(if has(&["-z"]) { '\0' } else { '\n' }),
            "--quiet" => shows = Shown::Nothing,
            "-U0" | "--unified=0" => shows = Shown::Text { has_context: false },
            "--diff-filter=d" => kinds = "AM",
            _ => {
                kinds = option
                    .strip_prefix("--diff-filter=")
                    .filter(|it| !it.contains(char::is_lowercase))?
            }
        }
    }
    let (staged, unstaged) = (is_cached || has_head, !is_cached);
    // The facts have no text of changes that are not staged.
    (!unstaged || !matches!(shows, Shown::Text { .. })).then_some(Question::Diff {
        staged,
        unstaged,
        shows,
        kinds,
    })
}

/// Why there is no output.
enum Stop {
    Failure(PluginError),
    Git(GitError),
}

/// A changed file: its path, git's letter for the change, and its part of the diff.
type Changed = (PathBuf, char, String);

struct Facts<'a> {
    host: &'a dyn HostCalls,
    caller: Caller<'a>,
}

/// Asks for the fact of this name.
macro_rules! ask {
    ($facts:expr, $name:ident, $path:expr) => {{
        let Caller {
            spec,
            event,
            ref mut deadline,
        } = $facts.caller;
        let request = HostRequest::$name { path: $path.into() };
        match $facts
            .host
            .call(
                &request,
                Caller {
                    spec,
                    event,
                    deadline,
                },
            )
            .map_err(Stop::Failure)?
        {
            HostResponse::$name(answer) => answer.map_err(Stop::Git),
            _ => Err(Stop::Git(GitError::Unreadable)),
        }
    }};
}

/// `None` if the facts do not tell what git would do.
pub(super) fn run(
    host: &dyn HostCalls,
    caller: Caller,
    folder: &str,
    arguments: &[String],
) -> Result<Option<Output>, PluginError> {
    let Some(command) = parse(arguments) else {
        return Ok(None);
    };
    let folder = PathBuf::from_iter([folder].iter().chain(&command.folders));
    let Caller {
        spec,
        event,
        deadline,
    } = caller;
    let mut facts = Facts {
        host,
        caller: Caller {
            spec,
            event,
            deadline,
        },
    };
    let (status, stdout) = match facts.answer(&command, &folder) {
        Ok(answer) => answer,
        Err(Stop::Git(GitError::NoRepository | GitError::NotFound)) => (FATAL, String::new()),
        Err(Stop::Git(GitError::Unreadable | GitError::TooLarge)) => return Ok(None),
        Err(Stop::Failure(error)) => return Err(error),
    };
    Ok(Some(Output {
        status,
        stdout,
        ..Output::default()
    }))
}

impl Facts<'_> {
    fn answer(&mut self, command: &Command, folder: &Path) -> Result<(u8, String), Stop> {
        let Repository { root, branch, .. } = ask!(self, Repository, folder.to_string_lossy())?;
        let paths = Vec::from_iter(
            command
                .paths
                .iter()
                .map(|it| normalize(&folder.join(it).to_string_lossy())),
        );
        let name = |path: &Path| {
            path.strip_prefix(&root)
                .unwrap_or(path)
                .display()
                .to_string()
        };
        // Git's `*` matches a slash too, as that of a glob on tools does.
        let is_named = |(file, ..): &Changed| {
            let names = |path: &String| {
                file.starts_with(path) || hookwall_glob::matches_tool(path, &file.to_string_lossy())
            };
            paths.is_empty() || paths.iter().any(names)
        };
        Ok(match command.question {
            Question::Branch(start, (status, text)) => branch
                .map_or((status, text.into()), |name| {
                    (0, format!("{start}{name}\n"))
                }),
            Question::Root => (0, format!("{root}\n")),
            Question::IsInside => (0, "true\n".into()),
            Question::IsTracked => match ask!(self, Status, paths.concat()) {
                Ok(FileStatus::Untracked | FileStatus::Ignored)
                | Err(Stop::Git(GitError::NotFound)) => (1, String::new()),
                status => status.map(|_| (0, command.paths.concat() + "\n"))?,
            },
            Question::Status => {
                let (staged, unstaged) = (self.staged(&root, true)?, self.unstaged(&root)?);
                let mut letters = std::collections::BTreeMap::new();
                for (side, changed) in [staged, unstaged].into_iter().enumerate() {
                    for (path, letter, _) in changed.into_iter().filter(is_named) {
                        let both = letters
                            .entry((letter == '?', name(&path)))
                            .or_insert([' '; 2]);
                        both.iter_mut()
                            .enumerate()
                            .filter(|(at, _)| *at == side || letter == '?')
                            .for_each(|(_, it)| *it = letter);
                    }
                }
                (
                    0,
                    letters
                        .iter()
                        .map(|((_, name), [x, y])| format!("{x}{y} {name}\n"))
                        .collect(),
                )
            }
            Question::Diff {
                staged,
                unstaged,
                shows,
                kinds,
            } => {
                let needs_text = kinds != "ADM" || matches!(shows, Shown::Text { .. });
                let mut changed = if staged {
                    self.staged(&root, needs_text)?
                } else {
                    Vec::new()
                };
                changed.extend(if unstaged {
                    self.unstaged(&root)?
                } else {
                    Vec::new()
                });
                changed.retain(|it| kinds.contains(it.1) && is_named(it));
                changed.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
                changed.dedup_by(|a, b| a.0 == b.0);
                match shows {
                    Shown::Names(end) => (
                        0,
                        changed
                            .iter()
                            .map(|(path, ..)| format!("{}{end}", name(path)))
                            .collect(),
                    ),
                    Shown::Nothing => (u8::from(!changed.is_empty()), String::new()),
                    Shown::Text { has_context } => {
                        let lines = changed
                            .iter()
                            .flat_map(|(.., text)| text.split_inclusive('\n'));
                        (
                            0,
                            lines
                                .filter(|line| has_context || !line.starts_with(' '))
                                .collect(),
                        )
                    }
                }
            }
        })
    }

    /// Without `with_text`, each file counts as modified.
    fn staged(&mut self, root: &str, with_text: bool) -> Result<Vec<Changed>, Stop> {
        let paths = ask!(self, Staged, root)?;
        let mut texts = Vec::<String>::new();
        let diff = if with_text {
            ask!(self, StagedDiff, root)?
        } else {
            String::new()
        };
        for line in diff.split_inclusive('\n') {
            match texts
                .last_mut()
                .filter(|_| !line.starts_with("diff --git "))
            {
                Some(text) => *text += line,
                None => texts.push(line.into()),
            }
        }
        // The index has changed between the two questions.
        if with_text && texts.len() != paths.len() {
            return Err(Stop::Git(GitError::Unreadable));
        }
        texts.resize(paths.len(), String::new());
        let changed = |(path, text): (String, String)| {
            let head = text.split("\n@@").next().unwrap_or_default();
            let letter = match () {
                () if head.contains("\n--- /dev/null") || head.contains("files /dev/null and") => {
                    'A'
                }
                () if head.contains("\n+++ /dev/null") || head.contains("and /dev/null differ") => {
                    'D'
                }
                () => 'M',
            };
            (path.into(), letter, text)
        };
        Ok(paths.into_iter().zip(texts).map(changed).collect())
    }

    fn unstaged(&mut self, root: &str) -> Result<Vec<Changed>, Stop> {
        let changes = ask!(self, Changes, root)?.into_iter().filter_map(|change| {
            let letter = match change.status {
                FileStatus::Modified => 'M',
                FileStatus::Deleted => 'D',
                FileStatus::Untracked => '?',
                FileStatus::Committed | FileStatus::Ignored => return None,
            };
            Some((change.path.into(), letter, String::new()))
        });
        Ok(changes.collect())
    }
}
