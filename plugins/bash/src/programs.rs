//! The programs and builtins that a script may use, and the options of each.

use crate::refusal::Attempt;
use crate::{jq, python, regex, sed, syntax};

/// Stands for a part of an argument that a scan cannot know.
pub(crate) const UNKNOWN: char = '\0';

/// The shell's own commands, whose arguments are not options in the usual way.
const BUILTINS: &str = ": . [ break builtin cd command continue declare echo eval exec exit \
    export false getopts hash let local mapfile popd printf pushd pwd read readarray readonly return \
    set shift shopt source test trap true type typeset unset";
/// Programs whose arguments are not either.
const INTERPRETERS: &[&str] = &["bash", "sh", "git", "python", "python3", syntax::TRANSLATE];
const SHELL_OPTIONS: &[&str] = &["dotglob", "extglob", "globstar", "nocasematch", "nullglob"];
/// Operators of `test` that need more than a file's kind and size.
const PERMISSION_TESTS: &str = "-b -c -g -h -k -p -u -w -x -G -L -N -O -S";

/// What the operands of a program are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operands {
    Texts,
    Files,
    /// A pattern or a program, and then files.
    ProgramAndFiles,
    /// Paths whose links are followed.
    Paths,
    /// A command to start, after this many texts.
    Command(usize),
}

/// Each program, with its options. A `=` marks one that takes a value, and a `+` one that takes two.
/// `-#` stands for a number.
#[rustfmt::skip]
const PROGRAMS: &[(&str, Operands, &str)] = &[
    ("awk", Operands::ProgramAndFiles, "-F= -v="),
    ("base64", Operands::Files, "-d --decode -w="),
    ("basename", Operands::Texts, "-a -s="),
    ("cat", Operands::Files, ""),
    ("cut", Operands::Files, "-d= -f= -c= -s"),
    ("date", Operands::Texts, "-u --utc -I -Iseconds --iso-8601=seconds"),
    ("dirname", Operands::Texts, ""),
    ("egrep", Operands::ProgramAndFiles, GREP),
    ("env", Operands::Command(0), ""),
    ("fgrep", Operands::ProgramAndFiles, GREP),
    ("grep", Operands::ProgramAndFiles, GREP),
    ("head", Operands::Files, "-# -n= -c="),
    ("jq", Operands::ProgramAndFiles, "-r -c -e -n -s -R -j -M -S --raw-output --compact-output \
        --exit-status --null-input --slurp --raw-input --arg+ --argjson+"),
    ("mkdir", Operands::Texts, "-p"),
    ("paste", Operands::Files, "-s -d="),
    ("readlink", Operands::Paths, "-f -e -m"),
    ("realpath", Operands::Paths, "-e -m -q"),
    ("rev", Operands::Files, ""),
    ("sed", Operands::ProgramAndFiles, "-n -E -r -e="),
    ("seq", Operands::Texts, ""),
    ("sort", Operands::Files, "-u -r -n"),
    ("tail", Operands::Files, "-# -n= -c="),
    ("tee", Operands::Texts, "-a"),
    ("timeout", Operands::Command(1), ""),
    ("tr", Operands::Texts, "-d -s -c"),
    ("uname", Operands::Texts, "-s"),
    ("uniq", Operands::Files, "-c -d -u"),
    ("wc", Operands::Files, "-l -c -w -m"),
    ("which", Operands::Texts, ""),
    ("xargs", Operands::Command(0), "-r -n="),
];
const GREP: &str = "-E -F -G -P -i -v -w -x -c -o -q -s -n -h -a -e= -m= -A= -B= -C= --quiet \
    --silent --extended-regexp --fixed-strings --ignore-case --invert-match --color=never";

/// What a command does with files.
#[derive(Default)]
pub(crate) struct Uses {
    pub(crate) read: Vec<String>,
    pub(crate) stat: Vec<String>,
    /// Files that it runs.
    pub(crate) code: Vec<String>,
    /// Files of which it asks what the host does not tell.
    pub(crate) permissions: Vec<String>,
    /// Files that it appends to.
    pub(crate) logs: Vec<String>,
    /// Where the command that it starts begins among its arguments.
    pub(crate) command: Option<usize>,
}

pub(crate) fn is_shells_own(name: &str) -> bool {
    BUILTINS.split(' ').any(|it| it == name)
}

fn is_builtin(name: &str) -> bool {
    is_shells_own(name) || INTERPRETERS.contains(&name)
}

pub(crate) fn is_known(name: &str) -> bool {
    is_builtin(name) || PROGRAMS.iter().any(|(it, ..)| *it == name)
}

/// The name of the program at `path`, if that is where a system or a package manager installs them.
pub(crate) fn installed_name(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/')?;
    let is_of_system = ["/usr/", "/opt/", "/bin", "/sbin"]
        .iter()
        .any(|it| folder.starts_with(it));
    (folder.ends_with("bin") && (is_of_system || is_known(name))).then_some(name)
}

