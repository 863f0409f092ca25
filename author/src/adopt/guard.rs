//! Tells a guard from the other hooks, by its words alone. That needs no runtime, so `init` can
//! afford it.

use std::path::PathBuf;
use std::time::Duration;

use hookwall_agents::{AGENTS, Agent, NativeHook};
use hookwall_host::internal::{Language, ScriptSettings, Sources};
use hookwall_host::{EventKind, Plugin, Source};
use hookwall_platform::links::resolve;
use regex_lite::Regex;

use super::command::{Folders, Start};

const MAX_CODE_BYTES: u64 = 16 << 20;
pub(super) const NO_SCRIPT: &str = "it is a program, and no script in Bash, Python or JavaScript";

/// An exit with 2, or an answer that stops the call.
const BLOCKS: &str =
    r#"(?i)exit\s*\(?\s*2\b|exitCode\s*=\s*2\b|["'](deny|block|ask)\\?["']|continue\W+false"#;
/// An exit with a code that is worked out, and that code.
const EXITS_WITH_A_VALUE: &str = r#"(?i)exit(\s+"?\$|\(\s*[a-z_]|Code\s*=\s*[a-z_])"#;
const IS_TWO: &str = r"([=?:]|return|else)\s*\(?2\b|\b2\s+if\b";
/// The exit code of another program becomes the hook's.
const HANDS_OVER: &str = r#"(?m)^\s*exec\s+["$\w./]+(\s|$)|exit\s+"?\$\?|exit\(\s*\w+\.(returncode|status)|exit\(subprocess"#;
const EXITS_WITH_ONE: &str = r"(?i)exit\s*\(?\s*1\b|exitCode\s*=\s*1\b";
const OBJECTS: &str =
    r"(?i)block|den(y|ied)|forbid|refus|not allowed|prohibit|danger|protect|reject|violat";
const APPENDS: &str = r#">>|appendFile|["']a\+?["']|\btee\b"#;
/// Programs that format, notify or log.
const BYSTANDERS: &str = "afplay aplay black cat clang-format curl echo gofmt jq logger notify-send osascript \
    paplay powershell.exe prettier printf rustfmt say tee terminal-notifier touch";
/// The shell's own words with which a script's last line can start.
const ENDINGS: &str = "case done esac exit fi for if true while";

/// Why a hook stays as it is. Each text is a sentence without its capital and its full stop.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Left {
    #[error("only hooks that were written for Claude Code or Codex can be adopted")]
    OtherAgent,
    #[error("it is no command")]
    NoCommand,
    #[error("it runs in the background, so it guards nothing")]
    InBackground,
    #[error("it runs at {0}, where it guards no call")]
    NoGate(String),
    #[error("a project that is not yet trusted judges no prompt, so a teammate would lose it")]
    SharedPrompt,
    #[error("it never stops a call, so it guards nothing")]
    NeverStops,
    #[error("its script is a different one in each project")]
    PerProject,
    #[error("its script {} cannot be read, so it guards nothing", .0.display())]
    Missing(PathBuf),
    #[error(
        "it exits with {0} on an ordinary call, and would deny that; have it exit with 0 there"
    )]
    FailsOrdinarily(String),
    #[error(
        "it runs `{0}`, which may outlast `event-deadline-ms`; raise that, or give the hook a shorter timeout"
    )]
    Slow(String),
    #[error("a project has at most {0} plugins")]
    Full(usize),
    #[error("{0}")]
    Unloadable(String),
}

/// A native hook that can stop a call, or is meant to.
#[derive(Clone, Debug)]
pub struct Guard {
    /// A name for its plugin.
    pub name: String,
    /// How it has let calls run that it was meant to stop.
    pub flaw: Option<&'static str>,
    /// Whether the agent runs the call when it fails.
    pub fails_open: bool,
    pub(super) kind: EventKind,
    pub(super) start: Start,
    pub(super) settings: ScriptSettings,
    pub(super) timeout: Option<Duration>,
    /// Its files' text without comments, if it is a script.
    pub(super) code: Option<String>,
    /// Whether it can stop a call as things are.
    pub(super) blocks: bool,
}

impl Guard {
    /// Reads `hook`, which is in the settings of `agent`, and the scripts that it names.
    pub fn read(agent: &dyn Agent, hook: &NativeHook, folders: &Folders) -> Result<Self, Left> {
        let kind = hook
            .kind(agent)
            .filter(|kind| kind.is_gate() || *kind == EventKind::PromptSubmit);
        let kind = kind.ok_or_else(|| Left::NoGate(hook.event.clone()))?;
        let is_set = |key| hook.handler.get(key).is_some_and(|it| it == true);
        match () {
            () if !matches!(agent.name(), "claude-code" | "codex") => return Err(Left::OtherAgent),
            () if hook.text("type") != Some("command") => return Err(Left::NoCommand),
            () if is_set("async") || is_set("asyncRewake") => return Err(Left::InBackground),
            () => {}
        }
        let start = Start::read(hook, folders)?;
        let sources = sources(&start);
        let code = sources.as_ref().map(code_of);
        let (blocks, exits_with_one) = match sources.as_ref().zip(code.as_ref()) {
            Some((sources, code)) => (blocks(sources, code), has(EXITS_WITH_ONE, code)),
            None => (
                !start.command.first().is_some_and(|it| is_bystander(it)),
                false,
            ),
        };
        let is_meant_to = |code: &str| {
            has(OBJECTS, code) || !has(APPENDS, code) && !code.split_whitespace().any(is_notifier)
        };
        if !(blocks || exits_with_one && code.as_deref().is_some_and(is_meant_to)) {
            return Err(Left::NeverStops);
        }
        if !kind.is_gate() && folders.project.is_some() {
            return Err(Left::SharedPrompt);
        }
        let seconds = hook.handler.get("timeout").and_then(|it| it.as_f64());
        let fails_open = hook.text("onFailure") != Some("block");
        Ok(Self {
            name: name(&start),
            fails_open,
            flaw: match () {
                () if !fails_open => None,
                () if start.is_unstartable => Some(
                    "it has never blocked, since its script is not executable; now it will deny",
                ),
                () if !blocks => Some(
                    "it has never blocked, since it exits with 1, which lets the call run; now that will deny",
                ),
                () if exits_with_one => {
                    Some("where it exits with 1 it has never blocked; now that will deny")
                }
                () => None,
            },
            settings: settings(hook, &start, sources.as_ref()),
            timeout: seconds
                .and_then(|it| Duration::try_from_secs_f64(it).ok())
                .filter(|it| !it.is_zero()),
            kind,
            start,
            code,
            blocks,
        })
    }
}

