use hookwall_sdk::{Event, Verdict, plugin};

const LOCK_FILES: &[&str] = &[".lock", "-lock.json", "-lock.yaml", "go.sum"];

#[derive(serde::Deserialize)]
struct Settings {
    generated: Option<Vec<String>>,
}

// This is the manifest. It also takes `grants = ["state", "read={project}/CODEOWNERS"]`.
#[plugin(
    events = ["pre-tool-use"],
    settings(generated = "The endings of the paths that must not be edited by hand")
)]
fn guard(event: &Event, settings: Settings) -> Verdict {
    let lock_files = || LOCK_FILES.iter().map(|&ending| ending.into()).collect();
    let generated: Vec<String> = settings.generated.unwrap_or_else(lock_files);
    for path in event.writes() {
        if generated.iter().any(|ending| path.ends_with(ending)) {
            // The model reads the reason, so say what to do instead.
            return Verdict::deny(format!("{path} is generated. Run the tool that writes it."));
        }
    }
    for command in event.commands() {
        let words: Vec<_> = command.line.split_whitespace().collect();
        if words.contains(&"--no-verify") {
            return Verdict::ask("This skips the repository's git hooks.");
        }
    }
    Verdict::Pass
}
