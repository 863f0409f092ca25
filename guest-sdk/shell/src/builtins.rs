//! Shell builtins: commands that change the shell's state, or print their arguments.

use crate::analysis::{Action, SecretKind};
use crate::parameter::{NO_UNSET, ON, TRACE};
use crate::shell::Shell;
use crate::text::{
    DROPPED, MAX_ALTERNATIVES, SPLIT, UNKNOWN, UNSET, is_known, join, one_of, unescape,
};

/// The variable that holds `pushd`'s stack. No real variable can have this name.
const FOLDER_STACK: &str = "-pushd";
const MAX_OPTIONS: usize = 64;

impl Shell<'_> {
    /// Runs a builtin and returns its output, or `None` if `name` is not a builtin.
    pub(crate) fn builtin(&mut self, name: &str, args: &[String]) -> Option<String> {
        let is_option = |arg: &&String| arg.starts_with('-') && *arg != "-";
        let (options, operands) = args.split_at(args.iter().take_while(is_option).count());
        let has = |letter: char| options.iter().any(|option| option.contains(letter));
        match (name, operands) {
            ("echo" | "printf", _) => {
                return Some(match name {
                    "printf" => self.printf(args),
                    _ if has('e') => unescape(&join(operands, ' ')) + "\n",
                    _ => join(operands, ' ') + "\n",
                });
            }
            ("pwd", _) => return Some(self.variable("PWD")),
            ("eval", _) => return Some(self.script(&join(operands, ' '))),
            ("source" | ".", [path, ..]) => return Some(self.include(path)),
            ("command" | "type", _) if name == "type" || has('v') || has('V') => {
                return Some(join(operands, '\n'));
            }
            ("printenv", _) | ("env" | "set", []) if args.is_empty() || name == "printenv" => {
                return Some(match operands {
                    [] => self.environment(),
                    names => names.iter().map(|name| self.variable(name)).collect(),
                });
            }
            ("cd", _) => self.change_folder(operands.first().map(String::as_str)),
            ("pushd", [folder, ..]) => {
                let (stack, here) = (self.variable(FOLDER_STACK), self.variable("PWD"));
                self.variables
                    .set(FOLDER_STACK, format!("{stack}{SPLIT}{here}"));
                self.change_folder(Some(folder));
            }
            ("popd", _) => {
                if let Some((stack, folder)) = self.variable(FOLDER_STACK).rsplit_once(SPLIT) {
                    self.variables.set(FOLDER_STACK, stack);
                    self.variables.set("PWD", folder);
                }
            }
            ("read" | "mapfile" | "readarray", _) => self.read(args),
            ("unset", names) => names
                .iter()
                .for_each(|name| self.variables.set(name, UNSET.to_string())),
            ("set", _) if options.iter().any(|option| option == "--") => {
                self.variables.set("@", join(operands, SPLIT))
            }
            ("set", _) if args.iter().any(|arg| arg.starts_with(['-', '+'])) => {
                for (variable, letter, name) in [(NO_UNSET, 'u', "nounset"), (TRACE, 'x', "xtrace")]
                {
                    if let Some(is_on) = shell_option(args, letter, name) {
                        self.variables.set(variable, if is_on { ON } else { "" });
                    }
                }
            }
            // A loop over the options is followed once, for all of them.
            ("getopts", [_, name, ..]) => {
                let all = self.variable("@");
                let given = all
                    .split(SPLIT)
                    .filter_map(|arg| arg.strip_prefix('-'))
                    .flat_map(str::chars);
                let letters = Vec::from_iter(given.map(String::from).take(MAX_OPTIONS));
                self.variables.set(
                    name,
                    if letters.is_empty() {
                        letters.concat()
                    } else {
                        one_of(&letters)
                    },
                );
            }
            ("shift", _) => {
                let all = self.variable("@");
                self.variables
                    .set("@", all.split_once(SPLIT).map_or("", |(_, rest)| rest));
            }
            ("trap", [code, _, ..]) if code != "-" => {
                // It can run from now on. Its variables may be set only later, as they are at the end.
                self.subshell(|shell| {
                    shell.variables.set(NO_UNSET, ON);
                    shell.script(code)
                });
                self.traps.push(code.clone());
            }
            ("hash", [path, name]) if has('p') => {
                drop(self.script(&format!("{name}() {{ {path} \"$@\"\n}}")))
            }
            // Its redirections stay open, under descriptors that we do not tell apart.
            ("exec", []) => self.open_input = self.context.stdin.clone(),
            ("alias", _) => {
                for (name, text) in operands.iter().filter_map(|alias| alias.split_once('=')) {
                    self.script(&format!("{name}() {{ {text} \"$@\"\n}}"));
                }
            }
            _ => return None,
        }
        Some(String::new())
    }

    /// Follows the traps from `traps[start]` on, as their shell ends.
    pub(crate) fn run_traps(&mut self, start: usize) -> String {
        let traps = self.traps.split_off(start.min(self.traps.len()));
        traps
            .iter()
            .map(|code| self.subshell(|shell| shell.script(code)))
            .collect()
    }

    /// What `env` prints.
    pub(crate) fn environment(&mut self) -> String {
        format!("{UNKNOWN}{}", self.tag_secret(SecretKind::Environment, ""))
    }

    pub(crate) fn change_folder(&mut self, folder: Option<&str>) {
        let old = self.variable("PWD");
        let new = match folder {
            None => self.variable("HOME"),
            Some("-") => self.variable("OLDPWD"),
            Some(folder) => one_of(&self.resolve(folder)),
        };
        self.variables.set("OLDPWD", old);
        self.variables.set("PWD", new);
    }

    fn include(&mut self, path: &str) -> String {
        match self.is_traced(path) {
            true => self.record_file(Action::Read, path, false),
            false => self.export_file(path),
        }
        if let Some(code) = self.content(path) {
            return self.script(&code);
        }
        self.source_file(path).unwrap_or_else(|| {
            // A script takes its variables from here, so none of them can be said to be empty.
            if self.context.scripts > 0 {
                self.variables.set(NO_UNSET, ON);
            }
            UNKNOWN.into()
        })
    }

    /// `read` and `mapfile`. We do not track which line is read, so each variable gets its field of
    /// every input line as alternatives.
    fn read(&mut self, args: &[String]) {
        let input = self.content("-").unwrap_or_default();
        let names: Vec<_> = args
            .iter()
            .filter(|arg| arg.starts_with(|c: char| c.is_alphabetic() || c == '_'))
            .collect();
        let separators = self.variable("IFS").replace(' ', " \t");
        let is_separator = |c: char| separators.contains(c);
        for (position, name) in names.iter().enumerate() {
            if !self.charge(input.len()) {
                return;
            }
            let parts = input.lines().filter_map(|line| match is_known(line) {
                true => field(line, position, names.len(), is_separator),
                false => Some(line),
            });
            let parts = parts.filter(|part| !part.is_empty());
            let parts = Vec::from_iter(parts.take(MAX_ALTERNATIVES + 1));
            match parts.len() > MAX_ALTERNATIVES {
                true => self.variables.set(name, DROPPED.to_string()),
                false => self.variables.set(name, one_of(&parts)),
            }
        }
    }

    fn printf(&mut self, args: &[String]) -> String {
        match args {
            [option, variable, format, values @ ..] if option == "-v" => {
                let text = self.format(format, values);
                self.variables.set(variable, text);
                String::new()
            }
            [end, format, values @ ..] if end == "--" => self.format(format, values),
            [format, values @ ..] => self.format(format, values),
            [] => String::new(),
        }
    }

    /// Formats as `printf` does, treating every conversion but `%b` as `%s`.
    fn format(&mut self, format: &str, values: &[String]) -> String {
        let format = unescape(format).replace("%%", "\0");
        let (mut text, mut values) = (String::new(), values.iter());
        while self.charge(format.len()) {
            let mut pieces = format.split('%');
            text.extend(pieces.next());
            for piece in pieces {
                let mut rest = piece
                    .trim_start_matches(|c: char| !c.is_ascii_alphabetic())
                    .chars();
                match (rest.next(), values.next()) {
                    (Some('b'), Some(value)) => text.push_str(&unescape(value)),
                    (_, value) => text.extend(value.map(String::as_str)),
                }
                text.push_str(rest.as_str());
            }
            if values.len() == 0 || !format.contains('%') {
                break;
            }
        }
        text.replace('\0', "%")
    }
}

/// The field at `position` when `line` is split into `count` fields. The last field takes the rest
/// of the line.
fn field(
    line: &str,
    position: usize,
    count: usize,
    is_separator: impl Fn(char) -> bool,
) -> Option<&str> {
    let mut rest = line.trim_start();
    for _ in 0..position {
        rest = rest.split_once(&is_separator)?.1.trim_start();
    }
    match position + 1 == count {
        true => Some(rest),
        false => rest.split(is_separator).next(),
    }
}

/// Whether these arguments of `set` leave an option on or off, if they name it.
fn shell_option(args: &[String], letter: char, long_name: &str) -> Option<bool> {
    let (mut args, mut is_on) = (args.iter(), None);
    while let Some(option) = args.next()
        && option.starts_with(['-', '+'])
        && !matches!(option.as_str(), "-" | "--")
    {
        let is_named = option.contains('o') && args.next().is_some_and(|name| name == long_name);
        if is_named || option.contains(letter) {
            is_on = Some(option.starts_with('-'));
        }
    }
    is_on
}
