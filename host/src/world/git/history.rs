//! Branches, and the commits that only they have.

use std::collections::{BTreeMap, BTreeSet};

use gix::ObjectId;
use gix::refs::{Category, FullName, PartialName};
use hookwall_kernel::calls::{GitError, Repository};

use super::open::{Checkout, Error, Result};

const MAX_COUNT: usize = 1000;
/// Of more branches than this at once, none is tested for having been squashed.
const MAX_SQUASHED: usize = 16;
const NOT_FOUND: Error = Error(GitError::NotFound);

pub(super) fn describe(checkout: &Checkout) -> Result<Repository> {
    let find = |name: &str| checkout.repo.try_find_reference(name).ok().flatten();
    let named_by_origin = find("refs/remotes/origin/HEAD").and_then(|head| {
        let target = head.target().try_name()?.as_bstr().to_string();
        Some(target.strip_prefix("refs/remotes/origin/")?.into())
    });
    let exists = |name: &&str| {
        ["heads", "remotes/origin"]
            .iter()
            .any(|group| find(&format!("refs/{group}/{name}")).is_some())
    };
    let usual = || {
        ["main", "master", "trunk"]
            .into_iter()
            .find(exists)
            .map(Into::into)
    };
    Ok(Repository {
        root: hookwall_platform::path::for_plugins(&checkout.root),
        branch: (checkout.repo.head_name()?).map(|name| name.shorten().to_string()),
        default_branch: named_by_origin.or_else(usual),
    })
}

pub(super) fn unique(checkout: &Checkout, branches: &[String], kept: Option<&str>) -> Result<u32> {
    let (mut names, mut tips) = (Vec::new(), Vec::new());
    for branch in branches {
        checkout.check_cancelled()?;
        let mut reference = find_branch(&checkout.repo, branch)?;
        tips.push(reference.peel_to_commit()?.id);
        // Peeling has followed `HEAD` to its branch.
        names.push(reference.name().to_owned());
    }
    names.sort();
    let is_other = |name: &FullName| names.binary_search(name).is_err() && !is_stash(name);
    // A damaged reference keeps no commit alive.
    let mut hidden = Vec::from_iter(commits(checkout, is_other)?.into_iter().flatten());
    if let Some(kept) = kept {
        hidden.push(find_revision(&checkout.repo, kept).ok_or(NOT_FOUND)?);
    }
    let unique = count(checkout, tips.clone(), hidden.clone())?;
    if unique == 0 {
        return Ok(0);
    }
    // Each branch has a fork of its own.
    let is_few = tips.len() <= MAX_SQUASHED;
    let is_squashed = |tip: &ObjectId| {
        let trees = is_few.then(|| squashed_trees(checkout, *tip, &hidden));
        matches!((trees, tree(checkout, *tip)), (Some(Ok(trees)), Ok(own)) if trees.contains(&own))
    };
    let (merged, left): (Vec<_>, Vec<_>) = tips.into_iter().partition(is_squashed);
    match merged.is_empty() {
        true => Ok(unique),
        false => count(checkout, left, [hidden, merged].concat()),
    }
}

/// The trees of the latest commits that `others` have and `tip` lacks. A branch that ends in one of
/// these has been squashed into that commit. Those from before the fork are left out, since a
/// branch that has undone its work ends in one of them.
fn squashed_trees(
    checkout: &Checkout,
    tip: ObjectId,
    others: &[ObjectId],
) -> Result<BTreeSet<ObjectId>> {
    let walk = (checkout.repo.rev_walk(others.iter().copied())).with_hidden([tip]);
    let (mut trees, mut parents) = (BTreeMap::new(), BTreeMap::new());
    // A commit that cannot be read, as at the end of a shallow clone, keeps nothing.
    for commit in walk.all()?.take(MAX_COUNT).flatten() {
        checkout.check_cancelled()?;
        if let [parent] = commit.parent_ids[..]
            && let (Ok(own), Ok(before)) = (tree(checkout, commit.id), tree(checkout, parent))
        {
            trees.insert(commit.id, own);
            parents.insert(parent, before);
        }
    }
    parents.retain(|parent, _| !trees.contains_key(parent));
    let at_forks = BTreeSet::from_iter(parents.into_values());
    Ok(&BTreeSet::from_iter(trees.into_values()) - &at_forks)
}

