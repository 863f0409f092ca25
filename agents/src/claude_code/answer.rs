//! What Claude Code can be told at each event, and how.

use hookwall_core::{Decision, Event, EventKind, Verdict};
use serde_json::{Map, Value, json};

use super::{TOOL_FAILED, event_name, output};
use crate::Abilities;

const WITHHELD: &str = "hookwall withheld this output.";
const NOT_WITHHELD: &str =
    "hookwall: Claude Code does not let hooks withhold the output of a tool that failed.";

pub(super) fn abilities(event: &Event, decision: &Decision) -> Abilities {
    let deny = Abilities {
        deny: true,
        ..Abilities::default()
    };
    match event.kind {
        EventKind::PreToolUse => Abilities {
            ask: true,
            approve: true,
            inform: true,
            rewrite: true,
            ..deny
        },
        // Silence asks. A new input can come only with an approval.
        EventKind::PermissionRequest => Abilities {
            ask: true,
            approve: true,
            rewrite: matches!(decision.verdict, Verdict::Approve(_)),
            ..deny
        },
        EventKind::PostToolUse => Abilities {
            inform: true,
            rewrite: (decision.output.as_ref())
                .is_some_and(|text| Finished::of(event).replaced_by(text).is_some()),
            ..deny
        },
        EventKind::PromptSubmit => Abilities {
            inform: true,
            ..deny
        },
        EventKind::SessionStart => Abilities {
            inform: true,
            ..Abilities::default()
        },
        // Context at `stop` would make the agent go on, with no cap.
        EventKind::PreCompact | EventKind::Stop => deny,
        _ => Abilities::default(),
    }
}

pub(super) fn answer(event: &Event, decision: &Decision) -> Option<Value> {
    let mut answer = Answer {
        top: Map::new(),
        specific: Map::new(),
        event_name: event_name(event.kind)?,
        warnings: decision.warnings.clone(),
    };
    let is_silent =
        decision.verdict.allows() && decision.output.is_none() && decision.context.is_empty();
    match (event.kind, &decision.verdict) {
        (EventKind::PreToolUse, _) => answer.pre_tool_use(decision),
        (EventKind::PermissionRequest, _) => answer.permission_request(decision),
        // Spares the usual case a second reading of a large payload.
        (EventKind::PostToolUse, _) if is_silent => {}
        (EventKind::PostToolUse, _) => answer.post_tool_use(&Finished::of(event), decision),
        (_, Verdict::Deny(reason) | Verdict::Ask(reason)) => answer.block(reason),
        (_, Verdict::Pass | Verdict::Approve(_)) => {}
    }
    if !decision.context.is_empty() {
        answer.specify("additionalContext", decision.context.join("\n\n"));
    }
    answer.finish()
}

struct Answer {
    top: Map<String, Value>,
    /// `hookSpecificOutput`.
    specific: Map<String, Value>,
    event_name: &'static str,
    warnings: Vec<String>,
}

impl Answer {
    fn pre_tool_use(&mut self, decision: &Decision) {
        // A pass says nothing, since `allow` would skip the permission prompt.
        let permission = match &decision.verdict {
            Verdict::Pass => None,
            Verdict::Approve(reason) => Some(("allow", reason)),
            Verdict::Ask(reason) => Some(("ask", reason)),
            Verdict::Deny(reason) => Some(("deny", reason)),
        };
        if let Some((word, reason)) = permission {
            self.specify("permissionDecision", word);
            self.specify("permissionDecisionReason", reason.as_str());
        }
        if let Some(input) = &decision.input {
            self.specify("updatedInput", input.clone());
        }
    }

    fn permission_request(&mut self, decision: &Decision) {
        match (&decision.verdict, &decision.input) {
            (Verdict::Pass, _) => {}
            (Verdict::Ask(reason), _) => self.warnings.push(reason.clone()),
            (Verdict::Deny(reason), _) => {
                self.specify("decision", json!({ "behavior": "deny", "message": reason }));
            }
            (Verdict::Approve(_), None) => self.specify("decision", json!({ "behavior": "allow" })),
            (Verdict::Approve(_), Some(input)) => {
                self.specify(
                    "decision",
                    json!({ "behavior": "allow", "updatedInput": input }),
                );
            }
        }
    }

    fn post_tool_use(&mut self, finished: &Finished, decision: &Decision) {
        if finished.failed {
            self.event_name = TOOL_FAILED;
        }
        let (Verdict::Deny(reason) | Verdict::Ask(reason)) = &decision.verdict else {
            if let Some(response) = decision
                .output
                .as_ref()
                .and_then(|text| finished.replaced_by(text))
            {
                self.specify("updatedToolOutput", response);
            }
            return;
        };

        // A block alone adds its reason and still shows the model the output.
        self.block(reason);
        match finished.replaced_by(WITHHELD) {
            Some(response) => self.specify("updatedToolOutput", response),
            None if finished.failed => self.warnings.push(NOT_WITHHELD.into()),
            None if output::only_confirms(finished.tool) => {}
            // Ending the turn is the one way left to keep it from the model for now.
            None => {
                self.top.insert("continue".into(), false.into());
                self.top.insert("stopReason".into(), reason.as_str().into());
            }
        }
    }

    fn block(&mut self, reason: &str) {
        self.top.insert("decision".into(), "block".into());
        self.top.insert("reason".into(), reason.into());
    }

    fn specify(&mut self, key: &str, value: impl Into<Value>) {
        self.specific.insert(key.into(), value.into());
    }

    fn finish(mut self) -> Option<Value> {
        if !self.specific.is_empty() {
            self.specify("hookEventName", self.event_name);
            self.top
                .insert("hookSpecificOutput".into(), self.specific.into());
        }
        if !self.warnings.is_empty() {
            self.top
                .insert("systemMessage".into(), self.warnings.join("\n").into());
        }
        (!self.top.is_empty()).then(|| self.top.into())
    }
}

/// A call that has run, as far as its payload could be read.
struct Finished<'a> {
    tool: &'a str,
    failed: bool,
    response: Option<Value>,
}

impl<'a> Finished<'a> {
    fn of(event: &'a Event) -> Self {
        let payload = event
            .payload
            .as_deref()
            .and_then(|json| serde_json::from_str(json).ok());
        let mut payload: Map<String, Value> = payload.unwrap_or_default();
        Self {
            tool: event.tool.as_ref().map_or("", |call| &call.name),
            failed: payload
                .get("hook_event_name")
                .is_some_and(|name| name == TOOL_FAILED),
            response: payload.remove("tool_response"),
        }
    }

    fn replaced_by(&self, text: &str) -> Option<Value> {
        output::replace(self.tool, self.response.as_ref()?, text)
    }
}
