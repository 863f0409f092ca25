//! Makes a script's text ready for bashkit, and refuses syntax that bashkit would get wrong.
//!
//! bashkit hands the right side of `=~` to Rust's `regex` as it is, and takes an error for no match.
//! So each such operand is replaced by a call of a builtin that translates it. bashkit expands
//! nothing in an operand that has a quote, so the call is written in hexadecimal, for `eval`.

use bashkit::parser::{Command, Parser, Word, WordPart};

use crate::refusal::Attempt;
use crate::tree::{Node, Walk, literal};

/// The builtin that translates a regular expression. See [`crate::regex::of_operand`].
pub(crate) const TRANSLATE: &str = "__hookwall_regex";

/// Operators of `[[` that bashkit answers without looking.
const WRONG_OPERATORS: &str = "-b -c -g -h -k -o -p -u -w -x -G -L -N -O -R -S -nt -ot -ef";
/// bashkit makes their values up.
const WRONG_VARIABLES: &[&str] = &[
    "UID", "EUID", "GROUPS", "PPID", "HOSTNAME", "HOSTTYPE", "MACHTYPE",
];

pub(crate) fn parse(text: &str) -> Result<Vec<Command>, Attempt> {
    let script = Parser::new(text).parse();
    Ok(script
        .map_err(|why| format!("run code that does not parse ({why})"))?
        .commands)
}

pub(crate) fn prepare(text: &str) -> Result<String, Attempt> {
    // bashkit gives nothing for this short form of `cat`.
    let forms = ["$(</dev/stdin)", "$(< /dev/stdin)", "$(<&0)"].into_iter();
    let text = forms.fold(text.to_owned(), |text, form| text.replace(form, "$(cat)"));
    let (text, replaced) = replace_operands(&text);
    let commands = parse(&text)?;
    let (mut pending, mut operands, mut problem) = (Vec::from_iter(&commands), 0, None);
    while let Some(command) = pending.pop() {
        let visit = &mut |node| match node {
            Node::Function(function) => pending.push(&function.body),
            Node::Unsupported(what) => problem = Some(what.to_owned()),
            Node::Part(WordPart::Variable(name) | WordPart::ParameterExpansion { name, .. })
                if WRONG_VARIABLES.contains(&name.as_str()) =>
            {
                problem = Some(format!("`${name}`"));
            }
            Node::Simple(simple)
                if literal(&simple.name).is_some_and(str::is_empty)
                    && (simple.redirects.iter())
                        .filter_map(|it| literal(&it.target))
                        .any(is_stdin) =>
            {
                problem = Some("stdin in this way".into());
            }
            // With it, bashkit loses the exit code of the substitution.
            Node::Part(WordPart::CommandSubstitution(commands)) if has_trap(commands) => {
                problem = Some("`trap` in a substitution".into());
            }
            Node::Conditional(words) => match check_conditional(words) {
                Ok(count) => operands += count,
                Err(what) => problem = Some(what),
            },
            _ => {}
        };
        Walk {
            visit,
            decide: |_| None,
        }
        .command(command);
    }
    // Operands were found by their look, so the parser must agree.
    let problem = problem.or_else(|| (operands != replaced).then(|| "`=~` in this way".into()));
    problem.map_or(Ok(text), |what| Err(format!("use {what}")))
}

fn has_trap(commands: &[Command]) -> bool {
    let mut found = false;
    let visit =
        &mut |node| found |= matches!(node, Node::Simple(it) if literal(&it.name) == Some("trap"));
    Walk {
        visit,
        decide: |_| None,
    }
    .commands(commands);
    found
}

fn is_stdin(path: &str) -> bool {
    matches!(path, "/dev/stdin" | "/dev/fd/0" | "0")
}

/// Counts the operands of `=~`, each of which must have been replaced.
fn check_conditional(words: &[Word]) -> Result<usize, String> {
    let mut count = 0;
    let operator = |at: usize| words.get(at).filter(|it| !it.quoted).and_then(literal);
    for (at, next) in words.iter().skip(1).enumerate() {
        let before = at.checked_sub(1).and_then(operator);
        match operator(at) {
            _ if matches!(before, Some("=" | "==" | "!=")) => {}
            Some("=~") if next.raw.as_ref().is_some_and(|it| it.contains(TRANSLATE)) => count += 1,
            Some(word) if word == "=~" || WRONG_OPERATORS.split(' ').any(|it| it == word) => {
                return Err(format!("`{word}` in `[[`"));
            }
            _ => {}
        }
    }
    Ok(count)
}