fn tree(checkout: &Checkout, commit: ObjectId) -> Result<ObjectId> {
    Ok(checkout.repo.find_commit(commit)?.tree_id()?.detach())
}

pub(super) fn unpushed(checkout: &Checkout) -> Result<u32> {
    let is_local =
        |name: &FullName| name.category() == Some(Category::LocalBranch) || is_stash(name);
    let mut tips = (commits(checkout, is_local)?.into_iter()).collect::<Result<Vec<_>>>()?;
    // A shallow clone of a tag has no remote branch, and no branch of its own either.
    let has_branch = !tips.is_empty() || checkout.repo.head_name()?.is_some();
    tips.extend(checkout.repo.head()?.id().map(|id| id.detach()));
    let is_upstream = |name: &FullName| match name.category() {
        Some(Category::RemoteBranch) => true,
        Some(Category::Tag) => !has_branch,
        _ => false,
    };
    count(
        checkout,
        tips,
        commits(checkout, is_upstream)?
            .into_iter()
            .flatten()
            .collect(),
    )
}

fn is_stash(name: &FullName) -> bool {
    name.as_bstr() == "refs/stash"
}

fn find_branch<'a>(repo: &'a gix::Repository, branch: &str) -> Result<gix::Reference<'a>> {
    if branch == "HEAD" && repo.head()?.is_unborn() {
        return Err(NOT_FOUND);
    }
    // A tag of the same name must not stand in for a branch.
    for group in ["refs/heads/", "refs/remotes/", ""] {
        let name = format!("{group}{branch}");
        PartialName::try_from(name.as_str()).map_err(|_| NOT_FOUND)?;
        if let Some(reference) = repo.try_find_reference(name.as_str())? {
            return Ok(reference);
        }
    }
    Err(NOT_FOUND)
}

fn find_revision(repo: &gix::Repository, revision: &str) -> Option<ObjectId> {
    let revision: &str = match revision.strip_prefix("HEAD").unwrap_or(revision) {
        "@{u}" | "@{upstream}" => &upstream(repo)?,
        _ => revision,
    };
    // These forms search the history's messages or name files, which a plugin may not read.
    if revision.contains(':') || revision.contains("^{") {
        return None;
    }
    let commit = repo.rev_parse_single(format!("{revision}^{{commit}}").as_str());
    Some(commit.ok()?.detach())
}

/// The present branch's upstream. The library cannot find it, since it is told to trust no setting.
fn upstream(repo: &gix::Repository) -> Option<String> {
    let (branch, settings) = (repo.head_name().ok()??, repo.config_snapshot());
    let setting = |key| settings.string(format!("branch.{}.{key}", branch.shorten()).as_str());
    let (remote, merge) = (setting("remote")?, setting("merge")?.to_string());
    Some(format!(
        "refs/remotes/{remote}/{}",
        merge.strip_prefix("refs/heads/")?
    ))
}

/// The commit of each reference that `is_wanted`, and an error for each that is damaged. One that
/// only names another is left out.
fn commits(
    checkout: &Checkout,
    is_wanted: impl Fn(&FullName) -> bool,
) -> Result<Vec<Result<ObjectId>>> {
    let mut commits = Vec::new();
    for reference in checkout.repo.references()?.all()? {
        checkout.check_cancelled()?;
        match reference {
            Ok(mut it) if it.try_id().is_some() && is_wanted(&it.name().to_owned()) => {
                commits.push(
                    it.peel_to_commit()
                        .map(|commit| commit.id)
                        .map_err(Into::into),
                );
            }
            Ok(_) => {}
            Err(_) => commits.push(Err(Error(GitError::Unreadable))),
        }
    }
    Ok(commits)
}

fn count(checkout: &Checkout, tips: Vec<ObjectId>, hidden: Vec<ObjectId>) -> Result<u32> {
    let mut count = 0;
    for commit in checkout
        .repo
        .rev_walk(tips)
        .with_hidden(hidden)
        .all()?
        .take(MAX_COUNT)
    {
        commit?;
        count += 1;
    }
    Ok(count)
}
