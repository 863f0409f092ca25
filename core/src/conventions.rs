//! The dialect of a tool that nobody described: what its usual keys show.

use std::sync::Arc;

use serde_json::Value;

use crate::effects::MAX_TARGETS;
use crate::{Command, Dialect, Effects, InputError, ToolCall, ToolKind, Write, path};

pub(crate) const COMMAND_KEYS: &[&str] = &["command", "cmd"];
const CWD_KEYS: &[&str] = &["cwd", "workdir", "working_dir"];
const TEXT_KEYS: &[&str] = &["content", "contents", "new_string", "new_text", "file_text"];
const URL_KEYS: &[&str] = &["url", "urls", "uri"];
const PATH_KEYS: &[&str] = &[
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "file_path",
    "file_paths",
    "filepath",
    "filePath",
    "local_path",
    "relative_path",
    "directory",
    "dir_path",
    "source",
    "source_path",
    "destination",
    "destination_path",
];
/// A tool of unknown purpose whose name starts with one of these changes no file.
const READING_VERBS: &[&str] = &["read", "view", "list"];

#[derive(Debug)]
pub(crate) struct Conventions;

impl Dialect for Conventions {
    fn effects(&self, call: &ToolCall) -> Result<Effects, InputError> {
        let arguments = call.arguments()?;
        let strings = |keys: &'static [&str]| keys.iter().flat_map(|key| strings(call, key));
        let mut effects = Effects::default();

        // What is left of such a list, or another key, would be judged in the place of what runs.
        let mut lists = (COMMAND_KEYS.iter()).filter_map(|key| call.input.get(key)?.as_array());
        if call.kind == ToolKind::Shell && lists.any(|words| !words.iter().all(Value::is_string)) {
            return Err(arguments.missing("command"));
        }

        let cwd = strings(CWD_KEYS).next().unwrap_or(".");
        let lines = COMMAND_KEYS.iter().filter_map(|key| command(call, key));
        // Each item is a line of its own. Other tools mean other things by this word.
        let script = strings(&["commands"]).filter(|_| call.kind == ToolKind::Shell);
        let lines = lines.chain(script.take(MAX_TARGETS + 1).map(Into::into));
        effects.commands.extend(lines.map(|line| Command {
            line,
            cwd: cwd.into(),
        }));

        strings(URL_KEYS)
            .take(MAX_TARGETS + 1)
            .for_each(|url| effects.fetch(url));

        let text: Option<Arc<str>> = strings(TEXT_KEYS).next().map(Into::into);
        let (reads, writes) = match call.kind {
            ToolKind::Read => (true, false),
            ToolKind::Search => (false, false),
            ToolKind::Write => (false, true),
            _ => (text.is_none(), text.is_some() || !only_reads(&call.name)),
        };
        let glob = || {
            arguments
                .optional_text("glob")?
                .map(path::bounded)
                .transpose()
        };
        for path in strings(PATH_KEYS)
            .map(|text| path::from_file_url(text).unwrap_or_else(|| text.into()))
            .filter(|text| could_be_path(text))
            .take(MAX_TARGETS + 1)
        {
            if call.kind == ToolKind::Search {
                effects.search(&path, glob()?);
            }
            if reads {
                effects.reads.push(path.clone());
            }
            if writes {
                let text = text.clone();
                effects.writes.push(Write { path, text });
            }
        }

        match call.kind {
            ToolKind::Shell if effects.commands.is_empty() => Err(arguments.missing("command")),
            ToolKind::Read if effects.reads.is_empty() => Err(arguments.missing("path")),
            ToolKind::Write if effects.writes.is_empty() => Err(arguments.missing("path")),
            ToolKind::Fetch if effects.urls.is_empty() => Err(arguments.missing("url")),
            ToolKind::Search if effects.searches.is_empty() => {
                arguments.optional_text("path")?;
                effects.search(".", glob()?);
                Ok(effects)
            }
            _ => Ok(effects),
        }
    }
}

/// The string at `key`, or the strings in the list there.
fn strings<'a>(call: &'a ToolCall, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let values = match call.input.get(key) {
        Some(Value::Array(values)) => values.as_slice(),
        Some(value) => std::slice::from_ref(value),
        None => &[],
    };
    values.iter().filter_map(Value::as_str)
}

/// The command line at `key`. A list is a program and its arguments.
fn command(call: &ToolCall, key: &str) -> Option<String> {
    match call.input.get(key)? {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) if call.kind == ToolKind::Shell && words.is_empty() => None,
        Value::Array(_) => {
            let quoter = shlex::Quoter::new().allow_nul(true);
            quoter.join(strings(call, key)).ok()
        }
        _ => None,
    }
}

/// Keys such as `source` and `file` also carry whole documents.
fn could_be_path(text: &str) -> bool {
    !text.is_empty()
        && (text.len() <= path::MAX_BYTES || path::normalize(text).len() <= path::MAX_BYTES)
}

fn only_reads(name: &str) -> bool {
    let tool = name.rsplit("__").next().unwrap_or(name).to_lowercase();
    READING_VERBS.iter().any(|verb| tool.starts_with(verb))
}
