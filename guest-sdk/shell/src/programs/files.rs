//! Programs that read, change or delete the files that they are given.

use super::{DELETE, LOAD, Output, Program, READ, Role, TEXT, WRITE, custom, program};
use crate::analysis::{Action, WriteMode};
use crate::inline::Language;
use crate::options::Call;
use crate::shell::Shell;
use crate::text::{UNKNOWN, file_name};

const CHMOD: Role = Role::File(Action::Chmod);

#[rustfmt::skip]
pub(super) const PROGRAMS: &[Program] = &[
    program("cat bat batcat tac", READ).options(&[("--language --style --line-range", TEXT)]).prints(Output::Input),
    program("sort uniq shuf", READ).options(&[("-k -t -S", TEXT), ("-o --output", WRITE)]).prints(Output::Input),
    program("head tail", READ).options(&[("-n -c --lines --bytes", TEXT)]).prints(Output::SomeLines),
    program("cut paste join column fold fmt pr expand", READ).options(&[("-d -f -c -w", TEXT)]),
    program(
        "less more most view nl od xxd hexdump hd strings rev comm cmp sdiff vimdiff colordiff delta difft \
         zcat zless bzcat xzcat zstdcat iconv base32 basenc uuencode split csplit look pygmentize glow \
         code subl open xdg-open xclip xsel wl-copy envsubst xmllint plutil gron",
        READ,
    ),
    program("date gdate", TEXT).options(&[("-f --file", READ)]),
    program("diff", READ).options(&[("-x --exclude -I -U -C --label", TEXT)]).recursive("-r --recursive"),
    program("gzip gunzip bzip2 xz", Role::File(Action::Move)).switches(&[("-c -k -l -t --stdout --keep", READ)]),
    program("rename", Role::File(Action::Move)).first(TEXT, ""),
    program("zstd gpg gpg2 age sops", READ)
        .options(&[("-r --recipient -u --local-user --keyserver --recv-keys", TEXT), ("-o --output", WRITE), ("-i --identity --keyring", LOAD)]),

    custom("grep egrep fgrep zgrep", search).options(&[
        ("-e --regexp -m --max-count -A -B -C --context -d -D --include --exclude --exclude-dir", TEXT),
        ("-f --file --exclude-from", READ),
    ]),
    custom("rg ag ack ugrep", search_everywhere).options(&[
        ("-e --regexp -m --max-count -A -B -C --context -g --glob --iglob -t --type -T --type-not -r --replace \
          -M -j -d --max-depth --sort --color --ignore --ignore-dir --ignore-file", TEXT),
        ("-f --file", READ),
    ]),
    custom("sed gsed", sed).options(&[("-e --expression", TEXT), ("-f --file", LOAD)]),
    program("awk gawk mawk nawk", READ)
        .options(&[("-F -v -i", TEXT), ("-f --file", LOAD)])
        .first(Role::Code(Language::Awk), "-f --file")
        .switches(&[("-i", WRITE)]),
    custom("jq yq gojq tomlq xq", filter).options(&[("-f --from-file", LOAD), ("--indent -o -p -I", TEXT)]),
    program("sd", WRITE).first(TEXT, ""),

    program("rm grm unlink shred srm", DELETE).options(&[("--iterations", TEXT)]).recursive("-r -R --recursive").prints(Output::Nothing),
    program("rimraf del-cli trash trash-put", DELETE).recursive("*").prints(Output::Nothing),
    custom("touch", touch).options(&[("-d --date -t -r --reference", TEXT)]),
    custom("truncate", truncate).options(&[("-s --size -r --reference", TEXT)]),
    program("vi vim nvim nano emacs ed ex pico micro sudoedit dos2unix unix2dos", WRITE).options(&[("-c --cmd -u", TEXT)]),
    custom("ffmpeg", convert).options(&[("-i", LOAD)]),
    custom("magick convert sox", convert),
    program("patch", WRITE).options(&[("-p -d", TEXT), ("-i --input", LOAD), ("-o --output", WRITE)]),
    custom("apply_patch applypatch", apply_patch),
    // The first operand is the mode or the owner, unless that has come as an option, as in `chmod -x`.
    program("chmod", CHMOD).first(TEXT, "--reference -r -w -x -X -s -t -u -g -o -C -E -I -N -i -0 -1 -2 -3 -4 -5 -6 -7").recursive("-R --recursive"),
    program("chown chgrp chflags", CHMOD).first(TEXT, "--reference").recursive("-R --recursive"),
    program("chattr setfacl", CHMOD).recursive("-R --recursive"),
    program("mkfs mke2fs mkswap mkdosfs mkntfs newfs newfs_apfs newfs_hfs blkdiscard pvcreate", WRITE)
        .options(&[("-t --type -L -n -b", TEXT)]),

    // These show nothing of a file's content, or take no file at all.
    program(
        "test [ true false : sleep mkdir rmdir stat file wc du df tree eza exa lsd lsof lsattr xattr getfacl md5sum md5 \
         sha1sum sha256sum sha512sum shasum cksum b2sum tr seq man kill pkill pgrep ps wait security \
         gradle gradlew mvn mvnw go dotnet pip eslint prettier ruff black mypy \
         tsc shellcheck dotenv-linter terraform tofu ssh-add ssh-copy-id tldr info",
        TEXT,
    ),
    // What these do to a disk depends on their subcommands, which guards match in the `Run`.
    program(
        "lsblk blkid findmnt mount umount eject smartctl iostat udevadm udisksctl blockdev dumpe2fs fsck e2fsck \
         fdisk sfdisk cfdisk gdisk sgdisk parted partprobe wipefs diskutil hdparm nvme cryptsetup mdadm badblocks \
         losetup pvs pvdisplay lvdisplay zpool xfs_info",
        TEXT,
    ),
];

