use super::*;
use crate::heap::RegionKind::{Continuation, Free, Humongous, Old, Young};
use crate::workload::stream::Random;

pub(crate) const REGION: u64 = 1 << 20;

#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Record {
    Held(u64, u64),
    Store(Origin, u64, Option<u64>),
    Copy(Origin, u64, Vec<Option<u64>>),
    Object(Object),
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

    fn object(&mut self, object: Object) {
        self.push(Record::Object(object));
    }
}

pub(crate) fn ending(kinds: &[RegionKind], collected: &[u32]) -> Ending {
    Ending {
        kinds: kinds.to_vec(),
        collected: collected.to_vec(),
        is_whole: true,
        vm_cards: None,
        vm_roots: None,
        vm_pause: None,
    }
}

pub(crate) fn origin(holder: u64) -> Origin {
    Origin { thread: 0, site: 0, holder, elided: false }
}

pub(crate) fn store(slot: u64, value: u64) -> Record {
    Record::Store(origin(slot), slot, Some(value))
}

/// A node with two references, an array of references, one of bytes, and a class with statics.
fn layouts() -> [Layout; 4] {
    let layout = |size, fields: &[_], run| Layout { size, fields: fields.to_vec(), run };
    [
        layout(Some(32), &[(12, 1), (24, 1)], None),
        layout(None, &[], Some(16)),
        layout(None, &[], None),
        layout(None, &[(16, 2)], Some(40)),
    ]
}

pub(crate) fn object(start: u64, size: u64, layout: u32, length: u64) -> Record {
    Record::Object(Object { start, size, layout, length })
}

/// A file with 100 sites and four layouts, and each interval's counts.
pub(crate) fn write(intervals: &Intervals) -> Result<(Vec<u8>, Vec<Counts>)> {
    write_closed(intervals, &Closing::default())
}

fn write_closed(intervals: &Intervals, closing: &Closing) -> Result<(Vec<u8>, Vec<Counts>)> {
    let header =
        Header { region_size: REGION, card_size: 512, reference_size: 4, source: "a test".into() };
    let (mut writer, mut counts) = (Writer::new(Vec::new(), &header)?, Vec::new());
    (0..100).try_for_each(|line| writer.site(&format!("Test.main:{line}")).map(drop))?;
    layouts().iter().try_for_each(|layout| writer.layout(layout).map(drop))?;
    for (records, ending) in intervals {
        for record in records {
            match *record {
                Record::Held(slot, value) => writer.held(slot, value),
                Record::Store(origin, slot, value) => writer.store(origin, slot, value),
                Record::Copy(origin, slot, ref values) => writer.copy(origin, slot, values),
                Record::Object(object) => writer.object(object),
            }?;
        }
        counts.push(writer.end_interval(ending)?);
    }
    Ok((writer.finish_with(closing)?, counts))
}

