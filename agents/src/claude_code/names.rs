//! Claude Code's names for events.

use hookwall_core::EventKind;

use crate::events::EventNames;

/// The event that Claude Code sends instead of `PostToolUse` when a tool fails.
pub(super) const TOOL_FAILED: &str = "PostToolUseFailure";
/// The only event for a command in a skill's text, which runs while the skill loads.
pub(super) const SKILL_COMMAND: &str = "PreSkillShellCommand";
pub(crate) const EVENTS: EventNames = &[
    ("PreToolUse", EventKind::PreToolUse),
    (SKILL_COMMAND, EventKind::PreToolUse),
    ("PermissionRequest", EventKind::PermissionRequest),
    ("PostToolUse", EventKind::PostToolUse),
    (TOOL_FAILED, EventKind::PostToolUse),
    ("UserPromptSubmit", EventKind::PromptSubmit),
    ("SessionStart", EventKind::SessionStart),
    ("SessionEnd", EventKind::SessionEnd),
    ("PreCompact", EventKind::PreCompact),
    ("Stop", EventKind::Stop),
];
