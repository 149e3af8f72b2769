use super::*;
use crate::heap::RegionKind::{Continuation, Free, Humongous, Old, Young};
use crate::workload::stream::Random;

pub(crate) const REGION: u64 = 1 << 20;

#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Record {
    Held(u64, u64),
    Store(Origin, u64, Option<u64>),
    Copy(Origin, u64, Vec<Option<u64>>),
}

pub(crate) type Intervals = Vec<(Vec<Record>, Ending)>;

impl Listener for Vec<Record> {
    fn held(&mut self, slot: u64, value: u64) {
        self.push(Record::Held(slot, value));
    }

    fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) {
        self.push(Record::Store(origin, slot, value));
    }

    fn copy(&mut self, origin: Origin, first_slot: u64, values: &[Option<u64>]) {
        self.push(Record::Copy(origin, first_slot, values.to_vec()));
    }
}

pub(crate) fn ending(kinds: &[RegionKind], collected: &[u32]) -> Ending {
    Ending {
        kinds: kinds.to_vec(),
        collected: collected.to_vec(),
        is_whole: true,
        vm_cards: None,
        vm_roots: None,
    }
}

pub(crate) fn origin(holder: u64) -> Origin {
    Origin { thread: 0, site: 0, holder, elided: false }
}

pub(crate) fn store(slot: u64, value: u64) -> Record {
    Record::Store(origin(slot), slot, Some(value))
}

/// A file with 100 sites, and each interval's counts.
pub(crate) fn write(intervals: &Intervals) -> Result<(Vec<u8>, Vec<Counts>)> {
    let header =
        Header { region_size: REGION, card_size: 512, reference_size: 4, source: "a test".into() };
    let (mut writer, mut counts) = (Writer::new(Vec::new(), &header)?, Vec::new());
    (0..100).try_for_each(|line| writer.site(&format!("Test.main:{line}")).map(drop))?;
    for (records, ending) in intervals {
        for record in records {
            match *record {
                Record::Held(slot, value) => writer.held(slot, value),
                Record::Store(origin, slot, value) => writer.store(origin, slot, value),
                Record::Copy(origin, slot, ref values) => writer.copy(origin, slot, values),
            }?;
        }
        counts.push(writer.end_interval(ending)?);
    }
    Ok((writer.finish()?, counts))
}

fn read(bytes: &[u8]) -> Result<Intervals> {
    let (mut reader, mut intervals) = (Reader::new(bytes)?, Vec::new());
    loop {
        let mut records = Vec::new();
        let Some(ending) = reader.next_interval(&mut records)? else { return Ok(intervals) };
        records.sort_by_key(|record| !matches!(record, Record::Held(..)));
        intervals.push((records, ending));
    }
}

/// Held references, then `stores` of every kind, in two old regions and two young ones.
pub(crate) fn random_interval(seed: u64, stores: usize) -> (Vec<Record>, Ending) {
    let mut random = Random::new(seed, 0);
    let mut below = |bound: u64| random.next() % bound;
    let mut records: Vec<_> =
        (0..stores as u64 / 2).map(|n| Record::Held(n * 4, below(4 * REGION) & !7)).collect();
    let mut holder = 0;
    for _ in 0..stores {
        if below(3) == 0 {
            holder = below(4) * REGION + (below(REGION - 4096) & !7);
        }
        let values: Vec<_> = (0..=below(2) * below(20))
            .map(|_| [None, Some(holder), Some(holder + 64), Some(below(4 * REGION) & !7)])
            .collect();
        let values: Vec<_> = values.into_iter().map(|choice| choice[below(4) as usize]).collect();
        let elided = holder >= 2 * REGION && below(2) == 0;
        let origin = Origin { thread: below(3) as u32, site: below(100) as u32, holder, elided };
        records.push(match values[..] {
            [value] => Record::Store(origin, holder + 4 * below(200), value),
            _ => Record::Copy(origin, holder + 16, values),
        });
    }
    (records, ending(&[Old, Old, Young, Young], &[2, 3]))
}

#[test]
fn what_is_written_is_read_back_across_chunks_and_intervals() {
    let intervals = vec![random_interval(1, 150_000), random_interval(2, 0), random_interval(3, 9)];
    assert!(read(&write(&intervals).unwrap().0).unwrap() == intervals);
}

