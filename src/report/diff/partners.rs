//! Which old row each new row is compared with.

use std::collections::{HashMap, VecDeque};

use crate::report::fields::{GROUP, GROUP_OF_OLDER_ROWS, SETTINGS, TRACK, TRACK_OF_OLDER_ROWS};
use crate::report::results::{Key, ResultFile, Row};

pub(super) const PAUSE_THREADS: &str = "pause_threads";

/// The settings that a match may overlook, in each of three passes: the closest rows pair first.
const OVERLOOKED: [&[&str]; 3] = [&[], &["seed"], &["seed", "stores"]];

/// For each new row, the index of its old one. Repeats of the same settings pair in order.
pub(super) fn find_partners(old: &ResultFile, new: &ResultFile) -> Vec<Option<usize>> {
    let mut partners = vec![None; new.rows.len()];
    let mut taken = vec![false; old.rows.len()];
    for settings in passes(old, new) {
        let keys = |file, row| Vec::from_iter(settings.iter().map(|name| key(file, row, name)));
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, row) in old.rows.iter().enumerate().filter(|&(index, _)| !taken[index]) {
            waiting.entry(keys(old, row)).or_default().push_back(index);
        }
        for (row, partner) in new.rows.iter().zip(&mut partners).filter(|(_, it)| it.is_none()) {
            *partner = waiting.get_mut(&keys(new, row)).and_then(VecDeque::pop_front);
            if let Some(index) = *partner {
                taken[index] = true;
            }
        }
    }
    partners
}

pub(super) fn explain_mismatch(old: &ResultFile, new: &ResultFile) -> String {
    if let Some(empty) = [old, new].into_iter().find(|file| file.rows.is_empty()) {
        return format!("{} holds none", empty.name);
    }
    let settings = passes(old, new).pop().unwrap_or_default();
    let differences = |row: &Row| -> Vec<&str> {
        let differs = |name: &&str| key(old, row, name) != key(new, &new.rows[0], name);
        settings.iter().copied().filter(differs).collect()
    };
    let fewest = old.rows.iter().map(differences).min_by_key(Vec::len).unwrap_or_default();
    let (old, new) = (&old.name, &new.name);
    format!("the first in {new} differs from the closest in {old} in {}", fewest.join(", "))
}

/// Where a row does not record them, they were most likely one for each core.
pub(super) fn pause_threads(file: &ResultFile, row: &Row) -> Option<f64> {
    row.number(PAUSE_THREADS).or_else(|| file.machine.get("cores")?.as_f64())
}

/// The settings that must be equal in each pass. A guess at the pause's threads orders the
/// matches, and rules none out.
fn passes(old: &ResultFile, new: &ResultFile) -> Vec<Vec<&'static str>> {
    let is_guessed = |file: &ResultFile| file.rows.iter().all(|it| it.get(PAUSE_THREADS).is_null());
    let guessed: &[_] = if is_guessed(old) || is_guessed(new) { &[PAUSE_THREADS] } else { &[] };
    let pass = |(guessed, overlooked): (&[&str], &[&str])| {
        let counts = |name: &&str| !guessed.contains(name) && !overlooked.contains(name);
        SETTINGS.into_iter().filter(counts).collect()
    };
    itertools::iproduct!([&[][..], guessed], OVERLOOKED).map(pass).collect()
}

fn key<'a>(file: &ResultFile, row: &'a Row, setting: &str) -> Key<'a> {
    match (setting, row.key(setting)) {
        (TRACK, Key::Null) => Key::Text(TRACK_OF_OLDER_ROWS.into()),
        (GROUP, Key::Null) => Key::Text(GROUP_OF_OLDER_ROWS.into()),
        (PAUSE_THREADS, Key::Null) => {
            pause_threads(file, row).map_or(Key::Null, |threads| Key::Number(threads.to_bits()))
        }
        (_, key) => key,
    }
}
