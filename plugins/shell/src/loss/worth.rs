//! Tells work from what a tool can make again, by its name and by what git knows of it.

use guards_common::{Places, below, file_name};
use hookwall_glob::matches_path;
use hookwall_sdk::FileStatus;

/// Folders that only tools write to.
const TOOL_FOLDERS: &str = "node_modules bower_components __pycache__ deriveddata htmlcov venv .venv .tox .nox .eggs \
    .next .nuxt .output .svelte-kit .astro .angular .docusaurus .expo .dart_tool .turbo .vite .vercel .netlify .serverless \
    .terraform .gradle .pnpm-store .nyc_output .hypothesis .ipynb_checkpoints .build _build .stack-work .playwright-mcp \
    cmakefiles autom4te.cache .deps .libs zig-out playwright-report test-results storybook-static";
/// The usual names for build output and temporary files, which sources can have as well.
const OUTPUT_FOLDERS: &str = "build dist target tmp .tmp temp .temp coverage logs log scratch";
/// These hold output only if git has been told to ignore them.
const IGNORED_FOLDERS: &str = "out bin obj pkg lib deps vendor third_party gen generated __generated__ site _site public \
    www static release debug cache caches reports artifacts .yarn .idea";
const SOURCE_FOLDERS: &str = "src lib app cmd internal pkg scripts";
/// Outside a project, a path with one of these names in it is a tool's.
const HOME_FOLDERS: &[&str] = &[
    "{,.,_}{*cache*,tmp,temp,build,dist,out,target,venv*,coverage}",
    "{node_modules,deriveddata,.next,.nuxt,.turbo,.terraform,.npm,.gradle,.pnpm-store,.trash,trash,*.egg-info}",
    "{.virtualenvs,.m2,.ivy2,.nuget,registry,toolchains,pkg,logs,*.log,*.pyc,.ds_store}",
];

const JUNK_NAMES: &str = ".ds_store thumbs.db desktop.ini nohup.out .coverage .gitkeep .keep package-lock.json \
    pnpm-lock.yaml npm-shrinkwrap.json go.sum next-env.d.ts cmakecache.txt coverage.xml coverage.out cover.out lcov.info junit.xml config.status";
const JUNK_ENDINGS: &str = "pyc pyo o class rlib gch gcda gcno tsbuildinfo lock lockb log tmp temp swp swo orig rej pid \
    sock pprof profraw cache crdownload aux fls fdb_latexmk synctex elc db-shm sqlite-shm sqlite3-shm";
/// People's own files have these too, as a 3D model has `obj`. They are output only in the project,
/// and only if git does not track them.
const OUTPUT_NAMES: &str = "core out.txt output.txt";
const OUTPUT_ENDINGS: &str = "obj a so dylib dll exe jar whl wasm d map out prof part beam hi test";
/// Each of these writes a `NAME-report.json` or the like.
const REPORTING_TOOLS: &str = "bandit coverage eslint gosec junit lighthouse lint semgrep trivy";
/// If git ignores a file of these kinds, a compiler has made it.
const COMPILED_ENDINGS: &str = "js mjs cjs css html ts lo la bin elf hex tgz gz";
/// These are never taken for output, unless the folder is plainly for that.
const DATA_ENDINGS: &str = "db sqlite sqlite3 duckdb dump sql parquet csv xlsx docx pptx psd blend mov mp4 wav mp3 \
    ckpt pt pth safetensors gguf onnx npy npz h5 pkl jks keystore tfstate";
const COMPRESSED: [&str; 4] = [".bz2", ".gz", ".xz", ".zst"];
/// People write files of these kinds, unless a file says that it is generated.
const SOURCE_ENDINGS: &str = "c cc cpp cs dart ex go h hpp ipynb java jsx kt php py r rb rs rst scala sh swift tex ts tsx vue";
/// A name that starts with one of these words was made for a moment.
const SCRATCH_WORDS: &str = "tmp temp scratch";

fn has(list: &str, word: &str) -> bool {
    !word.is_empty() && list.split_ascii_whitespace().any(|it| it == word)
}

fn ending(name: &str) -> &str {
    name.trim_start_matches('.')
        .rsplit_once('.')
        .map_or("", |(_, ending)| ending)
}

/// Many projects keep the scripts for their build in such a folder, and git then does not ignore it.
fn may_hold_scripts(folder: &str, status: Option<FileStatus>) -> bool {
    folder == "/build" && status == Some(FileStatus::Untracked)
}

pub(super) fn is_database(path: &str) -> bool {
    has("db sqlite sqlite3 duckdb", ending(file_name(path)))
}

pub(super) fn is_source(path: &str) -> bool {
    has(SOURCE_ENDINGS, ending(file_name(path))) && !path.ends_with(".d.ts")
}

/// Whether a path outside the project with this lower-case name in it is a tool's.
pub(crate) fn is_tool_folder(name: &str) -> bool {
    HOME_FOLDERS.iter().any(|glob| matches_path(glob, name))
}

