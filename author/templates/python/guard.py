from hookwall_sdk import Event, Verdict, plugin

LOCK_FILES = [".lock", "-lock.json", "-lock.yaml", "go.sum"]


@plugin
def guard(event: Event) -> Verdict:
    generated = event.settings.get("generated", LOCK_FILES)
    for path in event.writes:
        if any(path.endswith(ending) for ending in generated):
            # The model reads the reason, so say what to do instead.
            return Verdict.deny(f"{path} is generated. Run the tool that writes it.")
    for command in event.commands:
        if "--no-verify" in command.line.split():
            return Verdict.ask("This skips the repository's git hooks.")
    return Verdict.PASS
