//! Logs go in as text, and are read back from their recordings.

use std::io::BufReader;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::heap::RegionKind::{Old, Young};
use crate::programs::recording::{Listener, Reader};

const REGION: u64 = 0x1000;

/// Thread, site, holder, slot and value.
type Heard = (u32, u32, u64, u64, Option<u64>);

impl Listener for Vec<Heard> {
    fn held(&mut self, _: u64, _: u64) {
        panic!("a log holds nothing");
    }

    fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) {
        self.push((origin.thread, origin.site, origin.holder, slot, value));
    }

    fn copy(&mut self, _: Origin, _: u64, _: &[Option<u64>]) {
        panic!("a log has no copies");
    }
}

fn settings(young: &str) -> Settings {
    let mut radix = Radix::OPEN;
    let young = young.split_whitespace().map(|range| radix.read_flag(range).unwrap()).collect();
    let header =
        Header { region_size: REGION, card_size: 128, reference_size: 8, source: String::new() };
    Settings { header, young, old_from: None, radix, tags: Tags::default(), is_read_once: false }
}

fn intervals(log: &str, settings: Settings) -> Result<Vec<(Vec<Heard>, Ending)>> {
    let mut file = Vec::new();
    // So small a buffer parts each CR from its LF somewhere.
    import(BufReader::with_capacity(3, log.as_bytes()), settings, &mut file, drop)?;
    let (mut reader, mut intervals) = (Reader::new(&file[..]).unwrap(), Vec::new());
    loop {
        let mut stores = Vec::new();
        let Some(ending) = reader.next_interval(&mut stores).unwrap() else { return Ok(intervals) };
        intervals.push((stores, ending));
    }
}

const YOUNG: &str = "0xa000-0xb000";

#[test]
fn a_log_is_the_same_however_it_was_saved() {
    let expected = [(0, 0, 8, 8, Some(0x1010)), (1, 0, 0x2f00, 0x2f00, None)];
    let forms = [
        "0x7f008,0xa010,7\n0x3f00,0x0,9\n",
        "0X7F008;0XA010;main\r\n0X3F00;NULL;worker 1",
        "520200\t40976\t7\r16128\t0\t9\r",
        "520200.0,4.0976E+04,7\n1.612800e+04,,9\n",
        "sep=;\nMy stores;;\n0x7f008;0xa010;7\n0x3f00;0;9\n",
        "  0x7f008   0xa010 7 \n\n  0x3f00    (nil)  9\n",
        "7f008, a010, 7\n3f00, 0, 9\n",
        "0007F008|0000A010|7\n00003F00|00000000|9\n",
        "Slot,Value,Thread\n,,\n\"0x7f008\",\"0xa010\",\"a,b\"\n0x3f00,nil,9,,\n",
        "Old stores\nExported 2024-01-02\n\n,TID,value,slot_address\n0,7,0xa010,0x7f008\n1,9,0,0x3f00\n",
        "# the slot and value of each store\n# value slot thread\n0xa010 0x7f008 7\n0 0x3f00 9\n",
        "slot,value,thread\n0x7f008,0xa010,7\n\u{feff}thread,slot,value\n9,0x3f00,None\n",
        "addr,target,who\n0x7f008,0xa010,7\n0x3f00,0,9\n",
        "slot,old,new,thread_name\n0x7f008,0,0xa010,main\n0x3f00,0xa010,0,w1\n",
        "#slot,old_value,new_value,mutator\n0x7f008,0,0xa010,7\n0x3f00,0xa010,0,9\n",
        "slot,value,thread_name,thread\n0x7f008,0xa010,pool,7\n0x3f00,0,pool,9\n",
        "thread,slot,value\nmain,0x7f008,0xa010\nold,0x3f00,0\n",
        "thread,slot,value,holder\nyoung,0x7f008,0xa010,0x7f008\nold,0x3f00,0,0x3f00\n",
        "thread,slot,value\nyoung,0xa008,0xa100\n7,0x7f008,0xa010\nold,0xa008,0xa100\n\
         old,0x1000,0x2000\nyoung,0xc008-0xc100\n9,0x3f00,0\n",
        "0x7f008,0xa010,7,0x7fff0\n0x3f00,0,9,0x900000\n",
        "0x7f008 0xa010 a,b\n0x3f00 0 a;b\n",
    ];
    for form in forms {
        let [(stores, ending)] = &intervals(form, settings(YOUNG)).unwrap()[..] else { panic!() };
        assert_eq!(stores, &expected, "{form:?}");
        assert_eq!(ending.kinds, [Old, Young, Old], "{form:?}");
    }
}

