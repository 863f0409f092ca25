//! A plugin's grants: reading the author's list, deriving them from a scan, and writing the manifest.

use hookwall_host::internal::Entry;
use hookwall_host::{ConfigError, Manifest, Permit};
use hookwall_kernel::grants::escape_glob;
use serde_json::{Value, json};

/// Marks a part of a scanned path that is known only when the script runs.
pub(super) const UNKNOWN: char = '\0';
const PROJECT: &str = "{project}";

/// Reads a list such as `["state", "read={project}/CODEOWNERS"]`.
pub(crate) fn read(list: Entry) -> Result<Vec<Permit>, ConfigError> {
    let permit = |item: Entry| (item.string()?.parse()).map_err(|why| item.error(format!("{why}")));
    list.list(permit)
}

pub(super) fn set_in_manifest(manifest: &mut Manifest, permits: &[Permit]) {
    manifest.grants.clear();
    for permit in permits {
        let slot = manifest.grants.entry(permit.key().into());
        match (slot.or_insert(json!([])), permit.scope()) {
            (Value::Array(scopes), Some(scope)) => scopes.push(scope.into()),
            (flag, _) => *flag = true.into(),
        }
    }
}

/// The `read` or `stat` grant that covers a scanned path. A path in `/dev/` needs none.
pub(super) fn covering(key: &str, path: &str) -> Option<Permit> {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let (mut parts, rest) = match first {
        _ if path.is_empty() || path.starts_with("/dev/") => return None,
        "" | "~" | PROJECT => (vec![first.to_owned()], rest),
        // The path could be anywhere, such as the file that a tool is about to write. Asking for
        // every path is acceptable here, since `stat` shows no file's content.
        _ if key == "stat" && path.starts_with(UNKNOWN) => return "stat=/**".parse().ok(),
        // A relative path. The agent may `cd` into any folder of the project.
        _ => (vec![PROJECT.into(), "**".into()], path),
    };
    for part in rest.split('/') {
        let is_deep = parts.last().is_some_and(|last| last == "**");
        match part {
            "" | "." => {}
            ".." if parts.len() == 1 => parts = vec![String::new(), "**".into()],
            ".." if is_deep => {}
            ".." => _ = parts.pop(),
            _ if part.chars().all(|c| c == UNKNOWN) => {
                parts.extend((!is_deep).then(|| "**".into()))
            }
            _ => parts.push(escape(part)),
        }
    }
    let glob = parts.join("/");
    let glob = if glob.is_empty() { "/" } else { &glob };
    format!("{key}={glob}").parse().ok()
}

/// Removes duplicates, and each permit that another one ending in `**` already covers.
pub(crate) fn minimize(mut permits: Vec<Permit>) -> Vec<Permit> {
    permits.sort_by_cached_key(Permit::to_string);
    permits.dedup();
    let texts = Vec::from_iter(permits.iter().map(Permit::to_string));
    let wide = Vec::from_iter(texts.iter().filter_map(|text| text.strip_suffix("**")));
    permits.retain(|permit| {
        let text = permit.to_string();
        let covers = |start: &&str| match start.strip_suffix("=/") {
            Some(key) => key == permit.key(),
            None => format!("{text}/").starts_with(start),
        };
        !(wide.iter()).any(|start| text.strip_suffix("**") != Some(start) && covers(start))
    });
    permits
}

/// Escapes a path component for a glob. Each run of `UNKNOWN` becomes one `*`.
fn escape(part: &str) -> String {
    let mut chars = Vec::from_iter(part.chars());
    chars.dedup_by(|a, b| [*a, *b] == [UNKNOWN; 2]);
    escape_glob(String::from_iter(chars).as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(needs: &[(&str, &str)]) -> Vec<String> {
        let permits = needs.iter().filter_map(|(key, path)| covering(key, path));
        minimize(permits.collect())
            .iter()
            .map(Permit::to_string)
            .collect()
    }

    #[test]
    fn a_guess_becomes_the_narrowest_grant_that_holds() {
        for (path, glob) in [
            (
                "{project}/.claude/hooks/a.py/../../rules.json",
                "{project}/.claude/rules.json",
            ),
            ("~/.config//x/\0.json", "~/.config/x/*.json"),
            ("./rules[1].txt", r"{project}/**/rules\[1\].txt"),
            ("\0/\0", "{project}/**"),
            ("{project}/../other", "/**/other"),
            ("/etc/hosts", "/etc/hosts"),
        ] {
            assert_eq!(asked(&[("read", path)]), [format!("read={glob}")]);
        }
        assert_eq!(asked(&[("read", "/dev/stdin")]), [""; 0]);
        assert_eq!(
            asked(&[
                ("read", "~/a"),
                ("read", "~/a/\0"),
                ("read", "~/ab"),
                ("stat", "~/a"),
                ("stat", "\0")
            ]),
            ["read=~/a/**", "read=~/ab", "stat=/**"]
        );
    }

    proptest::proptest! {
        #![proptest_config(hookwall_tests::seeded(1024))]

        #[test]
        fn any_path_gives_a_grant_that_a_manifest_can_hold(path in r"(\{project\}/|~/|/|)[a.\x00/*{,\[ é]{1,12}") {
            let permit = covering("read", &path).unwrap();
            let mut manifest = Manifest::new("p");
            set_in_manifest(&mut manifest, &minimize(vec![permit.clone(), permit.clone()]));
            assert_eq!(Vec::from_iter(manifest.permits().into_iter().flatten()), [permit]);
        }
    }
}
