use std::fmt::{Debug, Display};
use std::hint::black_box;
use std::time::Duration;

use hookwall_sdk::{Event, FileError, HttpError, Request, Result, Verdict, plugin};
use hookwall_shell::{Analysis, UNKNOWN};

#[derive(serde::Deserialize)]
struct Settings {
    word: Option<String>,
}

#[derive(serde::Deserialize, serde::Serialize)]
struct Input {
    command: String,
}

#[derive(serde::Deserialize)]
struct Body {
    n: u32,
}

#[plugin(events = ["pre-tool-use", "post-tool-use", "prompt-submit"])]
fn probe(event: &Event, settings: Settings) -> Result<Verdict> {
    if let Some(prompt) = event.prompt() {
        event.log("logged");
        event.warn("warned");
        event.inform(&prompt);
        return Ok(Verdict::Pass);
    }
    if settings.word.as_deref() == Some("edit") {
        let (path, files) = (&event.writes()[0], event.files());
        let words = [
            or_dash(event.write_kind(path).map(name)),
            or_dash(event.old_text(path)),
            files.text_before(path).unwrap_or_else(name),
            files.text_after(path).unwrap_or_else(name),
        ];
        return Ok(Verdict::ask(words.join(" ")));
    }
    let Some(command) = event.commands().pop() else {
        let mut words = vec![format!("{:?}", event.tool_kind().ok_or("no tool")?).to_lowercase()];
        words.extend(event.reads());
        words.extend(
            event
                .searches()
                .into_iter()
                .flat_map(|s| [s.root].into_iter().chain(s.glob)),
        );
        words.extend(
            event
                .writes()
                .into_iter()
                .flat_map(|p| [p.clone()].into_iter().chain(event.new_text(&p))),
        );
        words.extend(event.urls());
        return Ok(Verdict::ask(words.join(" ")));
    };
    let (verb, text) = command.line.split_once(' ').unwrap_or((&command.line, ""));
    match verb {
        "deny" => return Ok(Verdict::deny(text)),
        "approve" => return Ok(Verdict::approve(text)),
        "command" => event.set_command(text),
        "input" => event.set_input(&Input {
            command: text.into(),
        })?,
        "output" => event.set_output(&event.tool_output().ok_or("no output")?.to_uppercase()),
        "throw" => return Err("it broke".into()),
        "panic" => panic!("it broke"),
        "sleep" => std::thread::sleep(Duration::from_secs(365 * 86_400)),
        // Filling memory spends fuel quickly, so it runs out before the deadline even under load.
        "loop" => loop {
            black_box(&mut [0u8; 4096]);
        },
        "hoard" => loop {
            black_box(Vec::<u8>::with_capacity(16 << 20)).leak();
        },
        "pass" => {}
        "setting" => return Ok(Verdict::ask(settings.word.unwrap_or_default())),
        "matches" => {
            let (runs, patterns) = (hookwall_shell::analyze(event).runs, settings.word.unwrap());
            let pairs = runs[1..].iter().zip(patterns.split('\n'));
            let words = pairs.map(|(run, pattern)| run.matches(pattern).to_string());
            return Ok(Verdict::ask(Vec::from_iter(words).join(" ")));
        }
        _ => return Ok(Verdict::ask(tell(event, verb, text, &command.cwd)?)),
    }
    Ok(Verdict::Pass)
}

fn tell(event: &Event, verb: &str, text: &str, folder: &str) -> Result<String> {
    let (state, files) = (event.state(), event.files());
    let value = |key| {
        state
            .get(key)
            .map_or("-".into(), |bytes| String::from_utf8(bytes).unwrap())
    };
    Ok(match verb {
        "granted" => event.is_granted(text).to_string(),
        "describe" => {
            let kind = format!("{:?}", event.kind()).replace("PreToolUse", "pre-tool-use");
            let places = [
                event.session_id(),
                event.cwd(),
                event.project_dir(),
                event.home_dir(),
            ];
            format!(
                "{kind} {} {} shell {verb}@{folder}",
                places.join(" "),
                event.time_ms()
            )
        }
        "agent" => {
            let (name, input) = (
                event.tool_name().ok_or("no tool")?,
                event.tool_input::<Input>()?,
            );
            let (is_raw, id) = (
                event.raw().contains("tool_input"),
                event.call_id().unwrap_or("-".into()),
            );
            format!("{} {name} {} {is_raw} {id}", event.agent(), input.command)
        }
        "state" => {
            state.set("kept", "new", Some(Duration::from_secs(600)));
            state.set("gone", "x", None);
            state.delete("gone");
            format!(
                "{} {} {} {}",
                value("old"),
                value("kept"),
                value("gone"),
                state.increment("n", 5, None)
            )
        }
        "files" => {
            let path = format!("{text}/b/../a.txt");
            let about = match files.stat(&path) {
                Err(FileError::NotFound) => return Ok("not found".into()),
                about => about?,
            };
            let (kind, names) = (
                format!("{:?}", about.kind).to_lowercase(),
                files.entries(text)?.join(","),
            );
            let (content, byte) = (files.read_to_string(&path)?, files.read(&path, 3, 1)?[0]);
            format!(
                "{} {kind} {} {names} {} {byte}",
                files.resolve(&path),
                about.size,
                content.trim_end()
            )
        }
        "send" => match event.send(Request::new("PUT", text).header("x-own", "1").body("bödy")) {
            Err(HttpError::Connection(_)) => "connection".into(),
            response => {
                let response = response?;
                let (name, value) = &response.headers[0];
                format!(
                    "{} {name}={value} {}",
                    response.status,
                    response.json::<Body>()?.n
                )
            }
        },
        _ => facts(event, verb, text)?.join(" "),
    })
}

