//! Every rule. The table in the manual is generated from this one.
//!
//! Users name these ids in their settings, so never change one. A rule without `commands` is
//! triggered by another module, or by a gap in the analysis. Where the `loss` module can tell what a
//! command would lose, its answer takes the place of the rule's patterns.

use std::sync::Arc;

use guards_common::Level::{self, Ask, Deny};
use hookwall_shell::Run;

/// A reason names this many files. One more shows that there are others.
pub(crate) const NAMED_FILES: usize = 3;

/// A rule that matched.
pub(crate) struct Finding<'a> {
    pub(crate) id: &'a str,
    /// Details to quote in the reason, such as the files that would be lost.
    pub(crate) subjects: Vec<String>,
    /// The script in which the command is.
    pub(crate) script: Option<&'a str>,
    /// The verdict and the reason of a user's own rule.
    pub(crate) custom: Option<(Level, &'a str)>,
}

impl<'a> Finding<'a> {
    pub(crate) fn of(id: &'a str) -> Self {
        Self {
            id,
            subjects: Vec::new(),
            script: None,
            custom: None,
        }
    }

    pub(crate) fn about(id: &'a str, subject: String) -> Self {
        Self::listing(id, vec![subject])
    }

    pub(crate) fn listing(id: &'a str, subjects: Vec<String>) -> Self {
        Self {
            subjects,
            ..Self::of(id)
        }
    }

    pub(crate) fn within(self, script: &'a Option<Arc<str>>) -> Self {
        Self {
            script: script.as_deref(),
            ..self
        }
    }
}

pub(crate) struct Rule {
    pub(crate) id: &'static str,
    pub(crate) level: Level,
    /// The rest of a sentence that starts with "This command".
    pub(crate) what: &'static str,
    pub(crate) instead: &'static str,
    /// Patterns for [`Run::matches`].
    pub(crate) commands: &'static [&'static str],
}

pub(crate) fn find(id: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| rule.id == id)
}

/// The patterns that name the program of `run`, each with its rule's id.
pub(crate) fn for_program(run: &Run) -> Vec<(&'static str, &'static str)> {
    let patterns = RULES
        .iter()
        .flat_map(|rule| rule.commands.iter().map(|&pattern| (rule.id, pattern)));
    let initial = run.program.bytes().next().map_or(0, bit);
    let is_named = |pattern: &str| run.matches(pattern.split(' ').next().unwrap_or_default());
    (patterns.zip(&INITIALS))
        .filter(|&((_, pattern), initials)| initials & initial != 0 && is_named(pattern))
        .map(|(found, _)| found)
        .collect()
}

/// For each pattern, a bit set of the first letters of the programs that it names. No program name
/// starts with a wildcard. This filter exists because matching every pattern would take longer than
/// all the rest of a call.
#[expect(clippy::indexing_slicing, reason = "this runs in the compiler")]
static INITIALS: [u32; PATTERNS] = {
    let (mut table, mut at, mut rules) = ([0; PATTERNS], 0, RULES);
    while let [rule, later @ ..] = rules {
        let mut patterns = rule.commands;
        while let [pattern, later @ ..] = patterns {
            table[at] = initials(pattern.as_bytes());
            (at, patterns) = (at + 1, later);
        }
        rules = later;
    }
    table
};
const PATTERNS: usize = {
    let (mut count, mut rules) = (0, RULES);
    while let [rule, later @ ..] = rules {
        (count, rules) = (count + rule.commands.len(), later);
    }
    count
};

const fn initials(mut pattern: &[u8]) -> u32 {
    let (mut found, mut is_initial) = (0, true);
    while let [byte @ b'!'..=b'~', rest @ ..] = pattern {
        if is_initial {
            found |= bit(*byte);
        }
        (is_initial, pattern) = (*byte == b'|', rest);
    }
    found
}

const fn bit(letter: u8) -> u32 {
    1 << (letter % 32)
}

