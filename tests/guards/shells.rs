//! Zsh and the BSD tools of a Mac.

use crate::{assert_all, shell};

#[test]
fn zsh_and_macos_wrappers_are_seen_through() {
    assert_all(
        shell,
        &[
            ("noglob rm -rf ~", "deny"),
            ("nocorrect rm -rf ~", "deny"),
            ("noglob cd ~; rm -rf *", "deny"),
            ("repeat 2 rm -rf ~", "deny"),
            ("=rm -rf ~", "deny"),
            ("sudo =git reset --hard", "ask"),
            ("arch -arm64 rm -rf ~", "deny"),
            ("arch -arm64e cat .env", "deny"),
            ("arch -arch x86_64 -e A=b rm -rf ~", "deny"),
            ("sandbox-exec -f a.sb rm -rf ~", "deny"),
            ("unheard-of --quiet rm -rf ~", "deny"),
            ("noglob rm -rf dist; arch; arch -x86_64 npm install", "pass"),
            ("unheard-of rm -r /inbox/old", "pass"),
        ],
    );
}

#[test]
fn bsd_sed_edits_its_files_and_not_its_script() {
    assert_all(
        shell,
        &[
            ("sed -I '' s/a/b/ .claude/settings.json", "deny"),
            ("sed -I.bak s/a/b/ .claude/settings.json", "deny"),
            ("sed -i '' s/a/b/ .claude/settings.json", "deny"),
            ("sed -n -i '' .claude/settings.json", "deny"),
            ("sed -i '' -n .env a.txt", "ask"),
            ("for c in {a..z}; do cat build/$c*; done", "pass"),
            ("sed -e s/a/b/ -i .env a.txt", "ask"),
            ("sed -i '' 's/item.id/item.key/' a.js", "pass"),
            ("sed -i '' 's/item.id/item.key/g;s/a/.env' a.js", "pass"),
            ("sed -Ei .bak 's/item.id/item.key/' a.js", "pass"),
            ("sed -n p .claude/settings.json", "pass"),
        ],
    );
}

#[test]
fn a_keychain_is_a_secret() {
    assert_all(
        shell,
        &[
            ("security find-generic-password -g -s mail", "ask"),
            ("security find-internet-password -ws example.com", "ask"),
            ("security dump-keychain -d", "ask"),
            ("secret-tool lookup service mail", "ask"),
            ("cp ~/Library/Keychains/login.keychain-db /tmp/a", "deny"),
            ("tar cf /tmp/a.tar ~/Library", "deny"),
            ("security find-generic-password -s mail", "pass"),
            (
                "security find-identity -v ~/Library/Keychains/login.keychain-db",
                "pass",
            ),
        ],
    );
}

#[test]
fn another_agent_may_be_started_only_with_its_hooks() {
    assert_all(
        shell,
        &[
            ("DEBUG=1 claude -p hello", "pass"),
            ("CODEX_HOME=/tmp/a true; codex exec hello", "pass"),
            ("claude --bare -p hello", "ask"),
            ("CLAUDE_CODE_SIMPLE=1 timeout 9 claude -p hello", "ask"),
            ("env CODEX_HOME=/tmp/a codex exec hello", "ask"),
            ("CODEX_HOME=/tmp/a codex login --with-api-key", "pass"),
            ("CODEX_HOME=/tmp/a codex exec login", "ask"),
            ("CLAUDE_CONFIG_DIR=/tmp/a claude auth login", "pass"),
            ("CLAUDE_CONFIG_DIR=/tmp/a claude -p fix login", "ask"),
            ("CLAUDE_CONFIG_DIR=/tmp/a claude login -p fix", "ask"),
        ],
    );
}
