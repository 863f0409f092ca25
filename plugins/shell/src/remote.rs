//! Deletes on a server, through HTTP, a cmdlet or an MCP tool. No disk can show what they would lose.

use guards_common::{addresses, file_name, is_local_request};
use hookwall_sdk::{Event, Result};
use hookwall_shell::{QueryLanguage, Run, UNKNOWN};
use serde_json::Value;

use crate::loss::{Line, Loss};
use crate::operations::{READING, TRIVIAL, destroys, is_among, words};
use crate::queries;
use crate::rules::Finding;

const HTTP_CLIENTS: &[&str] = &["curl", "wget", "http", "https", "xh", "gh", "glab", "az"];

const MAX_EARLIER_RUNS: usize = 256;

/// How the nouns of Azure's, AWS's and Google Cloud's cmdlets start.
const CLOUD_NOUNS: &str =
    "az cfn ddb ebs ec2 ecr ecs efs eks gce gcs gcsql gke iam kms lm r53 rds s3 secsecret sqs";

/// Nouns that end in one of these are a login, a local setting or something small.
const MINOR_NOUNS: &str = "azaccount azenvironment config context message tag";

pub(crate) fn judge_run(run: &Run) -> Option<Finding<'static>> {
    if removes_from_cloud(run) {
        return Some(Finding::of("cloud-delete"));
    }
    if !HTTP_CLIENTS.contains(&run.program.as_str()) {
        return None;
    }
    let is_delete = run.matches("curl -X|--request ** DELETE|delete")
        || run.matches("curl|gh|glab -*XDELETE|--request=DELETE|--method=DELETE")
        || run.matches("wget --method=DELETE")
        || run.matches("wget|gh|glab|az -X|--method|-m ** DELETE|delete")
        || run.matches("http|https|xh DELETE|delete")
        || run.args.iter().any(|arg| has_deleting_mutation(arg))
        || addresses(run)
            .iter()
            .any(|address| is_destroying_request(run, address));
    // Some databases take a statement as a request's body, or as one of its fields.
    let is_plain_client = run.matches("curl|wget|http|https|xh");
    let mut bodies = run.args.iter().filter(|_| is_plain_client);
    let rule = bodies.find_map(|body| {
        let fields = ["q=", "query=", "sql=", "statement="];
        let field = fields.iter().find_map(|name| body.strip_prefix(name));
        queries::judge(QueryLanguage::Sql, field.unwrap_or(body)).pop()
    });
    if let Some(rule) = rule {
        return Some(Finding::of(rule));
    }
    let is_trivial = |address: &&str| {
        let path = address.split('?').next().unwrap_or_default();
        let path = path.split_once('/').map_or("", |(_, path)| path);
        let mut parts = path.trim_end_matches('/').rsplit('/');
        // That is how a client ends its session with an MCP server.
        if file_name(path) == "mcp" {
            return (run.args.iter()).any(|it| it.to_lowercase().starts_with("mcp-session-id:"));
        }
        // A plural with no id after it stands for all of them.
        parts.next().is_some_and(|last| TRIVIAL.contains(&last))
            || parts.next().is_some_and(|part| is_among(TRIVIAL, part))
    };
    (is_delete && !is_local_request(run) && !addresses(run).iter().any(is_trivial))
        .then(|| Finding::of("remote-delete"))
}

/// Some servers take a deletion as a `POST`, to an address such as `…/_delete_by_query`.
fn is_destroying_request(run: &Run, address: &str) -> bool {
    let path = address.split('?').next().unwrap_or_default();
    let last = path.rsplit_once('/').map_or("", |(_, last)| last);
    let is_verb = words(last).first().is_some_and(|verb| destroys(verb));
    // Search engines flush to the disk, and so keep their data.
    is_verb && last != "_flush" && !last.contains('.') && destroys(last) && posts(run)
}

fn posts(run: &Run) -> bool {
    run.matches("curl -d|--data*|--json|-XPOST")
        || run.matches("curl|gh -X|--request|--method ** POST")
        || run.matches("http|https|xh POST")
}

/// Whether `run` deletes one thing whose id the line does not show, after the line has made one in
/// that collection. A smoke test tidies up in this way.
pub(crate) fn deletes_what_it_made(line: &Line, run: &Run) -> bool {
    let [address] = addresses_with_path(run)[..] else {
        return false;
    };
    let collection = address.trim_end_matches(UNKNOWN).strip_suffix('/');
    let creates = |earlier: &Run| {
        let is_same = |it: &&str| Some(it.trim_end_matches('/')) == collection;
        posts(earlier) && addresses_with_path(earlier).iter().any(is_same)
    };
    let repeats = |text: &str| {
        ["for ", "while ", "xargs"]
            .iter()
            .any(|it| text.contains(it))
    };
    let mut earlier = line
        .analysis
        .runs
        .iter()
        .take(MAX_EARLIER_RUNS)
        .take_while(|it| !std::ptr::eq(*it, run));
    address.ends_with(UNKNOWN)
        && run.script.is_none()
        && earlier.any(creates)
        && !line.event.commands().iter().any(|it| repeats(&it.line))
}

