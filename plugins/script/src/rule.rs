//! A hook's `if`, which is a permission rule such as `Bash(git commit *)` or `Edit(*.lock)`.
//!
//! In doubt a rule matches, as in Claude Code. The script then runs, and decides.

use hookwall_glob::covers_path;
use hookwall_sdk::Event;
use serde_json::Value;

use crate::payload::Payload;

const WRITERS: &[&str] = &["Edit", "MultiEdit", "Write", "NotebookEdit"];
/// Words that stand before a command without being one.
const KEYWORDS: &[&str] = &[
    "if", "then", "elif", "else", "while", "until", "do", "!", "{",
];
/// Programs that start the command which follows their options.
const WRAPPERS: &[&str] = &["time", "timeout", "nice", "nohup", "stdbuf", "xargs"];
/// How many words a wrapper's options may have.
const MAX_OPTIONS: usize = 8;

pub(crate) fn may_match(rule: &str, event: &Event, payload: &Payload) -> bool {
    let rule = rule.trim();
    let parts = rule.strip_suffix(')').and_then(|it| it.split_once('('));
    let (tool, pattern) = parts.unwrap_or((rule, "*"));
    let is_same_tool = has_pattern(&payload.tool, tool)
        || payload.tool.strip_prefix(tool).is_some_and(|rest| rest.starts_with("__"))
        // Another agent's write is translated to either tool.
        || WRITERS.contains(&&*payload.tool)
            && (tool == "Edit" || tool == "Write" && payload.input.is_some());
    if !is_same_tool {
        return false;
    }
    let input = (payload.input.clone()).or_else(|| event.tool_input().ok());
    let field = |key| input.as_ref()?.get(key).and_then(Value::as_str);
    match (field("command"), field("file_path")) {
        _ if matches!(pattern, "" | "*") => true,
        (Some(line), _) if tool == "Bash" => matches_line(pattern, line),
        (_, Some(path)) => matches_path(pattern, path, event),
        _ => true,
    }
}

fn matches_line(pattern: &str, line: &str) -> bool {
    // `git:*` and `git *` both match `git` alone too.
    let bare = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
    let pattern = bare.map_or(pattern.into(), |bare| format!("{bare} *"));
    let matches = |text: &str| {
        has_pattern(text, &pattern) || bare.is_some_and(|bare| has_pattern(text, bare))
    };
    // Quotes in a heredoc or a comment need not pair up, so these lines are also split without them.
    let ignores_quotes = line.contains("<<") || line.contains('#') || line.contains("$'");
    let mut commands = split(line, true);
    commands.extend(
        ignores_quotes
            .then(|| split(line, false))
            .into_iter()
            .flatten(),
    );
    let is_matched = |command: &str| {
        let words = command_words(command);
        let is_wrapped = words.first().is_some_and(|word| WRAPPERS.contains(word));
        let starts = if is_wrapped { MAX_OPTIONS } else { 1 };
        let text_from = |start| words.get(start..).map(|words: &[&str]| words.join(" "));
        // The program may be anything if it comes from a variable.
        words.first().is_some_and(|word| word.contains('$'))
            || (0..starts)
                .filter_map(text_from)
                .any(|text| matches(&text) || matches(&text.replace(['\'', '"', '\\'], "")))
    };
    matches(line.trim()) || commands.into_iter().any(is_matched)
}

/// The commands of `line`, with those in substitutions.
fn split(line: &str, heeds_quotes: bool) -> Vec<&str> {
    let (mut commands, mut start) = (Vec::new(), 0);
    // The quote that is open, and the one that was open before each unclosed bracket.
    let (mut quote, mut outer) = (None, Vec::new());
    let (mut chars, mut previous) = (line.char_indices(), ' ');
    while let Some((at, c)) = chars.next() {
        let ends_command = match (quote, c) {
            (Some(open), _) if c == open => quote.take().is_none(),
            (Some('\''), _) => false,
            (_, '\\') => chars.next().is_none(),
            (None, '\'' | '"') if heeds_quotes => quote.replace(c).is_some(),
            (_, '(') if quote.is_none() || previous == '$' => {
                outer.push(quote.take());
                true
            }
            (None, ')') => {
                quote = outer.pop().flatten();
                true
            }
            (None, '&') => !matches!(previous, '<' | '>'),
            (None, ';' | '|' | '\n') | (_, '`') => true,
            _ => false,
        };
        if ends_command {
            commands.extend(line.get(start..at));
            start = at + c.len_utf8();
        }
        previous = c;
    }
    commands.extend(line.get(start..));
    commands
}

/// The words of a command from its program on.
fn command_words(command: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let is_prefix = |word: &&str| {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let is_skipped = is_quoted
            || KEYWORDS.contains(word)
            || word.split_once('=').is_some_and(|(name, _)| is_name(name));
        is_quoted ^= word.matches(['\'', '"']).count() % 2 == 1;
        is_skipped
    };
    let words = command.split_whitespace().filter(|word| *word != "\\");
    words.skip_while(is_prefix).collect()
}

/// Whether all of `text` has the form of `pattern`, in which `*` stands for any text.
fn has_pattern(text: &str, pattern: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return text == pattern;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text
        .strip_prefix(first)
        .and_then(|it| it.strip_suffix(last));
    let skip_past = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    inner.is_some_and(|inner| {
        let mut parts = middle.split('*');
        let found = parts.try_fold(inner, |rest, part| rest.get(skip_past(rest, part)?..));
        found.is_some()
    })
}

/// The pattern is written as in `.gitignore`. One from the project may match at any depth here,
/// since the project's folder is not the same in a worktree.
fn matches_path(pattern: &str, path: &str, event: &Event) -> bool {
    let path = format!("/{}", path.trim_start_matches('/'));
    if let Some(rest) = pattern.strip_prefix("~/") {
        let inside = path.strip_prefix(event.home_dir().trim_end_matches('/'));
        return inside.is_some_and(|inside| covers_path(&format!("/{rest}"), inside));
    }
    match pattern.strip_prefix("//") {
        Some(rest) => covers_path(&format!("/{rest}"), &path),
        None => {
            let rest = pattern.trim_start_matches("./").trim_matches('/');
            covers_path(&format!("/**/{rest}"), &path)
        }
    }
}
