//! `replay` gives the contract's sets. The conformance suite has the 35 cases.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{cardmark, json, text, with_input};

const EXAMPLE: &str =
    r#"{"region_size":1024,"card":128,"kinds":["old","young"],"writes":[[8,1040],[16,null,3]]}"#;

fn names(group: &str) -> Vec<String> {
    let listed = json(&with_input("list --json", ""));
    let names = listed[group]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["name"].as_str().unwrap().to_owned());
    names.filter(|name| name != "none").collect()
}

#[test]
fn both_traces_give_their_expected_sets() {
    for trace in ["javac", "h2"] {
        let expected = fs::read(format!("data/traces/{trace}.expected.json")).unwrap();
        let expected: Value = serde_json::from_slice(&expected).unwrap();
        for barrier in ["g1", "fenceless"] {
            for remset in ["dashmap", "bitmap"] {
                for threads in ["--mutators 1 --refiners 0", "--mutators 4 --refiners 2"] {
                    let flags = format!("--barrier {barrier} --remset {remset} {threads}");
                    let output = with_input(
                        &format!("replay data/traces/{trace}.json.gz --json {flags}"),
                        "",
                    );
                    assert_eq!(json(&output), expected, "{trace} {flags}");
                }
            }
        }
    }
}

#[test]
fn sets_print_as_json_or_as_lines() {
    assert_eq!(text(&with_input("replay - --json", EXAMPLE).stdout), "{\"1\":[0]}\n");
    assert_eq!(text(&with_input("replay -", EXAMPLE).stdout), "region 1 (young): 0\n");
}

#[test]
fn the_way_that_a_file_was_saved_changes_nothing() {
    let utf16: Vec<u8> =
        format!("\u{feff}{EXAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let reordered = r#"{"writes":[[8.0,1.04e3]],"note":{"a":[1]},"kinds":["old","young"],"card":128,"region_size":1024}"#;
    let variants = [
        format!("\u{feff}{EXAMPLE}").into_bytes(),
        EXAMPLE.replace(',', ",\r\n").into_bytes(),
        EXAMPLE.replace("old", "OLD").replace("young", "Young").into_bytes(),
        reordered.into(),
        utf16,
    ];
    for variant in variants {
        assert_eq!(json(&with_input("replay - --json", variant)), json!({"1": [0]}));
    }
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let mut child = cardmark("replay data/traces/h2.json.gz").spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), ""));
}

#[test]
fn one_slot_rewritten_throughout_keeps_every_target() {
    let writes: Vec<_> = (0..200_000).map(|index| [4, index % 3000 * 64]).collect();
    let log = json!({"region_size": 64, "card": 16, "kinds": vec!["old"; 3000], "writes": writes});
    let expected: BTreeMap<_, _> = (1..3000).map(|target| (target.to_string(), [0])).collect();
    assert_eq!(json(&with_input("replay - --json", log.to_string())), json!(expected));
}

#[test]
fn huge_cards_are_not_scanned_whole_for_each_write() {
    const CARD: u64 = 16 << 20;
    let write =
        |index: u64| [index / 1000 * CARD + index % 2 * (CARD - 4), (100 + index % 900) * CARD];
    let writes: Vec<_> = (0..20_000).map(write).collect();
    let log =
        json!({"region_size": CARD, "card": CARD, "kinds": vec!["old"; 1000], "writes": writes});
    let expected: BTreeMap<_, _> =
        (100..1000).map(|target| (target.to_string(), Vec::from_iter(0..20))).collect();
    assert_eq!(json(&with_input("replay - --json", log.to_string())), json!(expected));
}

#[cfg(target_os = "linux")]
#[test]
fn a_sparse_heap_of_nearly_16_gib_takes_little_memory() {
    const REGION: u64 = 1 << 18;
    // Every write has a page of the heap and a page of the bitmap to itself.
    let write = |index: u64| [index * (REGION / 4), index * 7919 % 65_535 * REGION];
    let writes: Vec<_> = (0..200_000).map(write).collect();
    let log =
        json!({"region_size": REGION, "card": 512, "kinds": vec!["old"; 65_535], "writes": writes});
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log.to_string()).unwrap();
    let peak = crate::peak_memory(cardmark("replay --remset bitmap").arg(file.path()));
    assert!(peak < 1 << 30, "{peak}");
}

/// The contract, word for word.
fn model(kinds: &[&str], region_size: u64, card: u64, writes: &[(u64, Option<u64>)]) -> Value {
    let mut sets = BTreeMap::<String, BTreeSet<u64>>::new();
    for &(slot, value) in writes {
        let Some(value) = value else { continue };
        let source = (slot / region_size) as usize;
        let target =
            (0..=(value / region_size) as usize).rfind(|&region| kinds[region] != "hcont").unwrap();
        if source != target && kinds[source] != "young" {
            sets.entry(target.to_string()).or_default().insert(slot / card);
        }
    }
    json!(sets)
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn random_logs_agree_with_a_plain_model(
        objects in vec(select(vec!["old", "young", "free", "humongous", "humongous hcont hcont"]), 0..12),
        card_bits in 2u32..=10,
        cards_per_region_bits in 0u32..=4,
        places in vec((any::<Index>(), any::<Index>()), 1..60),
        picks in vec((any::<Index>(), proptest::option::weighted(0.9, any::<Index>())), 0..300),
        (barrier, remset) in (select(names("barriers")), select(names("remsets"))),
        (mutators, refiners) in (1..5, 0..3),
    ) {
        let kinds: Vec<&str> = objects.iter().flat_map(|object| object.split(' ')).chain(["old"]).collect();
        let (card, region_size) = (1u64 << card_bits, 1u64 << (card_bits + cards_per_region_bits));
        let used: Vec<u64> = (0..).zip(&kinds).filter(|&(_, &kind)| kind != "free").map(|(at, _)| at).collect();
        let address = |(region, word): &(Index, Index)| {
            region.get(&used) * region_size + 4 * word.index(region_size as usize / 4) as u64
        };
        let addresses: Vec<u64> = places.iter().map(address).collect();
        let pick = |index: Index| *index.get(&addresses);
        let writes: Vec<_> = picks.iter().map(|&(slot, value)| (pick(slot), value.map(pick))).collect();

        let log = json!({"region_size": region_size, "card": card, "kinds": kinds, "writes": writes});
        let flags = format!("--barrier {barrier} --remset {remset} --mutators {mutators} --refiners {refiners}");
        let output = with_input(&format!("replay - --json {flags}"), log.to_string());
        if ["store-buffer", "region-card"].contains(&barrier.as_str()) {
            crate::assert_refused(&output, "remembers only young targets");
        } else {
            prop_assert_eq!(json(&output), model(&kinds, region_size, card, &writes));
        }
    }
}
