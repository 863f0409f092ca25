//! What a program does with the text that it is given, as far as showing or sending it goes.

use super::search_pattern::{finds_only_settings, matches_only_names, searched_words};
use crate::flow::{Sink, tagged, tags};
use crate::options::Call;
use crate::shell::Shell;
use crate::text::{in_list, is_known, without_tags};

const SENDERS: &str = "curl wget http https xh httpie nc ncat netcat socat telnet mail mailx mutt sendmail \
                       gh:gist gh:api gh:release gh:* aws gsutil gcloud az rclone s3cmd mc dig drill host nslookup ping";
/// Options whose value proves who is asking. A secret there is used, and not given away.
const AUTHENTICATION: &str = "-H --header -u --user -a --auth --oauth2-bearer -b --cookie";
const SUMMARIZERS: &str = "wc md5sum md5 sha1sum sha256sum sha512sum shasum cksum b2sum";
const SEARCHERS: &str = "grep egrep fgrep zgrep rg ag ack ugrep git:grep";
const FILTERS: &str = "cat bat batcat less more tac sort uniq head tail cut paste column fold nl rev tr tee sponge base64 xxd \
                       sed gsed awk gawk mawk nawk jq yq gojq";
/// With these options, a search prints no line but those that match.
const MATCHING_LINES_ONLY: &str =
    "-e -E -F -P -h -H -i -m -n -o -r -R -s -w --color --include --no-filename --line-number";
/// This much of the start of a secret is its prefix, which only says what kind it is.
const MAX_PREFIX_BYTES: usize = 12;

impl Shell<'_> {
    /// Follows the text that the program `name` was given. It has `printed` this, and has used the
    /// files from `analysis.files[start]` on.
    pub(crate) fn handle_text(
        &mut self,
        name: &str,
        call: &Call,
        start: usize,
        printed: String,
    ) -> String {
        let input = tags(&self.context.stdin);
        let has_tags = !input.is_empty() || call.args.iter().any(|arg| !arg.is_ascii());
        if start == self.analysis.files.len() && !has_tags {
            return printed;
        }
        // `gh secret set` is where a secret belongs.
        if in_list(SENDERS, name) && call.operands.first() != Some(&"set") {
            let used = call.values(AUTHENTICATION);
            let data = call
                .args
                .iter()
                .filter(|arg| !used.iter().any(|it| !it.is_empty() && arg.ends_with(it)));
            let data = String::from_iter(data.map(|arg| tags(arg)));
            self.flow_into(Sink::Request, &data);
            let sent = self.tag_files(start) + &input;
            self.flow_into(Sink::Network, &sent);
            // It then prints the headers that it sends, on standard error.
            if name == "curl" && call.has("-v --verbose") {
                self.flow_into(Sink::Output, &String::from_iter(used.into_iter().map(tags)));
            }
            return printed;
        }
        let is_search = in_list(SEARCHERS, name);
        if !is_search && !in_list(FILTERS, name) && !in_list(SUMMARIZERS, name) {
            return self.may_repeat(call.args, printed);
        }

        let text = self.tag_files(start) + &input;
        // A file that is sorted or printed into another is not followed there.
        if !is_search && call.has("-o --output") && name != "yq" {
            self.flow_into(Sink::Output, &text);
        }
        let own = call.values("-e --regexp --expression");
        let script = own
            .first()
            .or(call.operands.first())
            .copied()
            .unwrap_or_default();
        let patterns = if own.is_empty() { &[script][..] } else { &own };
        let has_words = in_list("grep egrep fgrep rg", name)
            && start < self.analysis.files.len()
            && prints_only_matches(call)
            && has_plain_arguments(name, call);
        let words = if has_words {
            searched_words(&patterns.join("\n"))
        } else {
            Vec::new()
        };
        // The pattern is only a hint of what a line holds. For a file, a guard can ask about the lines.
        let picks_settings = is_search
            && words.is_empty()
            && prints_only_matches(call)
            && finds_only_settings(script);
        if own.len() <= 1 && (picks_settings || hides_values(name, call, script)) {
            self.flow_into(Sink::Nowhere, &text);
            return without_tags(&printed).into();
        }
        if !words.is_empty() {
            self.set_words(start, &words);
        }
        if is_search && !call.has("-v --invert-match") {
            self.narrow(&text, if own.len() <= 1 { script } else { "" });
        } else if in_list("sed gsed awk gawk mawk nawk jq yq gojq", name) {
            self.narrow(&text, "");
        }
        tagged(printed, &text)
    }

    /// Notes the `words` of a search for each of its files, from `analysis.files[start]` on.
    fn set_words(&mut self, start: usize, words: &[String]) {
        let bytes: usize = words.iter().map(|it| it.len() + size_of::<String>()).sum();
        if self.charge(bytes.saturating_mul(self.analysis.files.len() - start)) {
            for file in self.analysis.files.iter_mut().skip(start) {
                file.words = words.into();
            }
        }
    }

    /// A program that is not a known filter may print whole files that it gets. It may also print
    /// some lines of one, unless it gets them as a plain argument or says that they are a password.
    pub(crate) fn may_repeat(&mut self, args: &[String], printed: String) -> String {
        let input = tags(&self.context.stdin);
        let given = String::from_iter(args.iter().map(|arg| tags(arg))) + &input;
        if given.is_empty() {
            return printed;
        }
        let has = |arg: &String, words: [&str; 2]| words.iter().any(|it| arg.contains(it));
        let code = args.iter().filter(|arg| has(arg, ["print", "console."]));
        let mut lines = String::from_iter(code.map(|arg| tags(arg)));
        // As in `vercel env add NAME`.
        let stores_it = matches!(args, [noun, verb, ..] if in_list("env secret secrets", noun) && in_list("add put set", verb));
        if !stores_it && !args.iter().any(|arg| has(arg, ["-stdin", "--with-token"])) {
            lines += &input;
        }
        tagged(printed, &(self.bulk_tags(&given) + &self.file_tags(&lines)))
    }
}

