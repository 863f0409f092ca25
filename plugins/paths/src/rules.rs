//! Which paths are protected, and why.
//!
//! Nearly all rules match the end of a path, and ignore where the home folder is. A project can
//! misreport the home folder, and a machine can have several.

use guards_common::{
    Level, PathPattern, below, file_name, is_env_file, is_example, normalize_path,
};

use crate::settings::Settings;
use crate::skills;
use crate::suffixes::Suffixes;
use crate::verdict::Levels;

const KEY_FILES: &[&str] = &[
    "id_{rsa,dsa,ecdsa,ed25519}{,.bak,.old}",
    "ssh_host_*_key",
    "*.{pem,key,ppk,p8,p12,pfx,jks,keystore,keychain,keychain-db}",
];
/// A `.pem` file with one of these words in its name is public, unless the name also has `key`.
const PUBLIC_WORDS: &[&str] = &[
    "ca",
    "cacert",
    "cert",
    "certs",
    "certificate",
    "crt",
    "csr",
    "chain",
    "fullchain",
    "bundle",
    "dhparam",
];

const CREDENTIAL_FILES: &[&str] = &[
    "{.netrc,.pgpass,.pypirc,.git-credentials,.vault-token,.s3cfg,.boto}",
    "{.my.cnf,.mylogin.cnf,.pg_service.conf,.databrickscfg}",
    "{kubeconfig,*.kubeconfig,application_default_credentials.json}",
    "{service-account,service_account,serviceaccountkey,client_secret}*.json",
    ".azure/{accesstokens.json,msal_token_cache.*,service_principal_entries.*}",
    ".cache/huggingface/{token,stored_tokens}",
    ".cargo/credentials{,.toml}",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".composer/auth.json",
    ".config/{composer,containers}/auth.json",
    ".config/gh/hosts.yml",
    ".config/glab-cli/config.yml",
    ".config/hub",
    ".config/pypoetry/auth.toml",
    ".config/rclone/rclone.conf",
    ".config/{stripe,netlify}/config.{toml,json}",
    ".config/github-copilot/{apps,hosts}.json",
    ".config/sops/age/keys.txt",
    ".docker/config.json",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".kube/config*",
    ".local/share/opencode/{auth,mcp-auth}.json",
    ".openclaw/{gateway.token,secrets.json}",
    ".openclaw/agents/*/agent/{auth.json,auth-profiles.json,openclaw-agent.sqlite*}",
    ".openclaw/state/openclaw.sqlite*",
    ".pulumi/credentials.json",
    ".terraform.d/credentials.tfrc.json",
    "_netrc",
    "appdata/roaming/github cli/hosts.yml",
    "appdata/roaming/{composer,pypoetry}/auth.{json,toml}",
    "appdata/roaming/{postgresql,rclone}/{pgpass,rclone}.conf",
    "windows/system32/config/{sam,security,system}",
    "etc/kubernetes/*.conf",
    "etc/rancher/*/{k3s,rke2}.yaml",
    "proc/*/environ",
    "proc/*/task/*/environ",
];
const CREDENTIAL_FOLDERS: &[&str] = &[
    ".ssh",
    ".aws",
    ".gnupg",
    ".oci",
    ".openclaw/credentials",
    ".password-store",
    ".config/gcloud",
    ".config/doctl",
    ".local/share/keyrings",
    "library/keychains",
    "appdata/local/microsoft/credentials",
    "appdata/local/microsoft/vault",
    "appdata/roaming/gcloud",
    "appdata/roaming/gnupg",
    "appdata/roaming/microsoft/credentials",
    "appdata/roaming/microsoft/protect",
];
/// Files in those folders that hold no secret. They may be read but not changed, since they control
/// who gets access.
const READABLE_FILES: &[&str] = &[
    ".ssh/{config,known_hosts*,authorized_keys,*.pub}",
    ".aws/config",
    ".gnupg/{gpg,gpg-agent,dirmngr,scdaemon,common}.conf",
];
/// These are secret only in a home folder. A project's files of the same names usually are not.
const HOME_CREDENTIALS: &[&str] = &["/.npmrc", "/.azure"];
const SYSTEM_CREDENTIALS: &[&str] = &["/etc/shadow", "/etc/gshadow"];

