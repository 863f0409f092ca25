//! How a plugin differs from the version that was approved.

use crate::report::{Changes, Enforced, Identity, Signed};
use crate::sampling::Answers;

/// What is known of one version.
pub(crate) struct Version<'a> {
    pub(crate) enforced: &'a Enforced,
    pub(crate) answers: &'a Answers,
}

pub(crate) fn between(
    (old_identity, old): (Identity, Version),
    (new_identity, new): (&Identity, Version),
) -> Changes {
    let [old_grants, new_grants] = [&old, &new].map(|version| {
        Vec::from_iter(
            version
                .enforced
                .powers
                .iter()
                .flat_map(|power| power.asked.clone()),
        )
    });
    let [was_reachable, is_reachable] = [&old, &new].map(|version| {
        let powers = version.enforced.powers.iter();
        Vec::from_iter(
            powers
                .filter(|power| power.reachable)
                .map(|power| power.name),
        )
    });
    let both = Vec::from_iter(
        (new.answers.iter())
            .filter_map(|(key, after)| Some((&key.1, old.answers.get(key)?, after))),
    );
    let verdicts = both
        .iter()
        .filter_map(|(event, before, after)| before.change(after, event));
    let is_kept = |old: &Signed| {
        new_identity
            .signatures
            .iter()
            .any(|new| is_same_key(old, new))
    };
    Changes {
        new_grants: without(&new_grants, &old_grants),
        dropped_grants: without(&old_grants, &new_grants),
        new_events: without(&new.enforced.events, &old.enforced.events),
        dropped_events: without(&old.enforced.events, &new.enforced.events),
        newly_reachable: without(&is_reachable, &was_reachable),
        // The first is the author's. A reviewer's countersignature is yet to come.
        signer_changed: old_identity
            .signatures
            .first()
            .is_some_and(|old| !is_kept(old)),
        compared: both.len() as u64,
        verdicts: verdicts.collect(),
        old: old_identity,
    }
}

/// Anybody can give a key the id of another, so ids count only where the old key is not known.
fn is_same_key(old: &Signed, new: &Signed) -> bool {
    match old.signer {
        Some(signer) => new.signer == Some(signer),
        None => old.key_id == new.key_id,
    }
}

fn without<T: Clone + PartialEq>(all: &[T], known: &[T]) -> Vec<T> {
    all.iter()
        .filter(|item| !known.contains(item))
        .cloned()
        .collect()
}