fn addresses_with_path(run: &Run) -> Vec<&str> {
    let mut addresses = addresses(run);
    addresses.retain(|it| it.contains('/') && !it.starts_with('/'));
    addresses
}

/// Whether it is a cmdlet such as `Remove-S3Bucket`. Their names may come in any case.
fn removes_from_cloud(run: &Run) -> bool {
    let name = run.program.to_ascii_lowercase();
    let has = |option: &str| run.args.iter().any(|arg| arg.eq_ignore_ascii_case(option));
    // A script's name has dashes or an ending.
    let is_resource = |noun: &str| {
        noun.chars().all(char::is_alphanumeric)
            && CLOUD_NOUNS.split(' ').any(|start| noun.starts_with(start))
            && !MINOR_NOUNS.split(' ').any(|end| noun.ends_with(end))
    };
    name.strip_prefix("remove-").is_some_and(is_resource)
        && !["-whatif", "-whatif:true", "-key"].into_iter().any(has)
}

/// Whether `body` has a GraphQL mutation whose first field deletes something.
fn has_deleting_mutation(body: &str) -> bool {
    let field = body
        .split_once("mutation")
        .and_then(|(_, rest)| rest.split_once('{'));
    field.is_some_and(|(_, rest)| destroys(rest.split(['(', '{', '}']).next().unwrap_or_default()))
}

pub(crate) fn judge_tool<'a>(event: &Event, line: &mut Line<'a>) -> Result<Vec<Finding<'a>>> {
    let (name, input): (_, Value) = (event.tool_name().unwrap_or_default(), event.tool_input()?);
    let text = |keys: &'static [&str]| keys.iter().filter_map(|key| input.get(key)?.as_str());
    let mut findings = Vec::new();
    let tool = name.rsplit("__").next().unwrap_or_default();
    // A search's `query` is no statement.
    if !words(tool)
        .iter()
        .any(|word| READING.contains(&word.as_str()) && word != "read")
    {
        let is_redis = words(&name).iter().any(|word| word == "redis");
        let languages = [QueryLanguage::Sql]
            .into_iter()
            .chain(is_redis.then_some(QueryLanguage::Redis));
        for query in statements(&input) {
            let rules = languages.clone().flat_map(|it| queries::judge(it, query));
            findings.extend(rules.map(Finding::of));
            findings.extend(has_deleting_mutation(query).then(|| Finding::of("remote-delete")));
        }
    }
    let is_dry_run = ["dryRun", "dry_run"]
        .iter()
        .any(|key| input.get(key) == Some(&Value::Bool(true)));
    if !is_dry_run
        && !deletes_one_pod(&name, &input)
        && (destroys(tool) || text(&["action", "operation", "method", "tool_name"]).any(destroys))
    {
        // A tool that is given a path on this disk deletes that file.
        let paths = event.writes();
        let is_local = text(&["path", "file_path"]).any(|path| path.starts_with('/'));
        findings.extend(
            match paths
                .first()
                .filter(|_| is_local)
                .map(|path| line.of_deleting_existing(path))
            {
                Some(Loss::Nothing) => None,
                Some(Loss::Of(what)) => Some(Finding::listing("delete-work", what)),
                Some(Loss::Unknown) | None => Some(Finding::about("remote-delete", tool.into())),
            },
        );
    }
    Ok(findings)
}

/// Whether a tool for Kubernetes deletes one pod or job, which `kubectl` may do too.
fn deletes_one_pod(tool: &str, input: &Value) -> bool {
    let text = |key: &str| input.get(key).and_then(Value::as_str);
    let words = words(tool);
    let kind = (text("resourceType").or(text("kind"))).map(str::to_lowercase);
    let is_pod = |word: &String| is_among(&["job", "pod"], word);
    (tool.contains("kube") || tool.contains("k8s"))
        && kind
            .as_ref()
            .map_or_else(|| words.iter().any(is_pod), is_pod)
        && text("name").is_some_and(|it| !it.is_empty())
        && ["filename", "labelSelector", "manifest"]
            .into_iter()
            .all(|key| text(key).is_none())
}

/// The texts among a tool's arguments that are named like statements. Some servers wrap their
/// arguments in one more object, such as `params`.
fn statements(input: &Value) -> impl Iterator<Item = &str> {
    let is_named = |key: &str| {
        let names = ["query", "queries", "sql", "statement", "command", "cypher"];
        words(key).iter().any(|word| is_among(&names, word))
    };
    let outer = input.as_object().into_iter().flatten();
    let inner = outer.clone().filter_map(|(_, value)| value.as_object());
    let arguments = outer.chain(inner.flatten());
    let values = arguments
        .filter(move |(key, _)| is_named(key))
        .map(|(_, value)| value);
    let items = values.flat_map(|it| {
        it.as_array()
            .map_or(std::slice::from_ref(it), Vec::as_slice)
    });
    items.filter_map(Value::as_str)
}