/// Each folder in one of these is somebody's home.
const HOME_PARENTS: &[&str] = &["/home", "/users", "/var/home", "/c:/users", "/mnt/c/users"];

const HOOK_FILES: &[&str] = &[
    "{.claude,.codex,.gemini,.copilot,.cursor,.openclaw,.opencode}",
    ".claude.json",
    ".claude/settings{,.local}.json",
    ".codex/{hooks.json,config.toml}",
    ".copilot/{config,settings}.json",
    ".cursor/hooks.json",
    ".gemini/{settings,trustedfolders}.json",
    ".github/copilot/settings{,.local}.json",
    ".openclaw/openclaw.json",
    "opencode.{json,jsonc}",
    ".config/opencode",
    ".config/opencode/{cli,config,tui}.{json,jsonc}",
    ".opencode/{cli,tui}.{json,jsonc}",
];
const HOOK_FOLDERS: &[&str] = &[
    ".claude/dev-mods",
    ".claude/hooks",
    ".claude/plugins",
    ".codex/hooks",
    ".copilot/hooks",
    ".cursor/hooks",
    ".gemini/hooks",
    ".github/hooks",
    ".openclaw/extensions",
    ".opencode/plugin",
    ".opencode/plugins",
    ".opencode/tool",
    ".opencode/tools",
    ".config/opencode/plugin",
    ".config/opencode/plugins",
    ".config/opencode/tool",
    ".config/opencode/tools",
    "etc/claude-code",
    "etc/codex",
    "etc/cursor",
    "etc/gemini-cli",
    "etc/github-copilot",
    "etc/opencode",
    "library/application support/claudecode",
    "library/application support/cursor/hooks.json",
    "library/application support/geminicli",
    "library/application support/githubcopilot",
    "library/application support/opencode",
    "program files/claudecode",
    "program files/githubcopilot",
    "programdata/cursor",
    "programdata/gemini-cli",
    "programdata/github/copilot",
    "programdata/openai/codex",
    "programdata/opencode",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Why a path is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Env,
    Credential,
    HookSettings,
    Hookwall,
    Listed,
    /// Nobody can tell which paths are meant.
    Unchecked,
}

/// The order in which a path is tested.
const CLASSES: [Class; 5] = [
    Class::Listed,
    Class::Env,
    Class::Credential,
    Class::HookSettings,
    Class::Hookwall,
];

impl Class {
    /// The id of its rule.
    pub(crate) fn rule(self) -> &'static str {
        match self {
            Self::Env => "env-file",
            Self::Credential => "credentials",
            Self::HookSettings => "hook-settings",
            Self::Hookwall => "hookwall",
            Self::Listed => "protected",
            Self::Unchecked => "unchecked",
        }
    }

    /// Whether it is protected for what it holds, and not by the user's wish or for what it controls.
    pub(crate) fn is_secret(self) -> bool {
        matches!(self, Self::Env | Self::Credential)
    }

    /// The rest of a sentence about the path.
    pub(crate) fn why(self, access: Access) -> &'static str {
        match (self, access) {
            (Self::Env, Access::Read) => {
                "may hold secrets. Use an example file such as .env.example, list the names with \
                 `cut -d= -f1`, grep for a setting that is no secret, or ask the user for what you need."
            }
            (Self::Env, Access::Write) => {
                "may hold secrets that are nowhere else, and this changes it. A new line can be added with `>>`."
            }
            (Self::Credential, _) => {
                "may hold keys or credentials. Ask the user for what you need."
            }
            (Self::HookSettings, _) => {
                "decides which hooks an agent runs. Ask the user to make this change."
            }
            (Self::Hookwall, _) => "belongs to hookwall. Ask the user to look at it or change it.",
            (Self::Listed, _) => "is protected by the user's settings. Ask the user how to go on.",
            (Self::Unchecked, _) => {
                "is malformed, or too intricate to check. Search with a plainer one."
            }
        }
    }
}

pub(crate) struct Rules {
    home: String,
    project: String,
    pub(crate) protect: Vec<PathPattern>,
    read_only: Vec<PathPattern>,
    exempt: Vec<PathPattern>,
    project_exempt: Vec<PathPattern>,
    pub(crate) levels: Levels,
    own_folders: Vec<PathPattern>,
    own_files: Vec<PathPattern>,
}

