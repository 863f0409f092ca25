use hookwall_sdk::{Event, Verdict, plugin};

#[plugin]
fn guard(event: &Event) -> Verdict {
    let mut lines = event.commands().into_iter().map(|command| command.line);
    let objection = lines.find_map(|line| crate::rule::objection(&line));
    objection.map_or(Verdict::Pass, Verdict::deny)
}
