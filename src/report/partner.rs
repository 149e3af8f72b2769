//! Which row a row is compared with: the first that has the same settings or, failing that, the
//! same but for a few that are overlooked, a step at a time.

use std::collections::{HashMap, HashSet, VecDeque};

use super::fields::{self, GROUP, PAUSE_GOAL, PAUSE_THREADS, SETTINGS, TRACK};
use super::group;
use super::results::Row;

const OF_REFINEMENT: &[&str] = &["refiners", "backlog", "defer_young", "buffer"];
const OF_SETS: &[&str] = &["shards", "remset_budget"];

/// Each row's partner, by the row's identity.
pub(super) type Partners<'a> = HashMap<*const Row, &'a Row>;

/// Partners among `bases`, which are the rows of the same run with one value of `field`. A row has
/// none at another place on one of the `axes`.
pub(super) fn within_a_run<'a>(
    rows: &[&'a Row],
    bases: &[&'a Row],
    field: &str,
    axes: &[&str],
) -> Partners<'a> {
    let mut settings = fields::dimensions();
    // A set that is swept is the baseline at its first value only.
    let is_moot = |it: &&str| field == "remset" && OF_SETS.contains(it) && !axes.contains(it);
    settings.retain(|it| *it != field && !is_moot(it));
    let mut partners = Partners::new();
    for kind in group::by(rows, &["barrier", "remset"]) {
        // The other steps are for defaults that depend on the barrier or the set.
        let lacking = one_side_lacks(&kind, bases, &settings);
        let steps = [&lacking[..], &["defer_young"], OF_REFINEMENT, &[PAUSE_GOAL], OF_SETS];
        partners.extend(closest(&kind, bases, &settings, &steps, false));
    }
    for axis in axes.iter().filter(|axis| **axis != field) {
        let is_swept = group::varies(bases, axis);
        for row in rows.iter().filter(|row| is_swept || row.applies(axis)) {
            let differs = |base: &&Row| base.applies(axis) && base.key(axis) != row.key(axis);
            if partners.get(&row.identity()).is_some_and(differs) {
                partners.remove(&row.identity());
            }
        }
    }
    partners
}

/// Partners for `new` among `old`, each taken once. Repeats pair in order.
pub(super) fn across_runs<'a>(new: &[&'a Row], old: &[&'a Row], loose: &[&[&str]]) -> Partners<'a> {
    let kinds = group::by(old, &["barrier"]);
    let old: HashMap<_, _> = kinds.iter().map(|kind| (kind[0].key("barrier"), kind)).collect();
    let mut partners = Partners::new();
    for new in group::by(new, &["barrier"]) {
        if let Some(old) = old.get(&new[0].key("barrier")) {
            let [idle, guessed] = overlooked_across_runs(&new, old);
            let steps = [&[&idle[..]], loose, &[&guessed]].concat();
            partners.extend(closest(&new, old, &SETTINGS, &steps, true));
        }
    }
    partners
}

/// The settings that one run gives a barrier although they have no effect on it, and those that
/// one run does not record or has other defaults for. Neither side may be empty.
pub(super) fn overlooked_across_runs(new: &[&Row], old: &[&Row]) -> [Vec<&'static str>; 2] {
    let of_a_floor = [OF_SETS, &["remset", GROUP]].concat();
    let idle = [OF_REFINEMENT, if new[0].is_floor() { &of_a_floor } else { &[] }].concat();
    let mut guessed = one_side_lacks(new, old, &[PAUSE_THREADS]);
    if new[0].facts.is_drained != old[0].facts.is_drained {
        guessed.extend(["scan", TRACK, GROUP]);
    }
    [one_side_lacks(new, old, &idle), guessed]
}

fn one_side_lacks<'s>(one: &[&Row], other: &[&Row], settings: &[&'s str]) -> Vec<&'s str> {
    let lacks = |rows: &[&Row], setting| rows.iter().all(|row| row.get(setting).is_null());
    settings.iter().copied().filter(|it| lacks(one, *it) || lacks(other, *it)).collect()
}

fn closest<'a>(
    rows: &[&'a Row],
    others: &[&'a Row],
    settings: &[&str],
    steps: &[&[&str]],
    each_once: bool,
) -> Partners<'a> {
    let (mut settings, mut partners, mut taken) =
        (settings.to_vec(), Partners::new(), HashSet::new());
    for overlooked in [&[][..]].iter().chain(steps) {
        if partners.len() == rows.len() {
            break;
        }
        settings.retain(|setting| !overlooked.contains(setting));
        let mut waiting: HashMap<_, VecDeque<&Row>> = HashMap::new();
        for other in others.iter().filter(|other| !taken.contains(&other.identity())) {
            waiting.entry(other.keys(&settings)).or_default().push_back(other);
        }
        for row in group::matching(rows, |row| !partners.contains_key(&row.identity())) {
            let Some(alike) = waiting.get_mut(&row.keys(&settings)) else { continue };
            let Some(&partner) = alike.front() else { continue };
            partners.insert(row.identity(), partner);
            if each_once {
                alike.pop_front();
                taken.insert(partner.identity());
            }
        }
    }
    partners
}