/// Whether `status` says that the command did not work, and is no answer of it.
pub(crate) fn is_error(name: &str, status: i32) -> bool {
    match name {
        "jq" => !matches!(status, 0 | 1 | 4),
        "awk" | "grep" | "egrep" | "fgrep" | "declare" | "local" | "mapfile" | "printf"
        | "read" | "readarray" | "set" | "shopt" | "trap" | "type" => status > 1,
        "command" | "env" | "exec" | "timeout" | "xargs" => matches!(status, 125..=127),
        "readlink" | "realpath" | "which" => false,
        _ => status != 0 && !is_builtin(name),
    }
}

/// Checks a command, and translates its arguments where bashkit needs that.
pub(crate) fn check(name: &str, arguments: &mut [String]) -> Result<Uses, Attempt> {
    let Some(&(_, kind, known)) = PROGRAMS.iter().find(|(it, ..)| *it == name) else {
        return check_builtin(name, arguments);
    };
    let stops_early = matches!(kind, Operands::Command(_)) || name == "seq";
    let (options, mut operands) = parse(name, known, arguments, stops_early)?;
    let has = |wanted: &[&str]| options.iter().any(|(option, _)| wanted.contains(option));
    let mut programs = Vec::from_iter(
        options
            .iter()
            .filter(|it| it.0 == "-e")
            .filter_map(|it| it.1),
    );
    if kind == Operands::ProgramAndFiles && programs.is_empty() && !operands.is_empty() {
        programs.push((operands.remove(0), 0));
    }
    for (at, start) in programs {
        let Some(argument) = arguments.get_mut(at) else {
            continue;
        };
        let (option, text) = argument.split_at(start);
        // A scan cannot check a program that is made when the script runs.
        let text = text.replace(UNKNOWN, "1");
        match name {
            "jq" => *argument = jq::prepare(&text)?,
            "sed" => sed::check(&text, has(&["-E", "-r"]))?,
            "awk" => check_awk(&text)?,
            _ if has(&["-P"]) => *argument = format!("{option}{}", regex::perl(&text)?),
            _ => {}
        }
    }

    let texts = Vec::from_iter(operands.iter().filter_map(|&at| arguments.get(at).cloned()));
    let mut uses = Uses::default();
    match kind {
        Operands::Files | Operands::ProgramAndFiles => uses.read = texts,
        Operands::Paths if name == "readlink" && options.is_empty() => {
            return Err("read a link".into());
        }
        Operands::Paths => uses.stat = texts,
        Operands::Command(skipped) => {
            let is_command = |(_, text): &(usize, String)| name != "env" || !text.contains('=');
            let mut operands = operands.into_iter().zip(texts).skip(skipped);
            uses.command = operands.find(is_command).map(|(at, _)| at);
        }
        Operands::Texts => match name {
            "tee" if has(&["-a"]) => uses.logs = texts,
            "tee" if texts.iter().any(|it| !it.starts_with("/dev/")) => {
                return Err("write to a file".into());
            }
            "mkdir" if !has(&["-p"]) => return Err("make a folder".into()),
            "date" if !has(&["-u", "--utc"]) => texts.iter().try_for_each(|it| check_date(it))?,
            "which" => texts.iter().try_for_each(|it| check_name(it))?,
            _ => {}
        },
    }
    uses.read.retain(|path| path != "-");
    check_started(uses, arguments)
}

