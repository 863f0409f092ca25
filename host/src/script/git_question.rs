//! The `git` commands whose output the git facts tell.

/// Git's exit code when it cannot go on.
pub(super) const FATAL: u8 = 128;
/// These change nothing that is answered here.
const IGNORED_OPTIONS: &[&str] = &[
    "--no-pager",
    "--no-optional-locks",
    "--no-color",
    "--no-ext-diff",
    "--no-renames",
];

/// A command whose output the facts tell.
pub(super) enum Question<'a> {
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
    /// `check-ignore`, and whether it prints the path.
    IsIgnored(bool),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shown {
    Names(char),
    Nothing,
    Text { has_context: bool },
}

pub(super) struct Command<'a> {
    /// The values of `-C`.
    pub(super) folders: Vec<&'a str>,
    pub(super) question: Question<'a>,
    pub(super) paths: Vec<&'a str>,
}

/// Whether a script's `git` with these arguments works in the sandbox.
pub fn is_git_question(arguments: &[String]) -> bool {
    parse(arguments).is_some()
}

pub(super) fn parse(arguments: &[String]) -> Option<Command<'_>> {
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
        ["check-ignore", named @ ..] => {
            paths.extend(named.iter().filter(|it| **it != "-q"));
            (paths.len() == 1).then_some(Question::IsIgnored(!named.contains(&"-q")))?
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
