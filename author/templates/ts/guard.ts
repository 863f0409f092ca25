import { ask, deny, type Event, pass, type Verdict } from "hookwall-sdk";

const LOCK_FILES = [".lock", "-lock.json", "-lock.yaml", "go.sum"];

interface Settings {
  generated?: string[];
}

export default function guard(event: Event<Settings>): Verdict {
  const generated = event.settings.generated ?? LOCK_FILES;
  for (const path of event.writes) {
    if (generated.some((ending) => path.endsWith(ending))) {
      // The model reads the reason, so say what to do instead.
      return deny(`${path} is generated. Run the tool that writes it.`);
    }
  }
  for (const command of event.commands) {
    if (command.line.split(/\s+/).includes("--no-verify")) {
      return ask("This skips the repository's git hooks.");
    }
  }
  return pass();
}