#[test]
fn a_bad_line_is_named() {
    let cases = [
        ("8,8\r\n\r\n0x6,8\r\n", "line 3: slot 0x6 is not a multiple of 4"),
        ("8,0xa001\n", "line 1: the value: 0xa001 is not a multiple of 4; if it is tagged"),
        ("0,8\n", "line 1: the slot is null"),
        ("8,8\n8\n", "line 2: it has no value"),
        ("8\t\t8\n", "line 1: it has no value"),
        ("8,8\n8,", "line 2, which may be cut off: it has no value"),
        ("8,8\n,8\n", "line 2: it has no slot"),
        ("8,8\nslop,8\n", "line 2: the slot: \"slop\" is not an address"),
        ("140 736 488,8\n", "the slot: \"140 736 488\" is not an address"),
        ("8,-8\n", "the value: \"-8\" is negative"),
        ("8,0x10000000000000000\n", "is past 64 bits"),
        ("1.40737E+14,8\n", "has been rounded"),
        ("9007199254740996.0,8\n", "has been rounded"),
        ("0x8,0,0xa010\n", "line 1: its third field, 0xa010, is a young address"),
        ("at,was,is\n0x8,0,0xa010\n", "line 2: its third field"),
        ("thread,slot,value\nold,0x8,0xa010\n", "line 2: it may be a range, or a store"),
        ("site,slot,value\na,8,0\nyoung,0x8,0xa010\n", "line 3: it may be a range, or a store"),
        (
            "0x7f3a1008,0\n0x7f3a1008,0x7f3a8",
            "line 2, which may be cut off: \"0x7f3a8\" is shorter",
        ),
        ("8,8,1,8,here,more\n", "it has 6 fields, and there are 5 columns"),
        ("slot,value\n1,024,2,048\n", "line 2: it has 4 fields, and there are 2 columns"),
        ("slot,value,Slot\n", "line 1: the column \"Slot\" is there twice"),
        ("value,addr\n8,8\n", "line 1: \"value,addr\": it is not a store, nor a header"),
        ("x8,8\n8,8\n", "line 1: \"x8,8\": it is not a store"),
        ("{\n\"card\": 4\n}\n", "line 2: \"\\\"card\\\": 4\": it is not a store"),
        ("8,8\n#REF!,8\n", "line 2: the slot: \"#REF!\" is not an address"),
        ("4000,8\n4a00,8\n", "line 2: the slot: \"4a00\" looks like hex without 0x, but line 1"),
        ("00004000,8\n", "line 1: 00004000 may be hex without 0x; give --radix"),
        ("14e12,8\n", "line 1: 14e12 may be hex"),
        ("young,0x2000,0x1000\n", "line 1: the range 0x2000-0x1000 is empty"),
        ("8,8\nyoung,0x2000\n", "line 2: expected young,LOW,HIGH"),
        ("slot,value\ncollection\n", "it has no stores"),
        (&"8".repeat(70_000), "line 1 is past the limit of 64 KiB"),
    ];
    let error = |log, young| format!("{:#}", intervals(log, settings(young)).unwrap_err());
    for (log, cause) in cases {
        assert!(error(log, YOUNG).contains(cause), "{}", error(log, YOUNG));
    }
    assert!(error("4a00,8\n", "4000-5000").contains("but --young may be decimal"));
    assert!(error("8,8\n", "").contains("give --young"));
}