/// The plugin that would run `hook` of Claude Code in the sandbox, whatever it is for. The error
/// says why there can be none.
pub fn in_sandbox(hook: &NativeHook, folders: &Folders) -> Result<Plugin, String> {
    let kind = AGENTS.first().and_then(|&claude| hook.kind(claude));
    let kind = kind.ok_or_else(|| format!("hookwall has no {} event", hook.event))?;
    if hook.text("type") != Some("command") {
        return Err(Left::NoCommand.to_string());
    }
    let start = Start::read(hook, folders).map_err(|left| left.to_string())?;
    if let Some(doubt) = start.doubt {
        return Err(doubt);
    }
    let mut plugin = Plugin::new(name(&start), start.script.clone().ok_or(NO_SCRIPT)?);
    (plugin.events, plugin.settings) = (
        vec![kind],
        settings(hook, &start, sources(&start).as_ref()).to_map(),
    );
    Ok(plugin)
}

fn settings(hook: &NativeHook, start: &Start, sources: Option<&Sources>) -> ScriptSettings {
    let sh_is_bash = cfg!(target_os = "linux") && resolve("/bin/sh".as_ref()).ends_with("bash");
    let shell = sources
        .filter(|it| it.language == Some(Language::Bash))
        .and_then(|sources| {
            // A command that starts a script leaves the work to that one, which is for Bash as a rule.
            let only_starts =
                matches!(start.script, Some(Source::Inline { .. })) && sources.files.len() > 1;
            let is_sh = start.is_sh && !sh_is_bash && !only_starts;
            (is_sh != sources.asks_for_sh()).then_some(if is_sh { "sh" } else { "bash" })
        });
    ScriptSettings {
        shell: shell.unwrap_or_default().into(),
        matcher: hook
            .matcher
            .clone()
            .filter(|it| it != "*")
            .unwrap_or_default(),
        rule: hook.text("if").unwrap_or_default().into(),
        arguments: start.arguments.clone(),
        env: start.env.clone(),
    }
}

fn sources(start: &Start) -> Option<Sources> {
    Sources::read(start.script.as_ref()?, MAX_CODE_BYTES).ok()?
}

pub(super) fn has(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|it| it.is_match(text))
}

/// The text of all files, without the lines that are comments.
pub(super) fn code_of(sources: &Sources) -> String {
    let texts = Vec::from_iter(sources.texts().map(|(_, text)| text));
    Vec::from_iter(texts.iter().flat_map(|text| code_lines(text))).join("\n")
}

fn code_lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_code = |line: &&str| {
        !line.is_empty()
            && !["#", "//", "/*", "* "]
                .iter()
                .any(|it| line.starts_with(it))
    };
    text.lines().map(str::trim).filter(is_code)
}

fn blocks(sources: &Sources, code: &str) -> bool {
    // A script of shell exits as its last command does.
    let ends_in_a_program = || {
        let entry = sources.texts().find(|(path, _)| *path == sources.entry)?.1;
        let last = code_lines(&entry)
            .next_back()?
            .rsplit(['|', ';', '&'])
            .next()?;
        let word = last.split_whitespace().next()?;
        let is_program = word.starts_with(char::is_lowercase) && !word.contains('=');
        let is_own = ENDINGS.split(' ').any(|it| it == word) || code.contains(&format!("{word}()"));
        // The files that an interpreter would run are in `code` already.
        let is_followed = Language::of_program(word).is_some();
        Some(is_program && !is_own && !is_followed && !is_bystander(word) && !has(APPENDS, last))
    };
    has(BLOCKS, code)
        || has(EXITS_WITH_A_VALUE, code) && has(IS_TWO, code)
        || has(HANDS_OVER, code) && sources.files.len() == 1
        || sources.language == Some(Language::Bash) && ends_in_a_program() == Some(true)
}

fn is_bystander(program: &str) -> bool {
    BYSTANDERS
        .split_whitespace()
        .any(|it| program.rsplit('/').next() == Some(it))
}

/// Whether `program` formats or notifies. A guard does not depend on one.
pub(super) fn is_notifier(program: &str) -> bool {
    is_bystander(program)
        && !["cat", "curl", "echo", "jq", "printf", "tee", "touch"].contains(&program)
}

fn name(start: &Start) -> String {
    let stem = match &start.script {
        Some(Source::File(file)) => file.file_stem(),
        Some(_) => Some("inline".as_ref()),
        None => start
            .command
            .first()
            .and_then(|it| std::path::Path::new(it).file_stem()),
    };
    let stem = stem.unwrap_or_default().to_string_lossy().to_lowercase();
    let words = stem
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|it| !it.is_empty());
    match format!("{:.48}", Vec::from_iter(words).join("-")) {
        name if name.starts_with(char::is_alphabetic) => name,
        name => format!("hook-{name}").trim_end_matches('-').into(),
    }
}