fn replace_operands(mut rest: &str) -> (String, usize) {
    let (mut done, mut count, mut is_open) = (String::new(), 0, false);
    // Where the current line starts in `done`.
    let mut line = 0;
    while let Some((word, after)) = rest
        .split_at_checked(word_length(rest))
        .filter(|_| !rest.is_empty())
    {
        done += word;
        rest = after;
        match word.trim() {
            _ if done
                .get(line..)
                .is_some_and(|it| it.trim_start().starts_with('#')) => {}
            "#" => is_open = false,
            "=~" if is_open => {
                let (call, after) = translation(rest);
                (done, rest, count) = (done + &call, after, count + 1);
            }
            word if word.starts_with("]]") => is_open = false,
            word if word.ends_with("[[") => is_open = true,
            _ => {}
        }
        if word.ends_with('\n') {
            line = done.len();
        }
    }
    (done, count)
}

/// The length of the text up to and including the next white space.
fn word_length(text: &str) -> usize {
    text.find([' ', '\t', '\n']).map_or(text.len(), |at| at + 1)
}

/// The call that translates the operand at the start of `text`, and the text after that operand.
/// Each part becomes two arguments: whether it is quoted, and its text.
fn translation(text: &str) -> (String, &str) {
    let mut rest = text.trim_start_matches([' ', '\t']);
    while let Some(next_line) = rest.strip_prefix("\\\n") {
        rest = next_line.trim_start_matches([' ', '\t']);
    }
    let (mut call, mut plain, mut depth) = (TRANSLATE.to_owned(), String::new(), 0_usize);
    while let Some(first) = rest.chars().next() {
        let length = part_length(rest);
        let Some((part, after)) = rest.split_at_checked(length) else {
            break;
        };
        let argument = match first {
            ' ' | '\t' | '\n' | ')' | ';' | '&' if depth == 0 => break,
            '\\' if part == "\\\n" => Some(String::new()),
            '\\' => Some(format!(" q {}", quoted(part.get(1..).unwrap_or_default()))),
            '\'' | '"' => Some(format!(" q {part}")),
            '$' if part.starts_with("$'") => Some(format!(" q {part}")),
            '$' if length > 1 => Some(format!(" u \"{part}\"")),
            _ => None,
        };
        match argument {
            Some(argument) => call.extend([take_plain(&mut plain), argument]),
            None => plain += part,
        }
        depth = (depth + usize::from(part == "(")).saturating_sub(usize::from(part == ")"));
        rest = after;
    }
    let call = hex::encode(call + &take_plain(&mut plain));
    (format!("$(eval {TRANSLATE} {call})"), rest)
}

/// The call that these arguments of `eval` stand for, if they are those of a replaced operand.
pub(crate) fn decoded_call(arguments: &[String]) -> Option<String> {
    match arguments {
        [mark, call] if mark == TRANSLATE => String::from_utf8(hex::decode(call).ok()?).ok(),
        _ => None,
    }
}

fn take_plain(plain: &mut String) -> String {
    match std::mem::take(plain).as_str() {
        "" => String::new(),
        text => format!(" u {}", quoted(text)),
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The length of the escape, string, expansion or single character at the start of `text`.
fn part_length(text: &str) -> usize {
    let until = |start: usize, open: char, close: char, escapes: bool| {
        let (mut chars, mut depth) = (text.char_indices().skip(start), 0);
        while let Some((at, c)) = chars.next() {
            match c {
                '\\' if escapes => _ = chars.next(),
                _ if c == close && depth == 0 => return at + 1,
                _ if c == close => depth -= 1,
                _ if c == open => depth += 1,
                _ => {}
            }
        }
        text.len()
    };
    let mut chars = text.chars();
    match (chars.next(), chars.next()) {
        (Some('\\'), Some(next)) => 1 + next.len_utf8(),
        (Some('\''), _) => until(1, '\'', '\'', false),
        (Some('"'), _) => until(1, '"', '"', true),
        (Some('$'), Some('\'')) => until(2, '\'', '\'', true),
        (Some('$'), Some('{')) => until(2, '{', '}', true),
        (Some('$'), Some('(')) => until(2, '(', ')', true),
        (Some('$'), Some('0'..='9' | '*' | '@' | '#' | '?' | '$' | '!' | '-')) => 2,
        (Some('$'), _) => {
            let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            1 + text.bytes().skip(1).take_while(is_name).count()
        }
        (first, _) => first.map_or(0, char::len_utf8),
    }
}