#[test]
fn what_is_left_out_or_in_doubt_is_told() {
    let cases = [
        ("slot,value,thread_name,location\n8,0xa000,main,a.c:1\n", ""),
        ("8,0xa000\n8,0xa008", ""),
        (",slot,value,cpu\n0,8,0xa000,1\n,slot,value,cpu\n", "ignored: 1 (\"\"), 4 (\"cpu\")"),
        ("slot,value,slot_age\n8,0xa000,old\n", "ignored: 3 (\"slot_age\")"),
        ("slot,value,slot_age,value_age\n8,0xa000,3,x\n", "ages of 1 of 1 stores are ignored"),
        ("slot,old,new\n8,0,0xa000\n", "ignored: 2 (\"old\")"),
        ("8,0xa000,12\n8,0xa000,1", "line 2 ends early, in \"1\""),
        ("8,0xa000,12\n8,0xa000", "line 2 ends early"),
        ("0x7f3a1008,0xa000\n0x7f3a1008,0", "line 2 ends early"),
        ("thread,slot,value\n#1,8,0\n#2,8,0\n\"#3\",8,0xa000\n", "line 2 is skipped as a comment"),
        ("8,0xa000,1,16\n16,0,1,8\n", "before its holder in 1 of 2 stores"),
    ];
    for (log, doubt) in cases {
        let mut warnings = Vec::new();
        import(log.as_bytes(), settings(YOUNG), io::sink(), |it| warnings.push(it)).unwrap();
        assert_eq!(warnings.len(), usize::from(!doubt.is_empty()), "{log:?}: {warnings:?}");
        assert!(warnings.concat().contains(doubt), "{warnings:?}");
    }
}

#[test]
fn a_given_radix_settles_every_doubt() {
    for (radix, slot) in [(Radix::Hex, 0x100), (Radix::Decimal, 100)] {
        let read = intervals("0100,0\n", Settings { radix, ..settings(YOUNG) }).unwrap();
        assert_eq!(read[0].0[0].3, slot);
    }
}

#[test]
fn tags_are_cleared_and_integers_are_null() {
    let tags = Tags { mask: 0xff00_0000_0000_0003, of_pointers: vec![1, 0x2a00_0000_0000_0001] };
    let log = "0x18,0xa011,0,0x11\n0x18,0x2a0000000000a011\n0x18,0xa010\n0x18,1\n";
    let read = intervals(log, Settings { tags, ..settings(YOUNG) }).unwrap();
    let heard = read[0].0.iter().map(|&(_, _, holder, _, value)| (holder, value)).collect_vec();
    assert_eq!(heard, [(0x10, Some(0x1010)), (0x18, Some(0x1010)), (0x18, None), (0x18, None)]);
}