/// A path without the folders above the project or the home, which may be `build` by chance.
pub(super) struct Name {
    path: String,
    is_in_project: bool,
}

impl Name {
    pub(super) fn new(places: &Places, path: &str) -> Self {
        let in_project = below(path, &places.project);
        Self {
            path: in_project
                .or(below(path, &places.home))
                .unwrap_or(path)
                .to_lowercase(),
            is_in_project: in_project.is_some(),
        }
    }

    /// Whether all that is in this folder can be made again. With no `status`, it must be so for any.
    pub(super) fn is_output_folder(&self, status: Option<FileStatus>) -> bool {
        !may_hold_scripts(&self.path, status) && self.has_output_folder(&self.path, status)
    }

    fn has_output_folder(&self, path: &str, status: Option<FileStatus>) -> bool {
        // Laravel keeps its caches there, beside what users have uploaded.
        let inside = path
            .split_once("/storage/framework/")
            .and_then(|it| it.1.split('/').next());
        if inside.is_some_and(|it| has("cache sessions testing views", it))
            && status.is_some_and(|it| it != FileStatus::Modified)
        {
            return true;
        }
        let mut is_source = false;
        path.split('/').any(|name| {
            let is_cache =
                name.starts_with(['.', '_']) && name.trim_end_matches('_').ends_with("cache");
            let stem = name.split(['-', '_']).next().unwrap_or(name);
            let is_output = has(OUTPUT_FOLDERS, name) || has("tmp temp venv .venv", stem);
            let found = match status {
                _ if is_cache || has(TOOL_FOLDERS, name) || name.ends_with(".egg-info") => true,
                None => false,
                // Built files are sometimes committed, and then change with each build.
                Some(FileStatus::Modified) => name == "dist",
                _ if !self.is_in_project => is_tool_folder(name),
                Some(FileStatus::Ignored) => {
                    let last = name.rsplit(['.', '-', '_']).next().filter(|it| *it != name);
                    is_output
                        || has("build dist cmake cache caches pods", stem)
                        || has("out build dist cache tmp", last.unwrap_or_default())
                }
                _ => is_output && !is_source,
            };
            is_source |= has(SOURCE_FOLDERS, name);
            found
        })
    }

    /// Whether this file can be made again, or was only made for a moment.
    pub(super) fn is_junk(&self, status: Option<FileStatus>) -> bool {
        let (folder, name) = self.path.rsplit_once('/').unwrap_or(("", &self.path));
        let (ending, first_word) = (
            ending(name),
            name.split(['.', '-', '_']).find(|it| !it.is_empty()),
        );
        let is_untracked = status.is_some_and(|it| it != FileStatus::Modified);
        let is_for_tests = is_database(name) && name.split(['.', '-', '_']).any(|it| it == "test");
        let is_report = ending == "sarif"
            || name
                .split_once("-report.")
                .is_some_and(|(tool, _)| has(REPORTING_TOOLS, tool));
        has(JUNK_NAMES, name)
            || is_untracked && self.is_in_project && is_report
            || has(JUNK_ENDINGS, ending)
            || name.ends_with('~')
            || name.contains(".log.")
            || is_untracked && (is_for_tests || has(SCRATCH_WORDS, first_word.unwrap_or_default()))
            || is_untracked
                && self.is_in_project
                && (has(OUTPUT_NAMES, name) || has(OUTPUT_ENDINGS, ending))
            || self.has_output_folder(folder, status)
                && !(may_hold_scripts(folder, status) && has("ps1 py rb sh", ending))
            || status == Some(FileStatus::Ignored)
                && self.is_in_project
                && self.is_generated(folder, name)
    }

    /// For a file that git ignores.
    fn is_generated(&self, folder: &str, name: &str) -> bool {
        let unpacked = COMPRESSED.iter().find_map(|it| name.strip_suffix(it));
        let is_data = has(DATA_ENDINGS, ending(unpacked.unwrap_or(name)))
            || self.path.contains(".git")
            || name.starts_with(".env");
        let is_program = !name.contains('.') && folder.len() < 2;
        let is_compiled = has(COMPILED_ENDINGS, ending(name))
            && !name.contains(".sql")
            && !name.contains(".tar.");
        let in_output = folder.split('/').any(|it| has(IGNORED_FOLDERS, it))
            && !folder.contains("upload")
            && !folder.contains("storage");
        // A checkout that git ignores is somebody's work, and no output.
        let in_checkout = folder.contains("worktree");
        !is_data
            && !in_checkout
            && (is_program || is_compiled || in_output || name.contains("generated"))
    }

    /// The file of which this one may be a spare copy, as `sed -i.bak` leaves one.
    pub(super) fn original(path: &str) -> Option<&str> {
        let original = [".bak", ".backup", ".old"]
            .iter()
            .find_map(|it| path.strip_suffix(it))?;
        (!has(DATA_ENDINGS, ending(file_name(original)))).then_some(original)
    }
}