#[test]
fn a_long_copy_comes_back_in_pieces() {
    let copy = |first, len| Record::Copy(origin(0), first, vec![Some(REGION); len]);
    let ending = ending(&[Old, Young], &[]);
    let (bytes, _) = write(&vec![(vec![copy(16, LONGEST_COPY + 1)], ending)]).unwrap();
    let pieces = [copy(16, LONGEST_COPY), copy(16 + 4 * LONGEST_COPY as u64, 1)];
    assert!(read(&bytes).unwrap()[0].0 == pieces);
}

#[test]
fn cards_are_those_that_g1_dirties() {
    let records = vec![
        store(0, REGION),
        store(508, 2 * REGION),
        store(512, 1024),
        Record::Store(origin(1024), 1024, None),
        store(REGION, 0),
        Record::Store(origin(2 * REGION), 3 * REGION, Some(2 * REGION)),
        Record::Copy(origin(2048), 2556, vec![None; 2]),
    ];
    let ending = ending(&[Old, Young, Humongous, Continuation], &[1]);
    assert_eq!(write(&vec![(records, ending)]).unwrap().1, [Counts { stores: 8, cards: 4 }]);
}

#[test]
fn roots_are_the_slots_that_point_into_the_collection_set_at_the_end() {
    let young = vec![
        Record::Held(0, REGION),
        Record::Held(4, REGION),
        store(4, 2 * REGION),
        store(8, REGION),
        store(8, REGION + 8),
        store(12, REGION),
        Record::Copy(origin(0), 12, vec![None, Some(REGION), Some(0)]),
        store(REGION, REGION + 8),
    ];
    // With no young region, the collection set is regions 1 and 11.
    let old =
        [(2, 1), (3, 11), (1, 11), (4, 10)].map(|(from, to)| store(from * REGION, to * REGION));
    let intervals = vec![
        (young, Ending { vm_roots: Some(5), ..ending(&[Old, Young, Old], &[1]) }),
        (old.to_vec(), ending(&[&[Free][..], &[Old; 11]].concat(), &[])),
    ];
    let roots = Recording::read(&write(&intervals).unwrap().0[..]).unwrap().roots().unwrap();
    assert_eq!(roots, [Roots { roots: 3, vm_roots: Some(5) }, Roots { roots: 2, vm_roots: None }]);
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused_with_its_place() {
    let (bytes, _) = write(&vec![random_interval(1, 20), random_interval(2, 20)]).unwrap();
    for length in 0..bytes.len() {
        let message = format!("{:#}", read(&bytes[..length]).unwrap_err());
        assert!(message.contains(&format!("cut off after {length} bytes")), "{message}");
    }
    for place in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[place] ^= 1 << (place % 8);
        let message = format!("{:#}", read(&damaged).unwrap_err());
        assert!(message.contains("at byte "), "{message}");
    }
    let longer = [&bytes[..], b"\n"].concat();
    assert!(format!("{:#}", read(&longer).unwrap_err()).contains("more follows its end"));
}

#[test]
fn addresses_must_suit_the_kinds() {
    let elided = Origin { elided: true, ..origin(0) };
    let cases = [
        (store(0, 2 * REGION), "0x200000 is in a free region"),
        (Record::Held(9 * REGION, 0), "0x900000 is in a free region"),
        (store(2, 0), "not a multiple of 4"),
        (store(0, 1 << 41), "past the limit"),
        (Record::Store(elided, 8, Some(REGION)), "with no barrier"),
        (Record::Store(origin(16), 8, None), "before its object"),
        (Record::Store(origin(0), REGION, None), "does not continue it"),
    ];
    for (record, cause) in cases {
        let error = write(&vec![(vec![record], ending(&[Old, Young, Free], &[]))]).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

/// What `tests/data/recordings/version-1.cmr` holds. That file must never be written again.
fn version_1() -> Intervals {
    let by = |thread, site, holder| Origin { thread, site, holder, elided: false };
    let last = vec![
        Record::Held(2 * REGION + 24, 64),
        Record::Store(by(7, 1, 2 * REGION), 3 * REGION + 8, Some(8)),
        Record::Copy(by(0, 2, 2 * REGION), 3 * REGION - 4, vec![Some(REGION), None, Some(16)]),
    ];
    let ending = ending(&[Young, Old, Humongous, Continuation], &[]);
    vec![random_interval(1, 300), (last, Ending { is_whole: false, vm_cards: Some(2), ..ending })]
}

#[test]
fn a_stored_file_of_version_1_opens_whole() {
    let stored = include_bytes!("../../../tests/data/recordings/version-1.cmr");
    assert_eq!(read(stored).unwrap(), version_1());
}