/// Whether a filter prints only names, counts or the first few bytes. `script` is its pattern or
/// its program.
fn hides_values(name: &str, call: &Call, script: &str) -> bool {
    let is_short = |count: &str| count.parse().is_ok_and(|it: usize| it <= MAX_PREFIX_BYTES);
    match name {
        "head" => call.value("-c --bytes").is_some_and(is_short),
        "cut" => match call.value("-c") {
            Some(range) => {
                is_short(range.trim_start_matches('1').trim_start_matches('-'))
                    && range.contains('-')
            }
            None => call.value("-d") == Some("=") && call.value("-f") == Some("1"),
        },
        "sed" | "gsed" => removes_values(script),
        "awk" | "gawk" | "mawk" | "nawk" => {
            let printed = script.split_once("print").map_or("$", |(_, rest)| rest);
            let hidden = ["length($2)", "($2==", "($2!=", "($2?", "$1"];
            let printed = printed.replace(' ', "");
            let fields = hidden
                .iter()
                .fold(printed.clone(), |rest, it| rest.replace(it, ""));
            call.value("-F") == Some("=") && fields != printed && !fields.contains('$')
        }
        "jq" | "yq" | "gojq" => {
            let last = script.rsplit('|').next().unwrap_or(script).trim();
            (in_list("keys keys[] keys_unsorted length", last) || last.starts_with("has("))
                && !script.contains(',')
        }
        _ if in_list(SEARCHERS, name) => {
            let only_lists = "-c -q -l --count --quiet --silent --files-with-matches --files-without-match --name-only";
            // To `rg`, `-L` means to follow links.
            call.has(only_lists)
                || call.has("-L") && name != "rg"
                || call.has("-o --only-matching") && matches_only_names(script)
        }
        _ => in_list(SUMMARIZERS, name),
    }
}

fn prints_only_matches(call: &Call) -> bool {
    (call.options.iter()).all(|(it, _)| in_list(MATCHING_LINES_ONLY, it))
}

/// Whether a search's pattern is surely the argument that it seems to be, and no option is hidden.
fn has_plain_arguments(name: &str, call: &Call) -> bool {
    // To `rg`, these options take a value.
    (name != "rg" || !call.has("-E -r"))
        && (call.args.iter()).all(|arg| is_known(arg) || arg.contains('/'))
}

/// Whether this `sed` script replaces all that follows the `=` on each line, as `s/=.*/=***/` does.
fn removes_values(script: &str) -> bool {
    let mut chars = script.trim().chars();
    let (Some('s'), Some(delimiter)) = (chars.next(), chars.next()) else {
        return false;
    };
    let [pattern, replacement, _flags] = Vec::from_iter(chars.as_str().split(delimiter))[..] else {
        return false;
    };
    let pattern = pattern.replace('\\', "");
    let start = [".*", ".+"]
        .iter()
        .find_map(|rest| pattern.trim_end_matches('$').strip_suffix(rest));
    let any_name = [
        "",
        "[^=]*",
        "[^=]+",
        ".*",
        "[A-Z_]*",
        "[A-Z_]+",
        "[A-Z0-9_]*",
        "[A-Z0-9_]+",
    ];
    let name = start.map(|it| it.replace(['(', ')'], ""));
    let name = name
        .as_deref()
        .and_then(|it| it.strip_prefix('^').unwrap_or(it).strip_suffix('='));
    name.is_some_and(|name| any_name.contains(&name)) && !replacement.contains('&')
}