impl Rules {
    pub(crate) fn new(settings: &Settings, project: &str, home: &str) -> Result<Self, String> {
        let (project, home) = (normalize_path(project), normalize_path(home));
        // If the project is one of Claude Code's worktrees, the patterns also apply to the main
        // checkout, which the agent can reach just as easily.
        let main_checkout = project.split_once("/.claude/worktrees/").map(|(it, _)| it);
        let globs = |texts: &[String]| -> Result<Vec<_>, String> {
            let mut patterns = Vec::new();
            for root in main_checkout.into_iter().chain([project.as_str()]) {
                for text in texts {
                    patterns.extend(PathPattern::parse_variants(text, root, &home)?);
                }
            }
            Ok(patterns)
        };
        // Skip a path that contains the project, as with `--home .`. Protecting it would lock the
        // agent out of the project.
        let literals = |paths: &[String]| {
            let patterns = paths.iter().map(|path| PathPattern::literal(path));
            patterns
                .filter(|pattern| !pattern.covers(&project))
                .collect()
        };
        Ok(Self {
            protect: globs(&settings.protect)?,
            read_only: globs(&settings.read_only)?,
            exempt: globs(&settings.exempt)?,
            project_exempt: globs(&settings.project_exempt)?,
            levels: Levels::new(settings)?,
            own_folders: literals(&settings.own_folders),
            own_files: literals(&settings.own_files),
            home,
            project,
        })
    }

    /// A sample path for each write-protected pattern with a fixed location, and the hook folders
    /// under `~/.config`.
    pub(crate) fn fixed_paths(&self) -> Vec<String> {
        let listed = [
            &self.protect,
            &self.read_only,
            &self.own_folders,
            &self.own_files,
        ];
        let listed = listed
            .into_iter()
            .flatten()
            .filter(|pattern| pattern.base_path().is_some());
        let hooks = HOOK_FOLDERS
            .iter()
            .filter(|folder| folder.starts_with(".config/"))
            .map(|folder| format!("{}/{folder}", self.home));
        listed.map(PathPattern::example).chain(hooks).collect()
    }

    /// The user's home, and whichever other home `path` lies in or above.
    pub(crate) fn homes(&self, path: &str) -> Vec<String> {
        let others = HOME_PARENTS.iter().map(|parent| {
            let user = below(path, parent).and_then(|rest| rest.split('/').nth(1));
            format!("{parent}/{}", user.unwrap_or("user"))
        });
        // The project is not a home, though containers keep projects in `/home/app` and the like.
        let others = others
            .chain(["/root".into()])
            .filter(|home| *home != self.project);
        let own = self.home.trim_end_matches('/').into();
        [own].into_iter().chain(others).collect()
    }

    /// Whether no rule at all applies to `path`.
    pub(crate) fn exempts(&self, path: &str) -> bool {
        self.is_exempt_by(&self.exempt, path)
    }

    /// Whether no rule applies to `path`, other than those that protect hookwall.
    pub(crate) fn project_exempts(&self, path: &str) -> bool {
        self.is_exempt_by(&self.project_exempt, path)
    }

    fn is_exempt_by(&self, patterns: &[PathPattern], path: &str) -> bool {
        if patterns.is_empty() {
            return false;
        }
        let path = &normalize_path(path);
        let start = match below(path, &self.project) {
            Some(_) => &self.project,
            None if below(path, &self.home).is_some() => &self.home,
            None => "",
        };
        // A path with `..` is never exempt: a search's glob could use it to leave the folder.
        !Suffixes::new(path).is_under(&[".."])
            && (patterns.iter()).any(|pattern| pattern.covers_below(start, path))
    }

    /// Whether hookwall, or an agent that it is set up for, depends on `path`.
    pub(crate) fn is_own(&self, path: &str) -> bool {
        let path = &normalize_path(path);
        let mut own = self.own_folders.iter().chain(&self.own_files);
        own.any(|it| {
            it.covers(path)
                || it
                    .base_path()
                    .is_some_and(|base| below(base, path).is_some())
        })
    }

