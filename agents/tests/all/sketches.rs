//! Made-up events, in each agent's shape.

use hookwall_agents::{AGENTS, Call, Sketch};
use hookwall_core::{Event, EventKind, Payload};
use hookwall_tests::seeded;
use proptest::prelude::*;
use serde_json::json;

fn calls(text: &str) -> [Call; 7] {
    let path = || format!("/p/{text}x");
    [
        Call::Shell { line: text.into() },
        Call::Read { path: path() },
        Call::Search {
            root: path(),
            glob: None,
        },
        Call::Search {
            root: path(),
            glob: Some("*.rs".into()),
        },
        Call::Write {
            path: path(),
            text: text.into(),
        },
        Call::Fetch {
            url: format!("https://example.com/{text}"),
        },
        Call::Named {
            name: "mcp__a__b".into(),
            input: json!({ "path": path() }),
        },
    ]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_sketch_means_the_same_in_every_shape(text in r"\PC{0,12}", kind in prop::sample::select(EventKind::ALL)) {
        for call in calls(&text) {
            let mut event = Event::new(kind);
            event.prompt = (kind == EventKind::PromptSubmit).then(|| text.clone());
            let is_write = matches!(call, Call::Write { .. });
            let output = (kind == EventKind::PostToolUse).then(|| text.clone());
            let sketch = Sketch { event, call: kind.has_tool().then_some(call), output };
            let meaning = |event: Event| {
                // An agent only confirms a write.
                let tool = event.tool.clone().map(|tool| (tool.kind, tool.output.filter(|_| !is_write)));
                (event.kind, event.effects().unwrap(), tool, event.prompt)
            };
            for agent in AGENTS {
                let payload = Payload::parse(agent.payload(&sketch).to_string().as_bytes())?;
                prop_assert_eq!(meaning(agent.event(payload, None)?), meaning(sketch.embedded()));
            }
        }
    }
}