fn touch(shell: &mut Shell, call: &Call) -> String {
    call.operands
        .iter()
        .for_each(|path| shell.record_write_as(WriteMode::Keep, path));
    String::new()
}

/// The last argument is the output. If that is an input too, the file is only edited.
fn convert(shell: &mut Shell, call: &Call) -> String {
    // Without `-y`, ffmpeg asks before it replaces a file.
    let keeps = call.has("-i") && !call.has_arg("-y") || call.has_arg("identify");
    if let [inputs @ .., output] = call.args
        && inputs.iter().any(|it| !it.starts_with('-'))
        && inputs.last().is_some_and(|it| it != "-i")
        && file_name(output).contains('.')
        && !output.contains(':')
    {
        let mode = match keeps {
            true => WriteMode::Keep,
            false if inputs.contains(output) => WriteMode::Edit,
            false => WriteMode::Replace,
        };
        let printed = shell.unknown_program(inputs);
        shell.record_write_as(mode, output);
        return printed;
    }
    shell.unknown_program(call.args)
}

fn truncate(shell: &mut Shell, call: &Call) -> String {
    let action = if call.value("-s --size") == Some("0") {
        Action::Delete
    } else {
        Action::Write
    };
    shell.record_files(action, &call.operands);
    String::new()
}

fn sed(shell: &mut Shell, call: &Call) -> String {
    let in_place = call.has("-i -I --in-place");
    // GNU `sed` reads an empty word as the script, and with `-n` that empties the next file. So
    // with `-n` it must not be taken for BSD's backup suffix.
    let is_suffix =
        |word: &str| word.starts_with('.') || word.is_empty() && !call.has("-n --quiet --silent");
    let files = match call.operands.as_slice() {
        files if call.has("-e --expression -f --file") => files,
        // BSD's `-i` takes the backup's suffix as a word of its own.
        [suffix, _, files @ ..] if in_place && is_suffix(suffix) && !files.is_empty() => files,
        [_, files @ ..] => files,
        [] => &[],
    };
    let start = shell.analysis.files.len();
    shell.record_files(Action::edit(in_place), files);
    // Only what the script prints is left in the file.
    let deletes_all = ["d", "1,$d"].iter().any(|script| call.has_arg(script));
    if in_place && (deletes_all || call.has("-n --quiet --silent")) {
        shell.set_mode(start, WriteMode::Replace);
    }
    shell.output(Output::Unknown, files)
}