#[test]
fn ages_part_the_objects_of_one_card_and_leave_them_at_their_offsets() {
    // The second object is young, and then old. The third store is of null.
    let expected = [(8, Some(0x1040)), (0x1048, Some(0)), (0x48, None)];
    for (log, old_from) in [
        (
            "slot,value,slot_age,value_age\n0x7008,0x7040,old,young\n0x7048,0x7000,YOUNG,old\n0x7048,0,old,\n",
            None,
        ),
        (
            "Holder Age;Value Age;slot;value\ntouched1;new;0x7008;0x7040\nsurvival;old1;0x7048;0x7000\nold;;0x7048;0\n",
            None,
        ),
        (
            "slot value object_age value_age\n0x7008 0x7040 2 1\n0x7048 0x7000 0 4\n0x7048 nil 6\n",
            Some(2),
        ),
    ] {
        let read = intervals(log, Settings { old_from, ..settings("") }).unwrap();
        assert!(read[0].0.iter().map(|store| (store.3, store.4)).eq(expected), "{log}: {read:?}");
        assert_eq!(read[0].1.kinds, [Old, Young]);
    }
    for (line, cause) in [
        ("8,16,old,1", "line 3: the value's age: 1 may be young or old; give --old-from"),
        ("8,16,older,new", "line 3: the slot's age: \"older\" is not young, old"),
        ("8,16,old", "line 3: the value's age: it is missing"),
        ("8,16", "line 3: the slot's age: it is missing"),
    ] {
        let log = format!("slot,value,slot_age,value_age\n8,16,old,new\n{line}\n");
        let error = format!("{:#}", intervals(&log, settings("")).err().unwrap());
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn collections_end_intervals_and_ranges_change_between_them() {
    let log = "young,0xa000,0xb000\n0x18,0xa010,0,0x10,put\nGC\ncollection\n\
               old,0xa000,0xb000\nyoung,0xb000,0xc000\n0xa010,0xb000,0,0x9ff0,link\ncollection\n8,0\n";
    let read = intervals(log, settings("")).unwrap();
    let stores = read.iter().map(|(stores, _)| stores[0]).collect_vec();
    // The second holder starts in the region before its slot's.
    let second = (0, 1, 0x2000, 0x2010, Some(0x3000));
    assert_eq!(stores, [(0, 0, 0x10, 0x18, Some(0x1010)), second, (1, 2, 8, 8, None)]);
    assert_eq!(read.iter().map(|(_, it)| it.is_whole).collect_vec(), [false, true, false]);
    assert_eq!(read[1].1.kinds, [Old, Young, Old, Young]);
    assert_eq!(read[1].1.collected, [1, 3]);
}

#[test]
fn regions_that_no_heap_could_hold_are_refused_at_their_line() {
    let log = (1..=20u64).map(|region| format!("{:#x},0\n", region << 40)).join("");
    let mut settings = settings(YOUNG);
    (settings.header.region_size, settings.header.card_size) = (1 << 30, 512);
    let error = format!("{:#}", intervals(&log, settings).unwrap_err());
    assert!(error.starts_with("line 16: ") && error.contains("a smaller --region"), "{error}");
}

/// A few regions, far apart or adjacent, up to the end of the address space.
fn address() -> impl Strategy<Value = u64> {
    let base = prop::sample::select(vec![0x1000, 0x2000, 0x7fff_0000_0000, u64::MAX - 0xfff]);
    (base, 0..REGION / 256).prop_map(|(base, step)| base + 256 * step)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn packing_keeps_kinds_offsets_and_who_shares_a_region(
        ranges in prop::collection::vec((address(), address(), any::<bool>()), 0..6),
        stores in prop::collection::vec((address(), address()), 1..20),
    ) {
        let ranges = ranges.into_iter().filter(|(low, high, _)| low < high).collect_vec();
        let kind = |is_young| if is_young { Young } else { Old };
        let lines = ranges.iter().map(|&(low, high, young)| format!("{},{low},{high}\n", kind(young)));
        let log = lines.chain(stores.iter().map(|(slot, value)| format!("{slot},{value:#x}\n"))).join("");
        let (heard, ending) = intervals(&log, settings("4-8")).unwrap().remove(0);

        let raw_kind = |address| {
            let latest = ranges.iter().rfind(|(low, high, _)| (low..high).contains(&&address));
            kind(latest.is_some_and(|range| range.2))
        };
        let raw = stores.iter().flat_map(|&(slot, value)| [slot, value]);
        let packed = heard.iter().flat_map(|&(.., slot, value)| [slot, value.unwrap()]);
        let pairs = raw.zip_eq(packed).collect_vec();
        for (&(raw, packed), &(other_raw, other_packed)) in itertools::iproduct!(&pairs, &pairs) {
            prop_assert_eq!(packed % REGION, raw % REGION);
            prop_assert_eq!(ending.kind((packed / REGION) as usize), raw_kind(raw));
            let were_together = raw / REGION == other_raw / REGION && raw_kind(raw) == raw_kind(other_raw);
            prop_assert_eq!(packed / REGION == other_packed / REGION, were_together);
        }
    }
}