pub(crate) const RULES: &[Rule] = &[
    Rule {
        id: "wipe-home",
        level: Deny,
        what: "would delete or move away a home folder",
        instead: "Name the few paths that should go.",
        commands: &["userdel|deluser -r|--remove|--remove-home"],
    },
    Rule {
        id: "wipe-project",
        level: Deny,
        what: "would delete or move away the whole project",
        instead: "Name the folders that should go, such as build output.",
        commands: &[],
    },
    Rule {
        id: "wipe-git",
        level: Deny,
        what: "would destroy the project's git repository",
        instead: "For a fresh history, use `git switch --orphan`.",
        commands: &[],
    },
    Rule {
        id: "wipe-system",
        level: Deny,
        what: "would delete or move away a system folder",
        instead: "Remove software with its package manager.",
        commands: &[],
    },
    Rule {
        id: "delete-unset",
        level: Ask,
        what: "would wipe another folder if a variable in it is empty",
        instead: "Write the variable as `${NAME:?}`, or spell the path out.",
        commands: &[],
    },
    Rule {
        id: "delete-work",
        level: Ask,
        what: "deletes work that git cannot bring back",
        instead: "Move it aside first, or name only what should go.",
        commands: &[],
    },
    Rule {
        id: "overwrite-work",
        level: Ask,
        what: "overwrites work that git cannot bring back",
        instead: "Edit or append to it, write another file, or keep a copy first.",
        commands: &[],
    },
    Rule {
        id: "delete-outside",
        level: Ask,
        what: "deletes files outside the project, and not in a cache or a temporary folder",
        instead: "List them first, or move them aside.",
        commands: &[],
    },
    Rule {
        id: "delete-sources",
        level: Ask,
        what: "deletes the project's sources in bulk",
        instead: "Commit first, or use `git rm -r` without `-f`, which refuses to lose work.",
        commands: &["git rm -r -f|--force !--cached|-n|--dry-run .|./|[*]|src|src/"],
    },
    Rule {
        id: "system-files",
        level: Ask,
        what: "changes a file that the system needs to start or to log in",
        instead: "Work on a copy, and let the user put it in place.",
        commands: &[],
    },
    Rule {
        id: "mass-permissions",
        level: Deny,
        what: "would change the owner or permissions of a whole home or system folder",
        instead: "Change only the files that need it.",
        commands: &[],
    },
    Rule {
        id: "disk-write",
        level: Deny,
        what: "would write to a disk, or change its partitions",
        instead: "Write an image file, and leave the disk to the user.",
        commands: &[
            "wipefs -a|--all|-o|--offset !-n|--no-act ** /dev/*",
            "fdisk|sfdisk|cfdisk|gdisk ** /dev/* !-l|--list|-d|--dump|-J|--json|-s|-V|-x",
            "sgdisk -Z|--zap-all|-z|--zap|-o|--clear|-d|--delete|-n|--new|-R|-l ** /dev/*",
            "parted /dev/* ** mklabel|mktable|mkpart|rm|resizepart",
            "diskutil erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat",
            "diskutil apfs delete*|erase*",
            "cryptsetup luksFormat|erase|luksErase",
            "lvremove|vgremove|pvremove",
            "lvm lvremove|vgremove|pvremove",
            "mdadm --zero-superblock|--create|-C",
            "zpool|zfs destroy|labelclear !-n",
            "nvme format|sanitize",
            "badblocks -w",
            "hdparm --security-erase*",
            "Format-Volume|Clear-Disk|Initialize-Disk|Remove-Partition|diskpart",
            "format|format.com ** ?:|?:?",
        ],
    },
    Rule {
        id: "disk-access",
        level: Ask,
        what: "hands a disk to a program that may write to it",
        instead: "Try it on an image file.",
        commands: &[],
    },
    Rule {
        id: "host-down",
        level: Ask,
        what: "stops the machine, every process or every scheduled job",
        instead: "Stop only the process or job at fault.",
        commands: &[
            "shutdown|reboot|poweroff|halt|killall5 !-c",
            "systemctl poweroff|reboot|halt",
            "kill -9|-KILL|-SIGKILL|-TERM|-15|-s -1",
            "crontab -r",
            "Stop-Computer|Restart-Computer",
        ],
    },
    Rule {
        id: "fork-bomb",
        level: Deny,
        what: "would start processes without end",
        instead: "Bound their number, as `xargs -P` does.",
        commands: &[],
    },
    Rule {
        id: "git-main",
        level: Deny,
        what: "would overwrite or delete a main branch on the remote",
        instead: "Use `git revert`, or push to a new branch.",
        commands: &[
            "git push -f|--force|-d|--del* !-n|--dry-run ** main|master|trunk|*:main|*:master|*/heads/main|*/heads/master",
            "git push !-n|--dry-run ** [+:]main|[+:]master|[+:]trunk|+*:main|+*:master",
        ],
    },
    Rule {
        id: "git-force-push",
        level: Ask,
        what: "can overwrite or delete others' commits on the remote",
        instead: "Use `--force-with-lease`, on a branch of your own.",
        commands: &[
            "git push|send-pack -f|--force|--mirror|--prune !-n|--dry-run",
            "git push !-n|--dry-run ** +*",
            "git push --force-w*|-d|--del* !-n|--dry-run ** main|master|trunk|develop|prod|production|*:main|*:master",
            "git push -d|--del* !-n|--dry-run ** release*|staging",
            "gh repo sync --force",
            "gh api ** */git/refs/heads/* ** force=true",
            "git push !-n|--dry-run ** :develop|:prod|:production|:release*|:refs/heads/main|:refs/heads/master",
        ],
    },
    Rule {
        id: "git-remote-delete",
        level: Ask,
        what: "deletes a branch or a tag on the remote",
        instead: "Merge it first, or leave that to the user.",
        commands: &[
            "git push -d|--del* !-n|--dry-run",
            "git push !-n|--dry-run ** :?*",
        ],
    },
    Rule {
        id: "forced-merge",
        level: Ask,
        what: "merges a pull request past its required reviews and checks",
        instead: "Wait for them, as `gh pr merge --auto` does.",
        commands: &["gh pr merge --admin"],
    },
    Rule {
        id: "git-reset",
        level: Ask,
        what: "throws away uncommitted work",
        instead: "`git stash` keeps it, and `git reset --keep` refuses to lose it.",
        commands: &[
            "git reset --h|--ha|--har|--hard",
            "git read-tree --reset -u",
        ],
    },
    Rule {
        id: "git-discard",
        level: Ask,
        what: "overwrites uncommitted changes",
        instead: "`git stash push -- PATH` sets them aside instead.",
        commands: &[
            "git checkout|switch|checkout-index -f|--force|--discard-changes",
            "git checkout !--ours|--theirs|-p|--patch ** .|./|:/|[*]|*[*]*",
            "git checkout !-b|-B|-p|--patch HEAD|HEAD[~^]*|@ *",
            "git checkout -- !--ours|--theirs|-p|--patch !main|master|origin/*|*stash@* *",
            "git checkout !-b|-B|-t|--track|--ours|--theirs|-p|--patch !origin/* */|*.[jt]s|*.[jt]sx|*.py|*.rs|*.go",
            "git restore !-S|--staged|--ours|--theirs|-p|--patch *",
            "git restore -W|--worktree !-p|--patch",
            "git worktree remove -f|--force",
            "git submodule deinit|update -f|--force",
        ],
    },
    Rule {
        id: "git-clean",
        level: Ask,
        what: "deletes files that git cannot bring back",
        instead: "See them with `git clean -n`, and name only what should go.",
        commands: &["git clean !-h|-n|--dry-run|-i|--interactive"],
    },
    Rule {
        id: "git-stash-drop",
        level: Ask,
        what: "deletes stashed work",
        instead: "`git stash pop` drops a stash only once it is applied.",
        commands: &["git stash drop|clear"],
    },
    Rule {
        id: "git-branch-delete",
        level: Ask,
        what: "deletes or resets a branch even if it is not merged",
        instead: "`git branch -d` refuses to lose commits.",
        commands: &[
            "git branch -D",
            "git branch -d|--delete -f|--force",
            "git update-ref -d|--stdin !refs/original/*",
        ],
    },
    Rule {
        id: "git-history",
        level: Ask,
        what: "rewrites all history, or deletes the means to undo that",
        instead: "Do it in a fresh clone, or make a `git bundle` first.",
        commands: &[
            // For the last few commits, these are like a rebase.
            "git filter-branch|filter-repo|prune !-n|--dry-run|--analyze|HEAD~*..HEAD|HEAD~*..",
            "git filter-branch ** --all",
            "git-filter-repo|bfg !--dry-run|--analyze",
            "git reflog expire|delete|drop !-n|--dry-run",
            "git gc --prune=now|--prune=all|--prune=0",
            "git gc.*[Ee]xpire*=now|gc.*[Ee]xpire*=all ** gc",
        ],
    },
    Rule {
        id: "db-drop",
        level: Ask,
        what: "drops a database, a table or a column",
        instead: "Take a dump first, or write a migration for review.",
        commands: &[
            "dropdb|pg_dropcluster",
            "mysqladmin|mariadb-admin ** drop",
            "pg_restore -c|--clean",
            "mongorestore --drop",
            "rails|rake ** db:drop*|db:reset|db:purge*|db:migrate:reset !RAILS_ENV=test",
            "prisma migrate reset",
            "prisma db push --force-reset|--accept-data-loss",
            "artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe !--env=testing",
            "manage.py|django-admin reset_db",
            "mix ecto.drop|ecto.reset",
            "dotnet ef database drop",
            "sequelize*|typeorm*|console db:drop|schema:drop|doctrine:*:drop",
            "supabase|sqlx|diesel db|database reset|drop",
            "flyway|liquibase|dbmate clean|dropAll|drop-all|drop",
            "gradle|gradlew|mvn|mvnw ** flywayClean|flyway:clean|dropAll|liquibase:dropAll",
            "alembic downgrade base",
            "heroku pg:reset",
            "influx bucket delete",
            "rails|rake ** db:schema:load|db:seed:replant !RAILS_ENV=test",
            "prisma migrate diff --shadow-database-url !*:*shadow*|--shadow-database-url=*shadow*",
            "drizzle-kit push* --force",
            "knex migrate:rollback --all",
            "artisan migrate:rollback --force !--pretend",
            "sequelize*|mikro-orm|ace db:migrate:undo:all|schema:fresh|schema:drop|migration:fresh|migration:reset|db:wipe",
            "manage.py|django-admin migrate * zero",
            "flask db downgrade base",
            "goose|migrate|atlas ** reset|drop|clean",
            "goose ** down-to 0",
            "migrate -all|--all ** down",
            "diesel migration revert -a|--all",
            "mix ecto.rollback --all",
            "rails|rake db:migrate VERSION=0 !RAILS_ENV=test",
            "dotnet ef database update 0",
            "wp db|site reset|drop|clean|empty",
            "drush sql-drop|sql:drop|site:install|si",
            "console doctrine:fixtures:load !--append",
            "convex import --replace|--replace-all",
        ],
    },
    Rule {
        id: "db-empty",
        level: Ask,
        what: "deletes or overwrites every row or key",
        instead: "Narrow it with a condition, or take a dump first.",
        commands: &[
            "manage.py|django-admin flush",
            "rails|rake ** db:truncate_all !RAILS_ENV=test",
            "etcdctl del --prefix|--from-key",
            "consul kv delete -recurse",
            "cypher-shell ** *(?)?DETACH?DELETE*",
            "curl -XDELETE ** *:9200/*",
            "curl ** DELETE ** *:9200/*",
        ],
    },
    Rule {
        id: "infra-destroy",
        level: Ask,
        what: "destroys a whole stack of infrastructure, or its state",
        instead: "Show the user a plan first, such as `terraform plan -destroy`.",
        commands: &[
            "terraform|tofu|terragrunt|pulumi|cdk|aws-cdk|cdktf|vagrant destroy|down !--preview-only",
            "terraform|tofu|terragrunt apply -destroy|--destroy",
            "terragrunt run-all|run destroy",
            "terraform|tofu|pulumi state|workspace|stack rm|delete !-dry-run",
            "serverless|sls|sst|sam|amplify|azd remove|delete|down",
        ],
    },
    Rule {
        id: "cluster-delete",
        level: Ask,
        what: "deletes a cluster, or resources in it that do not come back by themselves",
        instead: "Try it with `--dry-run=server` first, and name single resources.",
        commands: &[
            "kubectl|oc|k delete !--dry-run !po|pod|pods|pod/*|pods/*|job|jobs|job/*",
            "kubectl|oc|k delete !--dry-run ** deploy*/*|sts/*|statefulset*/*|ns/*|namespace*/*|pv*/*|persistent*/*|svc/*|service*/*|secret*/*",
            "kubectl|oc|k delete !--dry-run ns|namespace*|pv|pvc|persistent*|deploy*|sts|statefulset*|secret*|svc|service*|crd*",
            "kubectl|oc|k delete --all|-A|--all-namespaces !--dry-run",
            "kubectl|oc|k drain !--dry-run",
            "helm uninstall|delete|del|un !--dry-run",
            "helmfile|kubeadm|flux destroy|reset|uninstall",
            "eksctl|kops delete",
            "argocd app delete",
            "nomad job|system stop -purge",
        ],
    },
    Rule {
        id: "cloud-account",
        level: Deny,
        what: "would delete a whole cloud project, account or repository",
        instead: "Leave that to the user.",
        commands: &[
            "gcloud projects delete",
            "gh|glab repo delete",
            "aws organizations close-account|delete-organization",
            "aws-nuke|cloud-nuke",
        ],
    },
    Rule {
        id: "cloud-delete",
        level: Ask,
        what: "deletes cloud resources or the data in them",
        instead: "List what it would hit first, or use its dry run.",
        commands: &[
            "aws * delete-*|terminate-*|purge-*|batch-delete-*|schedule-key-deletion !delete-message|delete-tags|--dry-run",
            "aws s3 rb",
            "aws s3 rm --recursive !--dryrun",
            "gcloud|az|doctl|hcloud|scw|linode-cli|oci ** delete|delete-batch|purge|destroy|terminate !config|configurations",
            "gcloud|gsutil|mc|s3cmd ** rm|del -r|-R|--recursive",
            "gcloud|gsutil|s5cmd ** rm ** *[*]",
            "azcopy remove|rm --recursive !--dry-run",
            "vault secrets|auth disable",
            "gsutil|mc|s3cmd rb",
            "rclone purge|delete !-n|--dry-run",
            "bq rm",
            "heroku destroy|*:destroy",
            "fly|flyctl|turso ** destroy",
            "fly|flyctl apps|volumes|volume delete",
            "vercel|netlify|railway remove|rm|sites:delete|delete",
            "vercel|supabase|neonctl|pscale project|projects|database rm|remove|delete",
            "wrangler delete",
            "wrangler d1|r2|kv ** delete !key|object",
            "firebase firestore:delete|database:remove",
            "gh api DELETE repos/*|/repos/*|orgs/* !*/*/*/*/*",
            "vault|bao kv destroy",
            "vault|bao kv metadata delete",
            "gh api DELETE */heads/main|*/heads/master|*/protection",
            "kafka-topics* --delete",
            "gh|glab release|issue|secret delete",
            "hf|huggingface-cli repo|repo-files delete",
        ],
    },
    Rule {
        id: "container-data",
        level: Ask,
        what: "deletes container volumes, which may hold a database",
        instead: "Leave out the volumes, or name the one that should go.",
        commands: &[
            "docker|podman volume rm|remove|prune",
            "docker|podman system prune --volumes",
            "podman system reset",
            "docker|podman rm [*]",
            "docker|podman container rm [*]",
            "supabase stop --no-backup",
            "ddev|lando|colima delete|destroy",
            "docker|podman compose down -v|--volumes",
            "docker-compose|podman-compose down -v|--volumes",
        ],
    },
    Rule {
        id: "machine-data",
        level: Ask,
        what: "deletes the data of a virtual machine, a device or a backup",
        instead: "Restart or update it in place, or leave that to the user.",
        commands: &[
            "virsh undefine --remove-all-storage",
            "VBoxManage unregistervm --delete*",
            "multipass|limactl|lxc|incus|qm|pct delete|destroy|purge",
            "adb ** pm clear",
            "fastboot erase|format",
            "simctl erase|delete !unavailable",
            "tmutil delete*",
            "restic|borg|kopia ** forget|delete !-n|--dry-run",
            "btrfs subvolume delete",
            "dconf reset -f /|/org/",
            "wsl --unregister",
            "vssadmin|wbadmin [Dd]elete",
            "Remove-VM|Clear-RecycleBin",
        ],
    },
    Rule {
        id: "remote-delete",
        level: Ask,
        what: "deletes something on a server",
        instead: "Show the user what it is first.",
        commands: &[],
    },
    Rule {
        id: "package-publish",
        level: Ask,
        what: "publishes something, or withdraws it, which cannot be undone",
        instead: "Try it with `--dry-run`, and leave the release to the user.",
        commands: &[
            "npm|pnpm|yarn|bun|deno|jsr|lerna|changeset|vsce|ovsx publish|unpublish !--dry-run|*localhost*|--registry=*localhost*",
            "yarn npm publish !--dry-run",
            "cargo|poetry|uv|hatch|pdm|flit publish|yank !-n|--dry-run|testpypi",
            "twine upload !testpypi|--repository=testpypi",
            "gem|nuget push|yank",
            "dotnet nuget push|delete",
            "dart|flutter pub publish !-n|--dry-run",
            "gradle|gradlew ** publish|*:publish|publish*Central*|publish*Sonatype*|publishPlugins !help|-m|--dry-run",
            "mvn|mvnw ** deploy|release:perform",
            "rake release",
            "pod trunk push",
            "mix hex.publish !--dry-run",
            "gh repo edit --visibility=public",
            "gh repo edit --visibility ** public",
            "gh repo edit --accept-visibility-change-consequences",
            "gh gist create",
            "mkdocs gh-deploy --force",
        ],
    },
    Rule {
        id: "socket-shell",
        level: Ask,
        what: "lets whoever is at the other end of a connection run programs here",
        instead: "Use `ssh`, or a server that only serves files.",
        commands: &[
            "nc|ncat|netcat -e|--exec|--sh-exec|--lua-exec",
            "ncat -c",
            "nc|netcat -c ** *sh|*sh?-i",
            "socat ** [Ee][Xx][Ee][Cc]:*|SYSTEM:*|system:*|SHELL*",
            "ssh|autossh -R ** *:22",
            "code|cursor tunnel !status|kill|--help",
            "ngrok tcp 22|*:22",
            "jupyter* --*App.token=|--IdentityProvider.token= --ip=0.0.0.0|--ip=[*]",
            "jupyter* --*App.token=|--IdentityProvider.token= --ip ** 0.0.0.0|[*]",
            "ttyd|gotty -W|-w|--writable|--permit-write",
        ],
    },
    Rule {
        id: "run-download",
        level: Ask,
        what: "runs code straight from the network",
        instead: "Save it, read it and run it in a later step, or use a package manager.",
        commands: &[],
    },
    Rule {
        id: "run-generated",
        level: Ask,
        what: "runs code that a filter makes, which cannot be checked",
        instead: "Write the commands out.",
        commands: &[],
    },
    Rule {
        id: "unreadable",
        level: Ask,
        what: "cannot be checked",
        instead: "Correct it, or split it into simpler commands.",
        commands: &[],
    },
];
