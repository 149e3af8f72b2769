//! Reads back all that a recording of `tests/record/Shapes.java` holds. `.ci/record` runs this.

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::{Goal, Intervals, Jdk, Plan, Program, Signals, Start};
use crate::heap::RegionKind::{Old, Young};
use crate::recording::{Ending, Listener, Origin, Reader};

#[derive(Default)]
struct Heard {
    held: HashMap<u64, u64>,
    records: Vec<Record>,
}

struct Record {
    origin: Origin,
    slot: u64,
    values: Vec<Option<u64>>,
    is_copy: bool,
}

impl Listener for Heard {
    fn held(&mut self, slot: u64, value: u64) {
        assert_eq!(self.held.insert(slot, value), None);
    }

    fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) {
        self.records.push(Record { origin, slot, values: vec![value], is_copy: false });
    }

    fn copy(&mut self, origin: Origin, slot: u64, values: &[Option<u64>]) {
        self.records.push(Record { origin, slot, values: values.to_vec(), is_copy: true });
    }
}

struct Shapes {
    sites: Vec<String>,
    region_size: u64,
    /// After the full collection, and after the young one.
    intervals: [(Heard, Ending); 2],
}

impl Shapes {
    fn record(flags: &str) -> Self {
        let jdk = env::var_os("CARDMARK_JDK").expect("CARDMARK_JDK should name a JDK's folder");
        let jdk = Jdk::find(Path::new(&jdk).join("bin/java").as_os_str()).unwrap();
        // The young generation holds all that the program allocates before its first collection.
        let flags = format!("-Xms512m -Xmx512m -Xmn300m -XX:G1HeapRegionSize=1m {flags}");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/Shapes.java");
        let words: Vec<_> = flags.split_whitespace().chain([source]).map(OsString::from).collect();
        let (packages, start) = (vec!["@app".to_owned()], Start::AtStore(0));
        let plan = Plan { packages, start, age_at: None, spans_collections: true };
        let no_signals = signal_hook::iterator::Signals::new([0; 0]).unwrap();
        let signals = Signals::new(no_signals).unwrap();
        let program = "Shapes".to_owned();
        let goal = Goal { collections: 2, most_stores: u64::MAX, skips_start_up: false, program };

        let mut intervals = Intervals::new(goal, signals.clone());
        let mut program = Program::start(&jdk, &words, &plan, signals).unwrap().unwrap();
        program.record(&mut intervals, |_, _| {}).unwrap();
        assert!(program.wait().unwrap().unwrap().success());
        let take = intervals.finish(&program.feed).unwrap().unwrap();
        assert_eq!(take.gap, None, "every object should be walked, under {flags}");

        let mut reader = Reader::new(take.finish().unwrap()).unwrap();
        let intervals = [(); 2].map(|()| {
            let mut heard = Heard::default();
            let ending = reader.next_interval(&mut heard).unwrap().unwrap();
            (heard, ending)
        });
        Self { region_size: reader.header.region_size, sites: reader.sites, intervals }
    }

    /// The first interval's records from methods whose names start so.
    fn by<'a>(&'a self, methods: &'a [&str]) -> impl Iterator<Item = &'a Record> {
        self.intervals[0].0.records.iter().filter(move |record| {
            let site = &self.sites[record.origin.site as usize];
            methods.iter().any(|method| site.starts_with(method))
        })
    }

    fn assert_held_references_are_the_heaps(&self) {
        let [(first, _), (second, ending)] = &self.intervals;
        let restated: Vec<_> = self.by(&["Shapes.restate:"]).collect();
        assert_eq!(restated.len(), 8 * 20_000);
        for Record { slot, values, .. } in &restated {
            assert_eq!(first.held.get(slot), values[0].as_ref(), "slot {slot:#x}");
        }
        let (overwrite, first_node) =
            (self.by(&["Shapes.overwrite:"]).next().unwrap(), restated[1]);
        assert_eq!(overwrite.values, [Some(first_node.origin.holder)]);
        assert_eq!(Some(first.held[&overwrite.slot]), first_node.values[0]);

        // The second interval never stores there. Of that array, only the young reference matters.
        let aside = self.by(&["Shapes.pointAside:"]).next().unwrap();
        assert_eq!(ending.kind((second.held[&aside.slot] / self.region_size) as usize), Young);
        let element = (aside.slot - aside.origin.holder) / 1000;
        assert!(!second.held.contains_key(&(aside.slot + 500 * element)));
    }

    fn assert_barriers_are_dropped_by_the_rule(&self) {
        let mut found: Vec<_> = (self.by(&["Shapes.elide:", "Shapes$Node.<init>:"]))
            .map(|record| (record.is_copy, record.values.len(), record.origin.elided))
            .collect();
        found.retain(|(_, length, elided)| *length < 1000 || *elided);
        let store = |elided| (false, 1, elided);
        let expected = [
            store(true),  // A constructor's own object,
            store(false), // and another.
            store(true),  // A constant null,
            store(false), // one in a variable,
            store(false), // and a value that may be one.
            store(false), // A constructed object.
            store(true),  // An array's initializer.
            store(true),
            (true, 2, true), // A clone. The humongous copy after it keeps its barrier.
            (true, 2, false), // A copy into an old array.
        ];
        assert_eq!(found, expected);
    }

    fn assert_collections_take_their_regions(&self) {
        for ((_, ending), is_full) in self.intervals.iter().zip([false, true]) {
            assert!(ending.is_whole);
            assert_eq!(ending.vm_cards.is_none(), is_full);
            for (region, kind) in (0..).zip(&ending.kinds).filter(|it| [Old, Young].contains(it.1))
            {
                assert_eq!(ending.collected.contains(&region), is_full || *kind == Young);
            }
        }
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_recording_holds_what_the_heap_did_under_each_layout() {
    let layouts = [
        "-XX:-UseCompactObjectHeaders",
        "-XX:+UseCompactObjectHeaders -XX:ObjectAlignmentInBytes=16 -XX:HeapBaseMinAddress=65g",
        "-XX:-UseCompressedOops",
    ];
    for flags in layouts {
        let shapes = Shapes::record(flags);
        shapes.assert_held_references_are_the_heaps();
        shapes.assert_barriers_are_dropped_by_the_rule();
        shapes.assert_collections_take_their_regions();
    }
}