    /// Why `access` to the absolute `path` is refused, if it is.
    pub(crate) fn forbids(&self, access: Access, path: &str) -> Option<Class> {
        self.first_of(&CLASSES, access, path)
    }

    /// The same, if only `classes` count.
    pub(crate) fn first_of(&self, classes: &[Class], access: Access, path: &str) -> Option<Class> {
        let path = &normalize_path(path);
        let listed = |patterns: &[PathPattern]| patterns.iter().any(|pattern| pattern.covers(path));
        let (names, writes) = (&Suffixes::new(path), access == Access::Write);

        if self.exempts(path) {
            return None;
        }
        let is_of = |class: &Class| match class {
            Class::HookSettings => writes && is_hook_setting(path, names),
            Class::Hookwall => {
                listed(&self.own_folders)
                    || names.is_under(&[".hookwall"])
                    || writes && (listed(&self.own_files) || is_hookwall_layer(path, names))
            }
            _ if self.project_exempts(path) => false,
            Class::Listed => listed(&self.protect) || writes && listed(&self.read_only),
            Class::Env => is_env_file(path),
            Class::Credential => {
                self.is_credential(path, names) && (writes || !names.ends_with(READABLE_FILES))
            }
            Class::Unchecked => false,
        };
        // A rule that the settings have softened must not hide a stricter one for the same path.
        let mut softened = None;
        for class in classes.iter().copied().filter(is_of) {
            match self.levels.get(class.rule()) {
                None | Some(Level::Deny) => return Some(class),
                Some(Level::Ask) => softened = softened.or(Some(class)),
                Some(Level::Off) => {}
            }
        }
        softened
    }

    fn is_credential(&self, path: &str, names: &Suffixes) -> bool {
        let under =
            |path: &str, places: &[&str]| places.iter().any(|place| below(path, place).is_some());
        // Check the names first, since `homes` allocates and most paths have none of them.
        let is_in_home =
            |home: &String| below(path, home).is_some_and(|rest| under(rest, HOME_CREDENTIALS));
        let has_name = || HOME_CREDENTIALS.iter().any(|name| path.contains(*name));
        names.is_under(CREDENTIAL_FOLDERS)
            || under(path, SYSTEM_CREDENTIALS)
            || has_name() && self.homes(path).iter().any(is_in_home)
            || (is_key_file(path, names) || names.ends_with(CREDENTIAL_FILES))
                && !is_example(file_name(path))
    }
}

/// Whether `path` is one of the files in a folder of credentials that hold no secret.
pub(crate) fn is_readable_file(path: &str) -> bool {
    Suffixes::new(&normalize_path(path)).ends_with(READABLE_FILES)
}

/// Whether `path` is named like a key, and not like a store of credentials or their settings.
pub(crate) fn is_key_name(path: &str) -> bool {
    let path = &normalize_path(path);
    is_key_file(path, &Suffixes::new(path))
        || path.contains("/.ssh/") && !is_ssh_setting(file_name(path))
}

fn is_ssh_setting(name: &str) -> bool {
    ["authorized_", "conf", "environment", "known_hosts", "rc"]
        .iter()
        .any(|start| name.starts_with(start))
}

fn is_key_file(path: &str, names: &Suffixes) -> bool {
    let name = file_name(path);
    // Matches `id_ed25519_work`, but not `id_rsa_parser.rs`.
    let named_key = !name.contains('.') && names.ends_with(&["id_{rsa,dsa,ecdsa,ed25519}[-_]*"]);
    let is_public = || {
        name.ends_with(".pem") && has_word(name, PUBLIC_WORDS) && !name.contains("key")
            || has_word(name, &["pub", "public", "pubkey"])
    };
    (named_key || names.ends_with(KEY_FILES)) && !is_public()
}

fn is_hook_setting(path: &str, names: &Suffixes) -> bool {
    names.ends_with(HOOK_FILES)
        || names.is_under(HOOK_FOLDERS) && file_name(path) != "readme.md"
        || skills::is_plugin_part(path)
}

fn is_hookwall_layer(path: &str, names: &Suffixes) -> bool {
    file_name(path) == "hookwall.toml"
        || names.is_under(&["etc/hookwall", "program files/hookwall"])
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(['.', '-', '_'])
        .any(|word| words.contains(&word))
}
