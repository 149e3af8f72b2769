//! No input may panic or hang the write-log reader, and a log that it accepts must replay to the
//! contract's sets, as worked out here from the JSON alone.

#![no_main]

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

type Sets = BTreeMap<u32, Vec<u32>>;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(replayed) = cardmark::fuzzing::replay(bytes) else { return };
    // The reader also takes a byte-order mark, and skips unknown keys without checking them.
    let Ok(log) = serde_json::from_slice::<Value>(bytes) else { return };
    assert_eq!(Some(replayed), contract(&log));
});

/// The sets that `log` calls for, if it is valid.
fn contract(log: &Value) -> Option<Sets> {
    let (region_size, card) = (whole(&log["region_size"])?, whole(&log["card"])?);
    let kind = |region: u64| Some(log["kinds"][region as usize].as_str()?.trim().to_lowercase());
    let region_of = |address: u64| {
        let region = address / region_size;
        (address.is_multiple_of(4) && kind(region)? != "free").then_some(region)
    };
    let mut sets: BTreeMap<u32, BTreeSet<u32>> = BTreeMap::new();
    for write in log["writes"].as_array()? {
        let slot = whole(&write[0])?;
        let source = region_of(slot)?;
        if write.get(1)?.is_null() {
            continue;
        }
        let mut target = region_of(whole(&write[1])?)?;
        while kind(target)? == "hcont" {
            target = target.checked_sub(1)?;
        }
        if source != target && kind(source)? != "young" {
            sets.entry(target as u32).or_default().insert((slot / card) as u32);
        }
    }
    Some(sets.into_iter().map(|(target, cards)| (target, Vec::from_iter(cards))).collect())
}

fn whole(number: &Value) -> Option<u64> {
    number.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|n| n as u64)
}
