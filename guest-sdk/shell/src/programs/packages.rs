//! The scripts of `package.json`, `composer.json` and `deno.json`.

use serde_json::Value;

use crate::inline::Language;
use crate::options::Call;
use crate::shell::Shell;
use crate::text::{file_name, in_list, sanitize};

/// How far above the working folder to look for a package.
const FOLDERS: [&str; 4] = [".", "..", "../..", "../../.."];
const OWN_COMMANDS: &str = "add audit ci create dlx exec i info init install link list ls outdated pack publish remove \
                            require up update upgrade view why x";
/// Reading more manifests would use up the line's lookups, which its scripts need.
const MAX_WORKSPACES: usize = 16;
/// The programs that can run a command in one of a monorepo's workspaces.
const WORKSPACE_RUNNERS: &str = "pnpm yarn npm:exec npm:x";

/// The program that `npx PACKAGE` runs. Usually that is `name`, the last part of the package's name.
pub(crate) fn of_package<'a>(package: &'a str, name: &'a str) -> &'a str {
    let scope = package.strip_prefix('@').and_then(|it| it.split_once('/'));
    match (scope.map(|(scope, _)| scope), name) {
        (Some("angular"), "cli") => "ng",
        (Some("nestjs"), "cli") => "nest",
        (Some(scope), "cli") => scope,
        (Some("anthropic-ai"), "claude-code") => "claude",
        (Some("google"), "gemini-cli") => "gemini",
        (None, "firebase-tools") => "firebase",
        (None, "netlify-cli") => "netlify",
        (None, "opencode-ai") => "opencode",
        _ => name,
    }
}

/// The workspace that `call` names, and the words that follow.
fn workspace<'a>(program: &str, call: &Call<'a>) -> (Option<&'a str>, &'a [String]) {
    match call.rest {
        [word, name, rest @ ..] if program == "yarn" && word == "workspace" => (Some(name), rest),
        rest => (call.value("-w --workspace --filter -F"), rest),
    }
}

impl Shell<'_> {
    /// The folder of a workspace. A line gives its path or its package's name.
    fn find_workspace(&mut self, name: &str) -> Option<String> {
        let under = |folder| format!("{folder}/{}", file_name(name));
        let usual = [name.into(), under("packages"), under("apps"), under(".")];
        let is_package = |it: &&String| self.is_file(&format!("{it}/package.json"));
        if let Some(folder) = usual.iter().find(is_package) {
            return Some(folder.clone());
        }
        let mut folders = Vec::new();
        for parent in ["packages", "apps"] {
            let names = self.names_in(parent).into_iter().flatten();
            folders.extend(names.map(|it| format!("{parent}/{it}")));
        }
        let named = folders.into_iter().take(MAX_WORKSPACES).find(|folder| {
            let manifest = self.read_script(&format!("{folder}/package.json"));
            let text = manifest.filter(|(_, text)| text.contains(name) && self.charge(text.len()));
            let package = text.and_then(|(_, text)| serde_json::from_str::<Value>(&text).ok());
            package.is_some_and(|it| it.get("name").is_some_and(|it| it == name))
        });
        named.or_else(|| usual.into_iter().find(|it| self.is_folder(it)))
    }

    /// Goes to the folder in which a package manager runs a command, if that is a workspace's.
    pub(crate) fn enter_workspace(&mut self, program: &str, call: &Call) {
        if !in_list(WORKSPACE_RUNNERS, program) {
            return;
        }
        let folder = match workspace(program, call).0 {
            Some(name) => self.find_workspace(name),
            None if call.has("-r --recursive") => {
                self.names_in("packages").map(|_| "packages/*".into())
            }
            None => None,
        };
        if let Some(path) = folder.and_then(|it| self.resolve(&it).pop()) {
            self.variables.set("PWD", path);
        }
    }

    /// Follows the package's script that `program` would run, if it is a package manager. Returns the
    /// tags of what that prints.
    pub(crate) fn package_script(&mut self, program: &str, call: &Call) -> String {
        let (file, key) = match program {
            "npm" | "pnpm" | "yarn" | "bun" => ("package.json", "scripts"),
            "composer" => ("composer.json", "scripts"),
            "deno" => ("deno.json", "tasks"),
            _ => return String::new(),
        };
        let install = ["install".into()];
        let (named, rest) = workspace(program, call);
        let words = match rest {
            [run, rest @ ..] if in_list("run run-script task", run) => rest,
            [] if program == "yarn" => &install,
            [name, options @ ..]
                if key == "scripts"
                    && in_list("install i ci", name)
                    && options
                        .iter()
                        .all(|it| it.starts_with('-') && it != "--ignore-scripts") =>
            {
                &install
            }
            [name, ..] if program == "npm" && !in_list("test t start stop restart", name) => &[],
            [name, ..] if in_list(OWN_COMMANDS, name) || program == "bun" && name == "test" => &[],
            words => words,
        };
        let options = words
            .iter()
            .take_while(|word| word.starts_with('-'))
            .count();
        let Some((name, args)) = words.get(options..).and_then(<[_]>::split_first) else {
            return String::new();
        };
        let name = if name == "t" { "test" } else { name };
        // Npm keeps the options before `--` for itself.
        let own = args
            .iter()
            .position(|arg| arg == "--")
            .map_or(0, |at| at + 1);
        let (own, args) = args.split_at(own);
        let workspace = (own
            .iter()
            .chain(args)
            .skip_while(|it| !in_list("-w --workspace", it))
            .nth(1))
        .map(String::as_str)
        .or(named);
        let folders = match workspace {
            Some(name) => Vec::from_iter(self.find_workspace(name)),
            None => FOLDERS.map(String::from).into(),
        };
        let Some((path, text)) = folders
            .iter()
            .find_map(|it| self.read_script(&format!("{it}/{file}")))
        else {
            return String::new();
        };

        let package: Value = serde_json::from_str(&text).unwrap_or_default();
        let lines = |name: &str| match package.get(key).and_then(|scripts| scripts.get(name)) {
            Some(Value::Array(lines)) => Vec::from_iter(lines.iter().filter_map(Value::as_str)),
            line => Vec::from_iter(line.and_then(Value::as_str)),
        };
        if lines(name).is_empty() && name != "install" {
            return String::new();
        }
        self.in_script(&path, |shell| {
            shell.variables.set(
                "PWD",
                path.strip_suffix(file)
                    .unwrap_or_default()
                    .trim_end_matches('/'),
            );
            let mut printed = String::new();
            for (prefix, args) in [("pre", &[][..]), ("", args), ("post", &[])] {
                for line in lines(&format!("{prefix}{name}")) {
                    // To Composer, `@php` is PHP, and any other `@NAME` is another script.
                    let line = match line.strip_prefix('@') {
                        Some(rest) if rest.starts_with("php ") => rest.into(),
                        Some(rest) => format!("composer run {rest}"),
                        None => line.into(),
                    };
                    let end = if args.is_empty() { "" } else { " \"$@\"" };
                    printed += &shell.code(Language::Shell, &(sanitize(&line) + end), args);
                }
            }
            printed
        })
    }
}
