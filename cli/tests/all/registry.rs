//! Plugins from a registry that misbehaves. The end-to-end tier has a real one.

use std::sync::{Arc, Mutex};

use hookwall_tests::{Guest, NO_DEFAULTS, Scratch, Server, assert_contains};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{bash, gate, hookwall, shell, snapshot};

/// It gives one manifest and one blob, whatever is asked for.
struct Registry {
    server: Server,
    content: Arc<Mutex<Content>>,
}

#[derive(Clone)]
struct Content {
    layer: Value,
    blob: Vec<u8>,
    /// What it says is the blob's length.
    length: usize,
}

impl Content {
    fn of(blob: Vec<u8>) -> Self {
        let (digest, length) = (
            format!("sha256:{}", hex::encode(Sha256::digest(&blob))),
            blob.len(),
        );
        let layer = json!({ "mediaType": "application/wasm", "digest": digest, "size": length });
        Self {
            layer,
            blob,
            length,
        }
    }
}

impl Registry {
    fn with(component: Vec<u8>) -> Self {
        let content = Arc::new(Mutex::new(Content::of(component)));
        let shared = content.clone();
        let server = Server::start(move |request, out| {
            let Content {
                layer,
                blob,
                length,
            } = shared.lock().unwrap().clone();
            let manifest = json!({ "schemaVersion": 2, "config": layer, "layers": [layer] });
            _ = match request.contains("/blobs/") {
                false => {
                    out.write_all(Server::response("200 OK", "", &manifest.to_string()).as_bytes())
                }
                true => write!(out, "HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n")
                    .and_then(|()| out.write_all(&blob)),
            };
        });
        Self { server, content }
    }

    fn reference(&self) -> String {
        format!("oci://127.0.0.1:{}/acme/guard:1", self.server.port)
    }

    fn serve(&self, content: Content) {
        *self.content.lock().unwrap() = content;
    }
}

#[test]
fn whatever_is_wrong_with_an_update_the_old_plugin_goes_on() {
    let (scratch, registry) = (
        Scratch::default(),
        Registry::with(Guest::new().deny("version 1")),
    );
    scratch.configure(NO_DEFAULTS);
    hookwall(&scratch, &["add", &registry.reference()]).succeeded();
    let before = snapshot(&scratch, &["cache", "audit.jsonl"]);

    let update = Content::of(Guest::new().deny("version 2"));
    let spoilt = |spoil: fn(&mut Content)| {
        let mut content = update.clone();
        spoil(&mut content);
        content
    };
    let replace = ["add", &registry.reference(), "--replace", "guard"];
    for (content, message) in [
        (spoilt(|it| it.blob.truncate(100)), "the download broke off"),
        (spoilt(|it| it.blob[100] ^= 1), "other bytes"),
        (
            spoilt(|it| (it.blob, it.length) = (vec![0; 1 << 20], 1 << 40)),
            "other bytes",
        ),
        (
            spoilt(|it| it.layer["size"] = json!(1u64 << 40)),
            "larger than the limit of 64 MiB",
        ),
        (
            spoilt(|it| it.layer["digest"] = "sha256:../../x".into()),
            "no Wasm artifact",
        ),
        (
            spoilt(|it| it.layer["mediaType"] = "application/x-tar".into()),
            "no Wasm artifact",
        ),
        (
            Content::of(b"#!/bin/sh".into()),
            "guard:1 is not a valid WebAssembly component",
        ),
    ] {
        registry.serve(content);
        assert_contains!(hookwall(&scratch, &replace).failed(), message);
        assert_contains!(gate(&scratch, bash()).denial(), "version 1");
        assert_eq!(snapshot(&scratch, &["cache", "audit.jsonl"]), before);
    }
    registry.serve(update);
    hookwall(&scratch, &replace).succeeded();
    assert_contains!(gate(&scratch, bash()).denial(), "version 2");
}

#[test]
fn pull_writes_nothing_in_the_place_of_what_is_no_regular_file() {
    let (scratch, registry) = (Scratch::default(), Registry::with(Guest::new().pass()));
    scratch.link("project/link", scratch.write("home/target", ""));
    scratch.write("project/link.minisig", "its signature");
    let before = snapshot(&scratch, &[]);
    let pull = |file| hookwall(&scratch, &["pull", &registry.reference(), "-o", file]);
    assert_contains!(pull("link").failed(), "not a regular file");
    assert_eq!(snapshot(&scratch, &[]), before);
    pull(".").succeeded();
    assert!(scratch.path("project/guard.wasm").is_file());
}

#[test]
fn pull_says_when_it_replaces_another_file() {
    let (scratch, registry) = (Scratch::default(), Registry::with(Guest::new().pass()));
    scratch.write("project/guard.wasm", "mine");
    let warns = || {
        hookwall(&scratch, &["pull", &registry.reference()])
            .succeeded()
            .contains("replaced")
    };
    assert_eq!([warns(), warns()], [true, false]);
}

#[test]
fn only_sync_uses_the_network_and_only_for_what_is_missing() {
    let (scratch, registry) = (
        Scratch::default(),
        Registry::with(Guest::new().deny("it ran")),
    );
    scratch.configure(&format!(
        "{NO_DEFAULTS}\n[plugins.p]\nsource = '{}'",
        registry.reference()
    ));
    assert_contains!(
        gate(&scratch, bash()).denial(),
        "has not been downloaded",
        "hookwall sync"
    );
    hookwall(&scratch, &["list"]).failed();
    assert_eq!(registry.server.requests(), [""; 0]);

    assert_contains!(
        hookwall(&scratch, &["sync"]).succeeded(),
        "fetched from",
        "nothing pins `p`"
    );
    assert!(!registry.server.requests().is_empty());
    registry.server.forget();
    registry.serve(Content::of(Guest::new().pass()));
    hookwall(&scratch, &["sync"]).succeeded();
    assert_contains!(gate(&scratch, bash()).denial(), "it ran");
    assert_eq!(registry.server.requests(), [""; 0]);
}

#[test]
fn a_clone_sends_nobody_to_a_registry_before_trust() {
    let component = Guest::new().deny("it ran");
    let sha256 = hex::encode(Sha256::digest(&component));
    let registry = Registry::with(component);
    for pin in [format!("sha256 = '{sha256}'"), String::new()] {
        let scratch = Scratch::default();
        scratch.configure(NO_DEFAULTS);
        scratch.write(
            "project/hookwall.toml",
            format!("[plugins.p]\nsource = '{}'\n{pin}", registry.reference()),
        );
        let denial = || gate(&scratch, shell(&scratch, "ls")).denial();
        registry.server.forget();
        assert_contains!(hookwall(&scratch, &["sync"]).failed(), "hookwall trust");
        assert_contains!(denial(), "hookwall trust");
        assert_eq!(registry.server.requests(), [""; 0]);

        hookwall(&scratch, &["trust", "--yes"]).succeeded();
        assert_contains!(denial(), "it ran");
        // What the file pins can be fetched again. Anything else takes a new consent.
        std::fs::remove_dir_all(scratch.path("home/.hookwall/downloads")).unwrap();
        let is_fetched = hookwall(&scratch, &["sync"]).code == Some(0);
        assert_eq!(
            (is_fetched, denial().contains("it ran")),
            (!pin.is_empty(), !pin.is_empty())
        );
    }
}
