//! Answers a script's `git` command from the git facts, and so within the plugin's grants.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hookwall_core::path::normalize;
use hookwall_kernel::PluginError;
use hookwall_kernel::calls::{
    Caller, FileKind, FileStatus, GitError, HostCalls, HostRequest, HostResponse, Output,
    Repository,
};

use super::git_question::{Command, FATAL, Question, Shown, parse};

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
        match $facts.call(&HostRequest::$name { path: $path.into() })? {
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
        let name = |path: &Path| relative(path, &root);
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
            Question::IsIgnored(prints) => match ask!(self, Status, paths.concat()) {
                Ok(FileStatus::Ignored) if prints => {
                    (0, quoted(&command.paths.concat(), false) + "\n")
                }
                // The facts know only of files that exist.
                Err(Stop::Git(GitError::NotFound)) => return Err(Stop::Git(GitError::Unreadable)),
                status => (u8::from(status? != FileStatus::Ignored), String::new()),
            },
            Question::Status => (0, self.status(&root, &paths, is_named)?),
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
                            .map(|(path, ..)| match end {
                                '\0' => name(path) + "\0",
                                _ => quoted(&name(path), false) + "\n",
                            })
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

    /// The output of `status --porcelain`.
    fn status(
        &mut self,
        root: &str,
        paths: &[String],
        is_named: impl Fn(&Changed) -> bool,
    ) -> Result<String, Stop> {
        let (staged, unstaged) = (self.staged(root, true)?, self.unstaged(root)?);
        // The facts do not look into an untracked folder.
        let holds_a_path = |(folder, ..): &Changed| {
            paths.iter().any(|it| {
                Path::new(it)
                    .parent()
                    .is_some_and(|it| it.starts_with(folder))
            })
        };
        if unstaged.iter().any(holds_a_path) {
            return Err(Stop::Git(GitError::Unreadable));
        }
        let mut letters = BTreeMap::new();
        for (path, letter, _) in staged.into_iter().filter(&is_named) {
            letters.insert((false, relative(&path, root)), [letter, ' ']);
        }
        for (path, letter, _) in unstaged.into_iter().filter(&is_named) {
            let (name, is_untracked) = (relative(&path, root), letter == '?');
            let name = if is_untracked && self.is_folder(&path)? {
                name + "/"
            } else {
                name
            };
            let [_, second] = letters
                .entry((is_untracked, name))
                .or_insert([if is_untracked { '?' } else { ' ' }; 2]);
            *second = letter;
        }
        let lines = letters
            .iter()
            .map(|((_, name), [x, y])| format!("{x}{y} {}\n", quoted(name, true)));
        Ok(lines.collect())
    }

    fn is_folder(&mut self, path: &Path) -> Result<bool, Stop> {
        let answer = self.call(&HostRequest::Stat {
            path: path.to_string_lossy().into(),
        })?;
        Ok(matches!(answer, HostResponse::Stat(Ok(it)) if it.kind == FileKind::Folder))
    }

    fn call(&mut self, request: &HostRequest) -> Result<HostResponse, Stop> {
        let Caller {
            spec,
            event,
            ref mut deadline,
        } = self.caller;
        (self.host.call(
            request,
            Caller {
                spec,
                event,
                deadline,
            },
        ))
        .map_err(Stop::Failure)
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

fn relative(path: &Path, root: &str) -> String {
    path.strip_prefix(root)
        .unwrap_or(path)
        .display()
        .to_string()
}

/// A file's name as git prints it. `status` quotes one with a space too.
fn quoted(name: &str, is_status: bool) -> String {
    let escaped = String::from_iter(name.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'\t' | b'\n' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    }));
    match escaped != name || is_status && name.contains(' ') {
        true => format!("\"{escaped}\""),
        false => escaped,
    }
}