macro_rules! words {
    ($($word:expr),*) => { vec![$($word.to_string()),*] };
}

/// A case as the other languages spell it, such as `not-found`.
fn name(case: impl Debug) -> String {
    let name = format!("{case:?}").replace("NotF", "not-f");
    name.replace("NoR", "no-r").to_lowercase()
}

fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// The verbs of `facts.rs`.
fn facts(event: &Event, verb: &str, text: &str) -> Result<Vec<String>> {
    let (state, git, secrets) = (event.state(), event.git(), event.secrets());
    Ok(match verb {
        "ended" => words![or_dash(event.tool_failed()), or_dash(event.exit_code())],
        "try" => {
            let is_set = state.try_set("tried", "é", Some(Duration::from_secs(600)));
            let value = |key| or_dash(state.try_get(key).map(|it| String::from_utf8(it).unwrap()));
            words![is_set, value("tried"), value("no")]
        }
        "modified" => words![event.files().modified_ms(text).map_or_else(name, name)],
        "status" => (text
            .split(' ')
            .map(|path| git.status(path).map_or_else(name, name)))
        .collect(),
        "repository" => {
            let found = git.repository(text)?;
            let changes = git.changes(text)?.into_iter();
            let mut changes = Vec::from_iter(changes.map(|it| it.path + ":" + &name(it.status)));
            changes.sort();
            let branches = words![
                found.root,
                or_dash(found.branch),
                or_dash(found.default_branch)
            ];
            let added = words![or_dash(git.staged_diff(text)?.lines().last())];
            [branches, changes, git.staged(text)?, added].concat()
        }
        "commits" => words![
            git.unique_commits(".", &[text], None)?,
            git.unique_commits(".", &[text], Some("HEAD~"))?,
            git.unpushed_commits(".")?
        ],
        "secrets" => {
            let found = secrets.find(text).into_iter();
            let found = found.map(|it| it.name + "=" + &text[it.at]);
            let is_listed = secrets.variables().contains(&"DEPLOY_TOKEN".into());
            let files =
                [".env", "absent"].map(|path| secrets.inspect(path).map_or_else(name, name));
            let lines = ["key", "absent"]
                .map(|word| secrets.inspect_lines(".env", &[word.into()]))
                .map(|content| content.map_or_else(name, name));
            let found = found.chain(words![is_listed]);
            found.chain(files).chain(lines).collect()
        }
        "analyze" => analysis(hookwall_shell::analyze(event)),
        _ => words![text],
    })
}

fn analysis(found: Analysis) -> Vec<String> {
    let mut all = Vec::new();
    for run in found.runs {
        all.extend([words![run.program], run.args].concat());
        all.extend(words![run.cwd, run.remote, or_dash(run.script)]);
    }
    for file in found.files {
        all.extend(words![name(file.action), file.path.replace(UNKNOWN, "?")]);
        all.extend(words![or_dash(file.if_unset), file.recursive, file.remote]);
        all.extend(words![
            or_dash(file.text),
            name(file.mode),
            or_dash(file.source)
        ]);
        all.extend([words![file.flow.shown, file.flow.sent], file.flow.copies].concat());
        all.extend([words![file.after_runs], file.words, words![or_dash(file.script)]].concat());
    }
    for query in found.queries {
        all.extend(words![
            name(query.language),
            query.text,
            or_dash(query.database)
        ]);
    }
    for secret in found.secrets {
        all.extend(words![
            name(secret.kind),
            secret.name,
            secret.flow.shown,
            secret.flow.sent
        ]);
        all.extend(secret.flow.copies);
    }
    all.extend(found.gaps.into_iter().map(name));
    [all, words![found.fork_bomb]].concat()
}
