//! Which old row each new row is compared with.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::report::fields::{GROUP, SETTINGS, TRACK};
use crate::report::results::{Key, ResultFile, Row};

pub(super) const PAUSE_THREADS: &str = "pause_threads";

/// The settings that a match may overlook, in each of three passes: the closest rows pair first.
pub(super) const OVERLOOKED: [&[&str]; 3] = [&[], &["seed"], &["seed", "stores"]];

/// Older files carry these even for a barrier that they have no effect on.
const OF_REFINEMENT: [&str; 4] = ["refiners", "backlog", "defer_young", "buffer"];

/// A row with no barrier carries these, which place it beside its rivals.
const OF_SETS: [&str; 5] = ["remset", "shards", "remset_budget", GROUP, PAUSE_THREADS];

/// Format 2 added the first, and changed the defaults of the others.
const OF_THE_FORMAT: [&str; 3] = ["scan", TRACK, GROUP];

/// Compares the settings of two files' rows.
pub(super) struct Matcher<'a> {
    old: &'a ResultFile,
    new: &'a ResultFile,
    /// Each barrier and setting that one of the files never has together.
    moot: HashSet<(Key<'a>, &'static str)>,
}

impl<'a> Matcher<'a> {
    pub fn new(old: &'a ResultFile, new: &'a ResultFile) -> Self {
        Self { old, new, moot: moot_settings(old).chain(moot_settings(new)).collect() }
    }

    /// The index of each new row and of its old one, in that order. Repeats pair in order.
    pub fn pairs(&self, overlooked: &[&[&str]]) -> Vec<(usize, usize)> {
        let (old, new) = (self.old, self.new);
        let mut pairs = Vec::new();
        let (mut old_taken, mut new_taken) = (HashSet::new(), HashSet::new());
        for settings in self.passes(overlooked) {
            let (old_keys, new_keys) = (self.keys(old, &settings), self.keys(new, &settings));
            let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
            for index in (0..old.rows.len()).filter(|index| !old_taken.contains(index)) {
                waiting.entry(&old_keys[index]).or_default().push_back(index);
            }
            let mut found = HashMap::new();
            for (index, keys) in new_keys.iter().enumerate() {
                let waiting = waiting.get_mut(keys).filter(|_| !new_taken.contains(&index));
                if let Some(partner) = waiting.and_then(VecDeque::pop_front) {
                    pairs.push((index, partner));
                    new_taken.insert(index);
                    old_taken.insert(partner);
                    found.entry(keys).or_insert((index, partner));
                }
            }
            // A sweep of a setting with no effect has several rows for the other file's one.
            for (index, row) in old.rows.iter().enumerate() {
                let pair = found.get(&old_keys[index]).filter(|_| self.has_moot_setting(row));
                pairs.extend(pair.filter(|_| old_taken.insert(index)).map(|it| (it.0, index)));
            }
            for (index, row) in new.rows.iter().enumerate() {
                let pair = found.get(&new_keys[index]).filter(|_| self.has_moot_setting(row));
                pairs.extend(pair.filter(|_| new_taken.insert(index)).map(|it| (index, it.1)));
            }
        }
        pairs.sort_unstable();
        pairs
    }

    pub fn explain_mismatch(&self) -> String {
        let (old, new) = (self.old, self.new);
        if let Some(empty) = [old, new].into_iter().find(|file| file.rows.is_empty()) {
            return format!("{} holds none", empty.name);
        }
        let settings = self.passes(&OVERLOOKED).pop().unwrap_or_default();
        let differences = |row: &'a Row| -> Vec<&str> {
            let differs = |name: &&'static str| self.key(row, name) != self.key(&new.rows[0], name);
            settings.iter().copied().filter(differs).collect()
        };
        let fewest = old.rows.iter().map(differences).min_by_key(Vec::len).unwrap_or_default();
        let (old, new) = (&old.name, &new.name);
        format!("the first in {new} differs from the closest in {old} in {}", fewest.join(", "))
    }

    /// The settings that must be equal in each pass. A guess at the pause's threads orders the
    /// matches, and rules none out.
    fn passes(&self, overlooked: &[&[&str]]) -> Vec<Vec<&'static str>> {
        let is_guessed =
            |file: &ResultFile| file.rows.iter().all(|row| row.get(PAUSE_THREADS).is_null());
        let mut guessed = Vec::new();
        if is_guessed(self.old) || is_guessed(self.new) {
            guessed.push(PAUSE_THREADS);
        }
        if self.old.format != self.new.format {
            guessed.extend(OF_THE_FORMAT);
        }
        let pass = |(guessed, overlooked): (&[&str], &&[&str])| {
            let counts = |name: &&str| !guessed.contains(name) && !overlooked.contains(name);
            SETTINGS.into_iter().filter(counts).collect()
        };
        itertools::iproduct!([&[][..], &guessed[..]], overlooked).map(pass).collect()
    }

    fn keys(&self, file: &'a ResultFile, settings: &[&'static str]) -> Vec<Vec<Key<'a>>> {
        let keys = |row| settings.iter().map(|setting| self.key(row, setting)).collect();
        file.rows.iter().map(keys).collect()
    }

    fn key(&self, row: &'a Row, setting: &'static str) -> Key<'a> {
        match (setting, row.key(setting)) {
            _ if self.moot.contains(&(row.key("barrier"), setting)) => Key::Null,
            (PAUSE_THREADS, Key::Null) => {
                row.facts.pause_threads.map_or(Key::Null, |threads| Key::Number(threads.to_bits()))
            }
            (_, key) => key,
        }
    }

    fn has_moot_setting(&self, row: &'a Row) -> bool {
        let is_moot = |setting| self.moot.contains(&(row.key("barrier"), setting));
        may_be_moot(row).any(|setting| is_moot(setting) && !row.get(setting).is_null())
    }
}

/// What rows must at least share to be paired with no setting overlooked.
pub(super) fn loads(file: &ResultFile) -> HashSet<Vec<Key<'_>>> {
    let is_firm = |setting: &&str| {
        ![&OF_REFINEMENT[..], &OF_SETS, &OF_THE_FORMAT].iter().any(|it| it.contains(setting))
    };
    let settings = Vec::from_iter(SETTINGS.into_iter().filter(is_firm));
    file.rows.iter().map(|row| row.keys(&settings)).collect()
}

fn may_be_moot(row: &Row) -> impl Iterator<Item = &'static str> {
    OF_REFINEMENT.into_iter().chain(OF_SETS.into_iter().filter(|_| row.is_floor()))
}

fn moot_settings(file: &ResultFile) -> impl Iterator<Item = (Key<'_>, &'static str)> {
    let mut is_moot = HashMap::new();
    for row in &file.rows {
        for setting in may_be_moot(row) {
            *is_moot.entry((row.key("barrier"), setting)).or_insert(true) &=
                row.get(setting).is_null();
        }
    }
    is_moot.into_iter().filter_map(|(pair, is_moot)| is_moot.then_some(pair))
}