/// Codex puts this on the `PATH` of its commands. The patch is its argument or its input.
fn apply_patch(shell: &mut Shell, call: &Call) -> String {
    let input = shell.context.stdin.clone();
    let patch = call.operands.first().copied().unwrap_or(&input);
    for line in patch.lines() {
        let header = line.trim().strip_prefix("*** ");
        let (action, path) = match header.and_then(|header| header.split_once(':')) {
            Some(("Add File" | "Update File" | "Move to", path)) => (Action::Write, path),
            Some(("Delete File", path)) => (Action::Delete, path),
            _ => continue,
        };
        shell.record_file(action, &path.trim().replace(['\t', '\r'], ""), false);
    }
    String::new()
}

fn search(shell: &mut Shell, call: &Call) -> String {
    let recursive = call.has("-r -R --recursive --dereference-recursive");
    search_files(shell, call, recursive)
}

fn search_everywhere(shell: &mut Shell, call: &Call) -> String {
    let recursive = shell.context.stdin.is_empty() || call.operands.len() > 1;
    match call.has("--files") {
        true if call.has("-g --glob -t --type") => UNKNOWN.into(),
        true => format!("{}/**/*\n", call.operands.first().unwrap_or(&".")),
        false => search_files(shell, call, recursive),
    }
}

fn search_files(shell: &mut Shell, call: &Call, recursive: bool) -> String {
    let patterns = usize::from(!call.has("-e --regexp -f --file"));
    let files = call.operands.get(patterns..).unwrap_or_default();
    let mut globs = call.values("--include -g --glob --iglob");
    globs.retain(|glob| !glob.starts_with('!'));

    let roots = if files.is_empty() && recursive {
        &["."]
    } else {
        files
    };
    for root in roots {
        if globs.is_empty() || !recursive {
            shell.record_file(Action::Read, root, recursive);
        }
        for glob in globs.iter().filter(|_| recursive) {
            shell.record_file(Action::Read, &format!("{root}/**/{glob}"), false);
        }
    }
    if !call.has("-l --files-with-matches") || roots.is_empty() {
        return shell.output(Output::SomeLines, files);
    }
    // It prints the names of some of the files.
    globs.extend(globs.is_empty().then_some("\u{fffd}"));
    let listed = |root: &&str| match recursive && !file_name(root).trim_matches('.').contains('.') {
        true => globs
            .iter()
            .map(|glob| format!("{root}/**/{glob}\n"))
            .collect(),
        false => format!("{root}\n").replace("*\n", "*\u{fffd}\n"),
    };
    roots.iter().map(listed).collect()
}

/// `jq` and `yq`, some of whose options take two values.
fn filter(shell: &mut Shell, call: &Call) -> String {
    let mut operands = call.operands.clone();
    for window in call.args.windows(3) {
        if let [option, name, value] = window
            && let "--arg" | "--argjson" | "--slurpfile" | "--rawfile" = option.as_str()
        {
            operands.retain(|&operand| {
                !std::ptr::eq(operand, name.as_str()) && !std::ptr::eq(operand, value.as_str())
            });
            if option.ends_with("file") {
                shell.record_file(Action::Read, value, false);
            }
        }
    }
    let has_verb = matches!(operands.first(), Some(&("e" | "eval" | "ea" | "eval-all")));
    let skipped = usize::from(has_verb) + usize::from(!call.has("-f --from-file"));
    let files = operands.get(skipped..).unwrap_or_default();
    shell.record_files(Action::edit(call.has("-i --inplace --in-place")), files);
    shell.output(Output::Unknown, files)
}