/// An option, and the position of its value: the argument's index, and an offset into that.
type Parsed = (&'static str, Option<(usize, usize)>);

/// Sorts `arguments` into options and the positions of operands, as `getopt` does.
fn parse(
    name: &str,
    known: &'static str,
    arguments: &[String],
    stops_early: bool,
) -> Result<(Vec<Parsed>, Vec<usize>), Attempt> {
    let find = |option: &str| {
        let mut all = known
            .split_whitespace()
            .map(|it| (it.trim_end_matches(['=', '+']), it));
        let found = all.find(|(bare, _)| *bare == option);
        found.ok_or_else(|| format!("use `{name} {option}`"))
    };
    let (mut options, mut operands) = (Vec::new(), Vec::new());
    let mut rest = arguments.iter().enumerate();
    while let Some((at, argument)) = rest.next() {
        let is_operand = !argument.starts_with('-') || argument == "-";
        if is_operand || argument == "--" {
            operands.extend(is_operand.then_some(at));
            if stops_early || !is_operand {
                operands.extend(rest.by_ref().map(|(at, _)| at));
            }
        } else if argument
            .bytes()
            .skip(1)
            .all(|it| it.is_ascii_digit() || it == UNKNOWN as u8)
        {
            find("-#")?;
        } else if argument.starts_with("--") || argument.starts_with("-I") {
            let (option, spelling) = find(argument)?;
            options.push((option, None));
            if spelling.ends_with('+') {
                rest.nth(1);
            }
        } else {
            for (offset, letter) in argument.char_indices().skip(1) {
                let ((option, spelling), end) = (find(&format!("-{letter}"))?, offset + 1);
                let value = match spelling.ends_with('=') {
                    false => None,
                    true if end < argument.len() => Some((at, end)),
                    true => rest.next().map(|(at, _)| (at, 0)),
                };
                options.push((option, value));
                if value.is_some() {
                    break;
                }
            }
        }
    }
    Ok((options, operands))
}

fn check_builtin(name: &str, arguments: &mut [String]) -> Result<Uses, Attempt> {
    let mut uses = Uses::default();
    let first_operand = arguments.iter().position(|it| !it.starts_with('-'));
    let has = |option: &str| {
        arguments
            .iter()
            .take(first_operand.unwrap_or(usize::MAX))
            .any(|it| it == option)
    };
    let operands = || arguments.iter().skip(first_operand.unwrap_or(usize::MAX));
    let mut code = None;
    match name {
        "." | "source" => uses.code.extend(operands().next().cloned()),
        "cd" | "pushd" => uses.stat.extend(operands().next().cloned()),
        "command" if !has("-v") && !has("-V") => uses.command = first_operand,
        "command" | "hash" | "type" => operands().try_for_each(|it| check_name(it))?,
        "builtin" | "exec" => uses.command = first_operand,
        "shopt" => {
            if let Some(option) = operands().find(|it| !SHELL_OPTIONS.contains(&it.as_str())) {
                return Err(format!("use the shell option `{option}`"));
            }
        }
        "test" | "[" => return check_test(arguments),
        "python" | "python3" => python::check(arguments)?,
        "bash" | "sh" => match (arguments.first().map(String::as_str), first_operand) {
            (Some("-c"), Some(1)) => code = Some(1),
            (Some(path), Some(0)) => uses.code.push(path.into()),
            _ => return Err(format!("start `{name}` in this way")),
        },
        "trap" if operands().any(|it| it == "DEBUG" || it == "RETURN") => {
            return Err("set this `trap`".into());
        }
        // bashkit goes on after an `exit` in this trap, so it is refused once it runs.
        "trap"
            if operands().skip(1).any(|it| it == "ERR")
                && arguments.first().is_some_and(|it| it != "-") =>
        {
            (arguments.iter_mut().take(1)).for_each(|code| *code = "'its trap for ERR'".into());
        }
        "trap" => code = first_operand.filter(|_| operands().count() > 1),
        "eval" => {
            let text = syntax::decoded_call(arguments).unwrap_or_else(|| arguments.join(" "));
            arguments.fill(String::new());
            arguments
                .iter_mut()
                .take(1)
                .for_each(|first| first.clone_from(&text));
            code = Some(0);
        }
        _ if is_builtin(name) => {}
        _ => return Err(format!("start `{name}`")),
    }
    if let Some(text) = code.and_then(|at| arguments.get_mut(at)) {
        *text = syntax::prepare(text)?;
    }
    check_started(uses, arguments)
}

/// The command that another one starts is checked when it runs, unless it is not found by its name.
fn check_started(mut uses: Uses, arguments: &[String]) -> Result<Uses, Attempt> {
    match uses.command.and_then(|at| arguments.get(at)) {
        Some(path) if path.contains('/') => uses.code.push(path.clone()),
        Some(name) if !is_known(name) => return Err(format!("start `{name}`")),
        _ => {}
    }
    Ok(uses)
}

/// A name that a script asks about may be that of a function, so the disk has the last word.
fn check_name(name: &str) -> Result<(), Attempt> {
    match name.contains('/') {
        true => Err(format!("look for the program {name}")),
        false => Ok(()),
    }
}

pub(crate) fn check_test(arguments: &[String]) -> Result<Uses, Attempt> {
    let mut uses = Uses::default();
    let word = |at: usize| arguments.get(at).map_or("", String::as_str);
    for (at, operand) in arguments.iter().skip(1).enumerate() {
        let is_first = at == 0 || matches!(word(at - 1), "!" | "(" | "-a" | "-o" | "&&" | "||");
        match word(at) {
            operator @ ("-nt" | "-ot" | "-ef") if !is_first => {
                return Err(format!("use `test {operator}`"));
            }
            _ if !is_first || matches!(operand.as_str(), "=" | "==" | "!=" | "=~") => {}
            "-e" | "-f" | "-d" | "-r" | "-s" => uses.stat.push(operand.clone()),
            operator if PERMISSION_TESTS.split(' ').any(|it| it == operator) => {
                uses.permissions.push(operand.clone());
            }
            _ => {}
        }
    }
    Ok(uses)
}

fn check_awk(program: &str) -> Result<(), Attempt> {
    let code = String::from_iter(program.split_whitespace());
    let mut words = ["system(", "getline", "|\"", ">\"", "strftime(", "rand("].into_iter();
    match words.find(|word| code.replace(">\"/dev/stderr\"", "").contains(word)) {
        Some(word) => Err(format!("use `{word}` in awk")),
        None => Ok(()),
    }
}

/// The clock is in UTC. That does no harm in a log's time stamp, but does in a rule about the hour.
fn check_date(format: &str) -> Result<(), Attempt> {
    let is_stamp = ["%s", "%S", "%T", "%Y", "%F"]
        .iter()
        .any(|it| format.contains(it));
    match format.starts_with('+') && is_stamp {
        true => Ok(()),
        false => Err(format!("ask for the local time with `date {format}`")),
    }
}
