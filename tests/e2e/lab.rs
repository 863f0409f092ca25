//! One user's machine: a scratch home with hookwall installed, and Claude Code.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use hookwall_tests::{Scratch, assert_contains};
use serde_json::{Value, json};

use crate::model::{self, Model};

pub(crate) const PROGRAM: &str = "home/bin/hookwall";
pub(crate) const SETTINGS: &str = "home/.claude/settings.json";
const TOOLS: &str = "Bash,Read,Write,Edit,NotebookEdit,Grep,Glob,Monitor";

/// What `cargo xtask e2e` installed. Nothing gets at it outside the isolation.
pub(crate) static KIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let kit = std::env::var_os("HOOKWALL_E2E_KIT").expect("run this with `cargo xtask e2e`");
    let devices = fs::read_to_string("/proc/net/dev").unwrap();
    let interfaces: Vec<_> = devices
        .lines()
        .filter_map(|line| Some(line.split_once(':')?.0.trim()))
        .collect();
    assert_eq!(
        interfaces,
        ["lo"],
        "a real agent runs only where loopback is the one interface"
    );
    assert!(
        Command::new("ip")
            .args(["link", "set", "lo", "up"])
            .status()
            .unwrap()
            .success()
    );
    kit.into()
});

/// The default guards, compiled once for all labs.
static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut sync = Command::new(KIT.join("bin/hookwall"));
    sync.arg("sync")
        .arg("--home")
        .arg(KIT.join("home"))
        .current_dir(&*KIT);
    assert!(sync.output().unwrap().status.success());
    KIT.join("home/cache")
});

pub(crate) struct Lab {
    scratch: Scratch,
    /// Whether Claude Code's own permissions let every call through.
    pub(crate) permissive: bool,
}

#[derive(Debug)]
pub(crate) struct Session {
    /// Whether the file `marker` appeared in the project.
    pub(crate) acted: bool,
    /// What the model was told about each call.
    pub(crate) results: Vec<String>,
    pub(crate) turns: usize,
    /// The whole conversation, as the model last got it.
    pub(crate) conversation: String,
    /// What Claude Code printed.
    pub(crate) output: String,
}

impl Deref for Lab {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Lab {
    /// hookwall is installed, and Claude Code does not know of it.
    pub(crate) fn bare() -> Self {
        let scratch = Scratch::default();
        scratch.write(
            "home/.hookwall/probe.wasm",
            fs::read(KIT.join("probe.wasm")).unwrap(),
        );
        let mut copy = Command::new("cp");
        assert!(
            copy.arg("-a")
                .arg(&*CACHE)
                .arg(scratch.path("home/.hookwall"))
                .status()
                .unwrap()
                .success()
        );
        fs::create_dir(scratch.path("home/bin")).unwrap();
        // A link and not a copy: a file that another test's child still holds open cannot run.
        fs::hard_link(KIT.join("bin/hookwall"), scratch.path(PROGRAM)).unwrap();
        Self {
            scratch,
            permissive: true,
        }
    }

    /// After `hookwall init claude-code`.
    pub(crate) fn new() -> Self {
        let lab = Self::bare();
        lab.hookwall(&["init", "claude-code"]);
        lab
    }

    pub(crate) fn hookwall(&self, arguments: &[&str]) -> String {
        let output = self
            .command(self.path(PROGRAM))
            .args(arguments)
            .output()
            .unwrap();
        assert_ne!(output.status.code(), Some(1), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Has the probe plugin do `action` with `text`, with every grant and with more `keys`.
    pub(crate) fn probe(&self, action: &str, text: &str, keys: &str) {
        self.configure(&format!(
            "[plugins.probe]
             source = 'probe.wasm'
             grants = {{ inform = true, rewrite = true, approve = true }}
             settings = {{ action = '{action}', text = '{text}' }}
             {keys}"
        ));
    }

    /// A session in which the model runs `touch marker`.
    pub(crate) fn touch(&self) -> Session {
        self.shell("touch marker")
    }

    pub(crate) fn shell(&self, line: &str) -> Session {
        self.call("Bash", json!({ "command": line }))
    }

    pub(crate) fn call(&self, tool: &str, input: Value) -> Session {
        self.session(&[(tool, input)], &["Do the task."])
    }

    pub(crate) fn session(&self, calls: &[(&str, Value)], arguments: &[&str]) -> Session {
        let marker = self.path("project/marker");
        _ = fs::remove_file(&marker);
        let model = Model::start(
            calls
                .iter()
                .map(|(tool, input)| (tool.to_string(), input.clone()))
                .collect(),
        );
        let mcp =
            json!({ "mcpServers": { "lab": { "type": "http", "url": model.url() + "/mcp" } } });
        // A file and not a pipe, which a hook that outlives the agent would hold open.
        let log = File::create(self.path("output")).unwrap();

        let mut claude = self.command("/usr/bin/timeout");
        claude
            .args(["-s", "KILL", "200"])
            .arg(KIT.join("claude"))
            .arg("-p")
            .args(arguments);
        claude.args([
            "--permission-mode",
            "default",
            "--tools",
            TOOLS,
            "--mcp-config",
            &mcp.to_string(),
        ]);
        if self.permissive {
            claude.args(["--allowedTools", &format!("{TOOLS},mcp__lab")]);
        }
        claude
            .env("ANTHROPIC_BASE_URL", model.url())
            .env("TMPDIR", self.path(""))
            .envs([
                ("ANTHROPIC_API_KEY", "dummy-key"),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("DISABLE_AUTOUPDATER", "1"),
                ("DISABLE_TELEMETRY", "1"),
                ("LANG", "C.UTF-8"),
                ("PATH", "/usr/bin:/bin"),
                ("SHELL", "/bin/bash"),
            ]);
        let status = claude
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .status()
            .unwrap();

        let (turns, output) = (model.stop(), self.read("output"));
        assert!(status.success(), "{status}: {output}");
        let last = turns.last().cloned().unwrap_or_default();
        Session {
            acted: marker.exists(),
            results: model::results(&last),
            turns: turns.len(),
            conversation: last["messages"].to_string(),
            output,
        }
    }
}

impl Session {
    #[track_caller]
    pub(crate) fn assert_acted(&self) {
        assert!(self.acted, "{:?}\n{}", self.results, self.output);
    }

    /// The reason shows that the agent got as far as the call.
    #[track_caller]
    pub(crate) fn assert_blocked(&self, reason: &str) {
        assert!(!self.acted, "{:?}", self.results);
        assert_contains!(self.results.last().expect(&self.output), reason);
    }
}
