//! Stores, checked against addresses that HotSpot gives by another route.

use std::fs;

use itertools::Itertools;

use super::{Recorded, has_compact_headers, words};
use crate::heap::RegionKind::{Continuation, Humongous, Old, Young};

const MIB: u64 = 1 << 20;
const HUGE_LENGTH: u64 = 3 << 20;

/// A slot and a value.
type Write = (u64, Option<u64>);

/// One of the programs in `Addresses.java`, and what it and its JVM printed.
struct Witnessed {
    recorded: Recorded,
    printed: String,
}

impl Witnessed {
    fn of(packages: &str, flags: &str, program: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [log, addresses] = ["log", "addresses"].map(|name| folder.path().join(name));
        let files = [
            format!("-Xlog:pagesize:file={}", log.display()),
            format!("-Daddresses={}", addresses.display()),
        ];
        // The JVM would list every method that our WhiteBox leaves out.
        let rest = format!("-XX:+WhiteBoxAPI -XX:-DisplayVMOutput {flags} Addresses {program}");
        let recorded = Recorded::of(packages, files.into_iter().chain(words(&rest)));
        let printed = [log, addresses].map(|file| fs::read_to_string(file).unwrap()).concat();
        Self { recorded, printed }
    }

    /// From the start of the heap.
    fn address(&self, name: &str) -> u64 {
        let heap = self.printed.lines().find(|line| line.contains("] Heap: ")).unwrap();
        let start = heap.split_whitespace().find_map(|word| word.strip_prefix("base=0x")).unwrap();
        let prefix = format!("{name}=");
        let printed = self.printed.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap();
        printed.parse::<u64>().unwrap() - u64::from_str_radix(start, 16).unwrap()
    }

    fn element(&self, array: &str, index: u64) -> u64 {
        let size = self.recorded.header.reference_size;
        let header = if has_compact_headers() { 12u64.next_multiple_of(size) } else { 16 };
        self.address(array) + header + size * index
    }

    /// Writes of the program's mark to an array's first elements.
    fn filled(&self, array: &str, elements: u64) -> Vec<Write> {
        let mark = Some(self.address("mark"));
        (0..elements).map(|index| (self.element(array, index), mark)).collect()
    }

    fn writes(&self, interval: usize) -> Vec<Write> {
        let Recorded { header, intervals, .. } = &self.recorded;
        let records = intervals[interval].0.records.iter();
        let slots = |first| (0..).map(move |index| header.element(first, index));
        records.flat_map(|record| slots(record.slot).zip(record.values.clone())).collect()
    }
}

#[test]
#[ignore = "needs a JDK"]
fn addresses_and_kinds_are_real_in_each_kind_of_heap() {
    // Flags; then a region, a card and a reference, in bytes.
    let heaps = [
        ("-Xmx20g -XX:G1HeapRegionSize=8m -XX:GCCardSizeInBytes=1024", [8 * MIB, 1024, 4]),
        ("-XX:HeapBaseMinAddress=65g -XX:ObjectAlignmentInBytes=16", [MIB, 512, 4]),
        ("-XX:-UseCompressedOops -XX:G1HeapRegionSize=2m", [2 * MIB, 512, 8]),
    ];
    for (flags, sizes) in heaps {
        let run = Witnessed::of("@app", flags, "addresses");
        let Recorded { header, intervals, .. } = &run.recorded;
        assert_eq!([header.region_size, header.card_size, header.reference_size], sizes, "{flags}");
        let mut expected = run.filled("old", 1000);
        expected.push((run.element("huge", 0), Some(run.address("young"))));
        expected.push((run.element("huge", HUGE_LENGTH - 1), None));
        expected.push((run.element("old", 0), Some(run.address("huge"))));
        assert_eq!(run.writes(0), expected, "{flags}");

        let kind = |address| intervals[0].1.kind(header.region_of(address));
        let kinds = expected[999..].iter().map(|&(slot, value)| (kind(slot), value.map(kind)));
        let real = [
            (Old, Some(Old)),
            (Humongous, Some(Young)),
            (Continuation, None),
            (Old, Some(Humongous)),
        ];
        assert_eq!(kinds.collect_vec(), real, "{flags}");

        assert_ne!(run.address("young"), run.address("moved"));
        assert_eq!(run.writes(1), [(run.element("huge", 1), Some(run.address("moved")))]);
    }
}

#[test]
#[ignore = "needs a JDK"]
fn each_operation_is_recorded_once_if_it_stores() {
    let run = Witnessed::of("Addresses", "", "operations");
    let marked = |name, times| vec![(run.address(name), Some(run.address("mark"))); times];
    let expected = [
        run.filled("old", 13),
        marked("first", 2),
        marked("shared", 4),
        run.filled("shorter", 3),
        run.filled("padded", 2),
        run.filled("cloned", 3),
    ];
    assert_eq!(run.writes(0), expected.concat());
}

#[test]
#[ignore = "needs a JDK"]
fn the_librarys_stores_are_recorded() {
    let run = Witnessed::of("java.util", "", "library");
    let writes = run.writes(0);
    let of = |name| writes.iter().filter(|write| write.1 == Some(run.address(name))).count();
    assert_eq!([of("mark"), of("old")], [400, 0]);
    let bins = run.element("table", 0)..run.element("table", 100);
    let slots = writes.iter().map(|write| write.0).filter(|slot| bins.contains(slot));
    assert!(slots.eq(bins.clone().step_by(4)), "each key should fill its own bin");
}

#[test]
#[ignore = "needs a JDK"]
fn platform_and_virtual_threads_are_told_apart() {
    let run = Witnessed::of("@app", "", "threads");
    let stores = run.recorded.by(&["Addresses.fill:"]).counts_by(|record| record.origin.thread);
    assert_eq!(stores.into_values().collect_vec(), [4000; 4]);
}

#[test]
#[ignore = "needs a JDK"]
fn a_field_is_found_by_its_name_and_its_type() {
    let recorded = Recorded::of("Overloaded", words("Generated"));
    let slots = recorded.by(&["Overloaded.accept"]).map(|record| record.slot);
    let [field, next, shared, next_shared] = slots.take(4).collect_vec()[..] else { panic!() };
    assert_eq!([next - field, next_shared - shared], [4, 4]);
}
