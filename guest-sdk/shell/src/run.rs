//! Follows one simple command, using its program's entry in the `programs` tables.

use crate::analysis::{Action, Gap, Run, SecretKind};
use crate::cmd;
use crate::flow::{Sink, tagged};
use crate::inline::Language;
use crate::options::Call;
use crate::parameter::{NO_UNSET, ON, TRACE};
use crate::parse::without_glob_qualifiers;
use crate::powershell::is_cmdlet;
use crate::programs::{self, Output, Place, Program, Role, Then};
use crate::shell::Shell;
use crate::text::{
    DOWNLOADED, GENERATED, OPEN, SPLIT, UNKNOWN, UNSET, file_name, in_list, is_tag, is_unknown,
    join, one_of, without_markers, without_tags,
};
use crate::windows::program_name;

/// Each guard reads every argument of every command, so even an empty one is not free.
const WORK_PER_ARGUMENT: usize = 32;

impl Shell<'_> {
    pub(crate) fn command(&mut self, argv: &[String]) -> String {
        let [name, args @ ..] = argv else {
            return String::new();
        };
        match self.call(name, args) {
            // Follow the program of the same name too. The function may have been defined in a
            // branch or a subshell, and so not shadow it.
            Some(printed) if self.find_program(name).is_some() => {
                self.subshell(|shell| shell.external(argv));
                printed
            }
            Some(printed) => printed,
            None => self.external(argv),
        }
    }

    /// Follows a builtin or a program, ignoring any shell function of the same name.
    fn external(&mut self, argv: &[String]) -> String {
        let [first, args @ ..] = argv else {
            return String::new();
        };
        // Zsh expands `=rm` to the program's path.
        let first = &*without_tags(first);
        let name = file_name(first.strip_prefix('=').unwrap_or(first));
        let name = &*program_name(name.rsplit('\\').next().unwrap_or(name));
        // As in `npx prisma@6`.
        let name = name
            .split('@')
            .next()
            .filter(|it| !it.is_empty())
            .unwrap_or(name);
        let name = programs::of_package(first, name);
        self.count_command();
        self.nested(|shell| {
            if name.chars().all(is_unknown) {
                if name.contains(DOWNLOADED) {
                    return shell.gap(Gap::Downloaded);
                } else if name.contains(GENERATED) {
                    return shell.gap(Gap::Generated);
                } else if name.contains(UNSET)
                    && args.first().is_some_and(|next| !next.starts_with('-'))
                {
                    // An unset variable expands to nothing, as in `$SUDO rm`.
                    return shell.command(args);
                }
            }
            let emptied = name.replace(UNSET, "");
            let name = if emptied.is_empty() { name } else { &emptied };
            if !shell.record(name, args) {
                return UNKNOWN.into();
            }
            let mut tags = String::new();
            if shell
                .analysis
                .runs
                .last()
                .is_some_and(programs::prints_credential)
            {
                tags = shell.tag_secret(SecretKind::Command, name);
            }
            tags += &shell.framework(name, args);
            let ending_counts = shell.is_windows || shell.context.is_windows_shell;
            let language = Language::by_ending(first).filter(|_| ending_counts);
            if first.contains('/') || language.is_some() {
                if let Some(code) = shell.content(first) {
                    let language = language.unwrap_or_else(|| Language::of_script(&code));
                    return shell.code(language, &code, args);
                } else if shell.find_program(name).is_none() {
                    tags += &shell.run_file(language, first, args);
                }
            }
            let printed = (shell.builtin(name, args)).unwrap_or_else(|| shell.program(name, args));
            match tags.is_empty() {
                true => printed,
                false => tagged(printed, &tags),
            }
        })
    }

    pub(crate) fn record(&mut self, name: &str, args: &[String]) -> bool {
        let words = args.iter().chain(self.context.variables.iter());
        let is_within_budget = self.charge(words.map(|it| it.len() + WORK_PER_ARGUMENT).sum());
        if is_within_budget {
            self.check_not_dropped(name);
            // These only print or test their arguments. A dropped value keeps its marker in the
            // output, and is reported where that is used.
            if !in_list("echo printf test [", name) {
                args.iter().for_each(|arg| self.check_not_dropped(arg));
            }
            if self.variables.get(TRACE).as_deref() == Some(ON) {
                args.iter()
                    .for_each(|arg| self.flow_into(Sink::Output, arg));
            }
            let cwd = self.variables.get("PWD").filter(|it| !it.contains(OPEN));
            let environment = self.command_environment();
            self.analysis.runs.push(Run {
                environment,
                cwd: cwd.map_or(UNKNOWN.into(), |it| without_markers(&it)),
                remote: self.context.remote,
                chained: self.context.chained,
                fallback: self.context.is_fallback,
                variables: self.context.variables.to_vec(),
                script: self.context.script.clone(),
                program: without_markers(name),
                args: args.iter().map(|arg| without_markers(arg)).collect(),
            });
        }
        is_within_budget
    }

    fn find_program(&mut self, name: &str) -> Option<&'static Program> {
        let entry = self.programs.entry(name.into());
        *entry.or_insert_with(|| programs::find(name))
    }

    fn program(&mut self, name: &str, args: &[String]) -> String {
        let program = self.find_program(name);
        if !self.context.is_windows_shell && self.context.script.is_none() {
            self.has_cmdlets |= (self.is_windows || name != "rmdir")
                && cmd::has_switches(name, args)
                || program.is_none() && is_cmdlet(name);
        }
        let Some(program) = program else {
            return self.unknown_program(args);
        };
        let call = Call::new(program, args);
        if call.has(program.no_op) {
            return UNKNOWN.into();
        }
        let start = self.analysis.files.len();
        let printed = self.with(
            |_| (),
            |shell| match program.is_builtin {
                true => shell.known_program(name, program, &call),
                false => shell.child_process(|shell| shell.known_program(name, program, &call)),
            },
        );
        match program.then {
            Then::Nothing | Then::Custom(_) => self.handle_text(name, &call, start, printed),
            Then::Script(language) if language != Language::Shell => self.may_repeat(args, printed),
            // The command that it runs has handled the text.
            _ => printed,
        }
    }

    fn known_program(&mut self, name: &str, program: &Program, call: &Call) -> String {
        let mut printed = None;
        for (name, value) in &call.options {
            if let (Some(role), Some(value)) = (program.role(name), value)
                && let Some(more) = self.apply_role(role, value, false, call)
            {
                printed.get_or_insert_with(String::new).push_str(&more);
            }
        }
        if program.place == Place::Login {
            self.flow_into(Sink::Network, &self.context.stdin.clone());
        }
        if program.place != Place::Here {
            self.context.remote = true;
            let folder = match program.place {
                Place::Login => Some(self.home.clone()),
                _ => call.value("-w --workdir").map(String::from),
            };
            self.variables.set("PWD", folder.unwrap_or(UNKNOWN.into()));
        }

        let recursive = program.is_recursive(call);
        let mut files = Vec::new();
        for (position, operand) in call.operands.iter().enumerate() {
            let role = program.operand(position, call);
            printed = self.apply_role(role, operand, recursive, call).or(printed);
            files.extend(matches!(role, Role::File(_)).then_some(*operand));
        }
        if let Some(language) = program.query_language {
            self.query(language, &self.context.stdin.clone());
        }

        if name == "env" && call.rest.is_empty() && printed.is_none() && !call.has("-i") {
            return self.environment();
        }
        let tags = match call.rest {
            [own, args @ ..] if name == "env:run" && self.find_program(own).is_none() => {
                self.entry_point(own, args)
            }
            _ => self.package_script(name, call),
        };
        self.enter_workspace(name, call);
        tagged(self.hand_over(program, call, &files, printed), &tags)
    }

    /// Follows what comes after a program's own options and operands, which have `printed` this.
    fn hand_over(
        &mut self,
        program: &Program,
        call: &Call,
        files: &[&str],
        printed: Option<String>,
    ) -> String {
        match program.then {
            Then::Nothing => printed.unwrap_or_else(|| self.output(program.prints, files)),
            Then::Custom(follow) => follow(self, call),
            Then::Repeat => programs::xargs(self, call),
            Then::Subcommand(group) => self.subcommand(group, call.rest),
            Then::Script(language) => self.interpreter(language, program, call, printed),
            Then::Command(_) | Then::Line(_) if printed.is_some() && call.rest.is_empty() => {
                printed.unwrap_or_default()
            }
            // `ssh HOST` and `sudo -s` start a shell.
            Then::Line(_) if call.rest.is_empty() => self.code_from_input(Language::Shell, &[]),
            Then::Command(0) if call.rest.is_empty() && call.has("-s -i --shell --login") => {
                self.code_from_input(Language::Shell, &[])
            }
            Then::Command(_) if call.rest.is_empty() => self.output(Output::Unknown, &[]),
            // As in `uv run tool.py`.
            Then::Command(_)
                if let [script, args @ ..] = call.rest
                    && script.ends_with(".py")
                    && !script.contains('=') =>
            {
                self.interpret_file(Language::Python, script, args)
            }
            Then::Command(_) => self.command_with_variables(call.rest),
            Then::Line(_) => self.script(&join(call.rest, ' ')),
        }
    }

    /// Records the effect of an argument that has this role. For code, returns its output.
    pub(crate) fn apply_role(
        &mut self,
        role: Role,
        value: &str,
        recursive: bool,
        call: &Call,
    ) -> Option<String> {
        match role {
            Role::Text | Role::Program => {}
            Role::File(action) => self.record_file(action, value, recursive),
            Role::Upload => {
                let named = value
                    .split_once(['@', '<'])
                    .filter(|(key, _)| !key.trim_end_matches('=').contains([' ', '{', '=']));
                let path = named.and_then(|(_, rest)| rest.split(';').next());
                let paths = Vec::from_iter(path.unwrap_or_default().split(','));
                self.record_files(Action::Read, &paths);
            }
            Role::Folder => {
                let places = self.resolve(value);
                self.variables.set("PWD", one_of(&places));
            }
            Role::Variable => {
                let (name, value) = value.split_once('=')?;
                self.variables.set(name, value);
            }
            Role::EnvFile => self.export_file(value),
            Role::Code(language) if value == "-" => {
                return Some(self.code_from_input(language, &[]));
            }
            // With this option, Node prints the value of its code.
            Role::Code(Language::JavaScript)
                if call.has("-p --print -pe") && value.starts_with("process.env") =>
            {
                let code = format!("console.log({value})");
                return Some(self.code(Language::JavaScript, &code, call.rest));
            }
            Role::Code(language) => return Some(self.code(language, value, call.rest)),
            Role::SshOption => {
                let (name, line) = value.split_once(['=', ' '])?;
                name.ends_with("Command")
                    .then(|| self.code(Language::Shell, line, &[]));
            }
            Role::Query(language) => self.query(language, value),
            Role::QueryFile(language) => {
                self.record_file(Action::Load, value, false);
                match self.content(value) {
                    Some(text) => self.query(language, &text),
                    None => self.query_file(language, value),
                }
            }
        }
        None
    }

    fn subcommand(&mut self, group: &str, rest: &[String]) -> String {
        let [name, args @ ..] = rest else {
            return UNKNOWN.into();
        };
        // An alias that was defined with `git -c alias.NAME=…`.
        if let Some(alias) = self.variables.get(&format!("alias.{name}")) {
            let line = alias
                .strip_prefix('!')
                .map_or(format!("{group} {alias}"), Into::into);
            return self.code(Language::Shell, &format!("{line} \"$@\""), args);
        }
        let known = [format!("{group}:{name}"), format!("{group}:*")];
        match known.iter().find(|name| self.find_program(name).is_some()) {
            Some(name) => self.nested(|shell| shell.program(name, args)),
            None => {
                let printed = self.output(Output::Unknown, &[]);
                self.may_repeat(args, printed)
            }
        }
    }

    /// Follows the arguments of `env` or `sudo`: `NAME=VALUE… COMMAND…`.
    fn command_with_variables(&mut self, mut argv: &[String]) -> String {
        // Also skip `-`, which clears the environment, and unknown words, which in `env $(cat FILE)
        // …` are assignments.
        let is_setting = |word: &str| {
            word.split_once('=')
                .is_some_and(|(name, _)| !name.is_empty() && !name.contains('/'))
                || word == "-"
                || word
                    .chars()
                    .all(|c| matches!(c, UNKNOWN | GENERATED) || is_tag(c))
        };
        while let [first, rest @ ..] = argv
            && !rest.is_empty()
            && is_setting(first)
        {
            if let Some((name, value)) = first.split_once('=') {
                self.variables.set(name, value);
                self.context.add_variable(name);
            }
            argv = rest;
        }
        self.external(argv)
    }

    /// Follows an interpreter. `printed` is the output of the code in an option such as `-e`.
    fn interpreter(
        &mut self,
        language: Language,
        program: &Program,
        call: &Call,
        printed: Option<String>,
    ) -> String {
        let names_program = |name| program.role(name) == Some(Role::Program);
        if call.options.iter().any(|(name, _)| names_program(name)) {
            let printed = self.command(call.rest);
            return match call.rest {
                [module, args @ ..] if self.find_program(module).is_none() => {
                    tagged(printed, &self.python_module(module, args))
                }
                _ => printed,
            };
        }
        if let Some(printed) = printed {
            // With `-n` or `-p`, Perl and Ruby read these files. With `-i` they rewrite them.
            if call.has(program.loops) {
                self.record_files(Action::edit(call.has("-i")), call.rest);
            }
            return printed;
        }
        if language == Language::Shell {
            self.variables
                .set(TRACE, if call.has("-x") { ON } else { "" });
        }
        match call.rest {
            _ if language == Language::Shell && call.has("-n") && !call.has_arg("+n") => {
                UNKNOWN.into()
            }
            _ if call.has("--check") => UNKNOWN.into(),
            files if language == Language::JavaScript && call.has("--test") => {
                self.javascript_tests(files)
            }
            // These are Bun's and tsx's own subcommands.
            [verb, files @ ..] if language == Language::JavaScript && verb == "test" => {
                self.javascript_tests(files)
            }
            [verb, script, args @ ..]
                if language == Language::JavaScript && verb == "run" && script.contains('.') =>
            {
                self.interpret_file(language, script, args)
            }
            [code, names @ ..] if language == Language::Shell && call.has("-c") => {
                self.code(language, code, names.get(1..).unwrap_or_default())
            }
            args if language == Language::Shell && call.has("-s") => {
                self.code_from_input(language, args)
            }
            // To PHP, what follows `--` is never a script.
            args if language == Language::Php && call.before_rest() == Some("--") => {
                self.code_from_input(language, args)
            }
            [] => self.code_from_input(language, &[]),
            [script, args @ ..] if script == "-" => self.code_from_input(language, args),
            [script, args @ ..] => self.interpret_file(language, script, args),
        }
    }

    /// Follows the file that an interpreter is given. The line itself may have written it.
    pub(crate) fn interpret_file(
        &mut self,
        language: Language,
        script: &str,
        args: &[String],
    ) -> String {
        self.record_file(Action::Load, script, false);
        if script.contains("://") {
            return self.gap(Gap::Downloaded);
        }
        match self.content(script) {
            Some(code) => self.code(language, &code, args),
            None if self.record(file_name(script), args) => {
                let printed = self.unknown_program(args);
                let tags = self.framework(file_name(script), args);
                tagged(
                    printed,
                    &(tags + &self.run_file(Some(language), script, args)),
                )
            }
            None => UNKNOWN.into(),
        }
    }

    pub(crate) fn code_from_input(&mut self, language: Language, args: &[String]) -> String {
        let code = self.context.stdin.clone();
        self.with(
            |context| context.stdin = "".into(),
            |shell| shell.code(language, &code, args),
        )
    }

    /// Follows `code` in a process of its own.
    pub(crate) fn code(&mut self, language: Language, code: &str, args: &[String]) -> String {
        // As in `cat FILE | sh`.
        if code.trim().chars().all(is_unknown) {
            for path in self.files_in(code) {
                let tags = self.run_file(Some(language), &path, args);
                self.flow_into(Sink::Output, &tags);
            }
        }
        self.subshell(|shell| {
            shell.variables.set("@", join(args, SPLIT));
            shell.variables.set(NO_UNSET, "");
            let outer_traps = shell.traps.len();
            match language {
                Language::Shell => {
                    shell.script(&without_glob_qualifiers(code)) + &shell.run_traps(outer_traps)
                }
                Language::PowerShell | Language::Cmd => {
                    // What another shell is given says nothing about the line's own.
                    let has_cmdlets = shell.has_cmdlets;
                    let printed = match language {
                        Language::Cmd => shell.cmd(code),
                        _ => shell.powershell(code, args),
                    };
                    shell.has_cmdlets = has_cmdlets;
                    printed
                }
                _ => shell.nested(|shell| shell.inline(language, code)),
            }
        })
    }

    /// The output of a program that reads `files`, or standard input if there are none.
    pub(crate) fn output(&mut self, output: Output, files: &[&str]) -> String {
        let mut input = String::new();
        for path in if files.is_empty() { &["-"] } else { files } {
            match self.content(path) {
                Some(content) => input.push_str(&content),
                None => input.extend([UNKNOWN, '\n']),
            }
        }
        let mark = match output {
            Output::Nothing => return String::new(),
            Output::Input => return input,
            // A filter keeps only some of the names that a glob stands for. Mark it, or a final `*`
            // would mean all files.
            Output::SomeLines => return input.replace("*\n", "*\u{fffd}\n"),
            Output::Download => DOWNLOADED,
            Output::Unknown if input.contains(DOWNLOADED) => DOWNLOADED,
            Output::Unknown if input.is_empty() => UNKNOWN,
            Output::Unknown => GENERATED,
        };
        format!("{mark}\n")
    }
}