fn read(bytes: &[u8]) -> Result<Intervals> {
    let (mut reader, mut intervals) = (Reader::new(bytes)?, Vec::new());
    loop {
        let mut records = Vec::new();
        let Some(ending) = reader.next_interval(&mut records)? else { return Ok(intervals) };
        records
            .sort_by_key(|it| (!matches!(it, Record::Held(..)), !matches!(it, Record::Object(_))));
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
    assert_eq!(
        roots.intervals,
        [Roots { roots: 3, vm_roots: Some(5) }, Roots { roots: 2, vm_roots: None }]
    );
}

#[test]
fn a_site_takes_with_it_only_the_roots_and_cards_that_nothing_else_causes() {
    let by = |site, slot, value| Record::Store(Origin { site, ..origin(slot) }, slot, Some(value));
    let records = vec![
        // A survivor's root, and a card that it shares with one of site 1.
        Record::Held(0, REGION),
        by(1, 0, REGION),
        by(1, 4, REGION),
        // A root and a card of both sites.
        by(1, 512, REGION),
        by(2, 512, REGION),
        // Two cards of site 2, of which one has its root.
        by(2, 1024, REGION),
        by(2, 1536, 2 * REGION),
    ];
    let (bytes, _) = write(&vec![(records, ending(&[Old, Young, Old], &[1]))]).unwrap();
    let census = Recording::read(&bytes[..]).unwrap().roots().unwrap();
    let sole = [1, 2].map(|site| (census.sole[&site].roots, census.sole[&site].cards));
    assert_eq!((census.cards, sole), (4, [(1, 0), (1, 2)]));
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused_with_its_place() {
    let (bytes, _) = write(&vec![random_interval(1, 20), objects_interval(3)]).unwrap();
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
        (object(REGION - 16, 32, 0, 0), "does not continue it"),
        (object(2 * REGION, 32, 0, 0), "in a free region"),
        (object(0, 24, 0, 0), "do not suit its layout"),
        (object(0, 24, 1, 3), "do not suit its layout"),
        (object(0, 4, 2, 0), "do not suit its layout"),
        (object(0, 32, 4, 0), "has no layout"),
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

/// `nodes` nodes, one object of each other layout and a humongous array, with stores into them.
pub(crate) fn objects_interval(nodes: u64) -> (Vec<Record>, Ending) {
    let (young, end) = (3 * REGION, 32 * nodes);
    let into = |site, holder, offset, value| {
        Record::Store(Origin { site, ..origin(holder) }, holder + offset, Some(value))
    };
    let mut records = vec![Record::Held(24, young), Record::Held(end + 2056 + 44, young + 8)];
    records.extend((0..nodes).map(|node| object(32 * node, 32, 0, 0)));
    records.extend([
        object(end, 2056, 2, 0),
        object(end + 2056, 48, 3, 2),
        object(end + 8192, 4016, 1, 1000),
        object(REGION, REGION + 4096, 1, REGION / 4),
    ]);
    records.extend((0..nodes).step_by(7).map(|node| into(0, 32 * node, 12, young + 8 * node)));
    records.extend([into(1, end + 8192, 4012, young), into(1, REGION, REGION + 12, young)]);
    records.push(into(2, young, 12, 0));
    let vm_pause = Some(VmPause { ms: 4.5, root_scan_ms: 1.25, threads: 2 });
    (records, Ending { vm_pause, ..ending(&[Old, Humongous, Continuation, Young], &[3]) })
}

/// What `tests/data/recordings/version-2.cmr` holds. That file must never be written again.
fn version_2() -> (Intervals, Closing) {
    let caller =
        |name: Option<&str>, weight| Caller { site: 0, caller: name.map(Into::into), weight };
    let callers = vec![
        caller(None, 1),
        caller(Some("Shop.browse:7"), 1),
        caller(Some("Shop.checkout:41"), 6),
    ];
    let jvm = Jvm {
        release: 25,
        refines: false,
        never_refines: false,
        pending_goal_ms: None,
        cpu: Some("a CPU".into()),
        cpu_ns_per_store: Some(250.0),
    };
    (vec![objects_interval(2048), objects_interval(1024)], Closing { jvm: Some(jvm), callers })
}

#[test]
fn a_stored_file_of_version_2_opens_whole() {
    let stored = include_bytes!("../../../tests/data/recordings/version-2.cmr");
    let (intervals, closing) = version_2();
    for bytes in [&write_closed(&intervals, &closing).unwrap().0[..], stored] {
        assert_eq!(read(bytes).unwrap(), intervals);
        let mut reader = Reader::new(bytes).unwrap();
        while reader.next_interval(&mut Vec::<Record>::new()).unwrap().is_some() {}
        assert_eq!((&reader.closing, &reader.layouts.all[..]), (&closing, &layouts()[..]));
    }
}

#[test]
fn objects_may_not_overlap() {
    let records = vec![object(0, 32, 0, 0), object(24, 32, 0, 0)];
    let error = write(&vec![(records, ending(&[Old], &[]))]).unwrap_err();
    assert!(error.to_string().contains("out of order"), "{error}");
}

#[test]
fn a_chunk_with_a_small_letter_is_passed_over_and_bad_ones_are_refused() {
    let read = |letter, contents: &str| {
        let mut chunks = chunk::ChunkWriter::new(Vec::new()).unwrap();
        let header = r#"{"region_size":1024,"card_size":128,"reference_size":4,"source":""}"#;
        for (letter, contents) in [(b'H', header), (letter, contents), (b'E', "{}")] {
            chunks.write_any(letter, &[contents.as_bytes()]).unwrap();
        }
        read(&chunks.out).map_err(|error| format!("{error:#}"))
    };
    assert_eq!(read(b'x', "anything"), Ok(vec![]));
    let cases = [
        (b'X', "", "an unknown kind"),
        (b'L', r#"[{"fields":[[16,2],[20,1]]}]"#, "layout 0: a misplaced reference at 20"),
        (b'L', r#"[{"fields":[],"run":4}]"#, "a misplaced reference at 4"),
        (b'O', "\0\0\0\0\0", "a layout is out of range"),
        (b'E', r#"{"callers":[{"site":0,"weight":1}]}"#, "site 0 has a caller, but no name"),
        (b'E', r#"{"jvm":{"release":25,"refines":false,"cpu_ns_per_store":0}}"#, "not above 0"),
    ];
    for (letter, contents, cause) in cases {
        let error = read(letter, contents).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
