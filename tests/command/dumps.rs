//! Heap dumps, through `inspect` and `run`.

use std::collections::HashSet;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use serde_json::{Value, json};

use crate::hprof::{Hprof, NODE, ring};
use crate::{assert_refused, gzipped, json, text, with_input};

const MIB: u64 = 1 << 20;
const HEAP: u64 = 0xC000_0000;

fn inspect(flags: &str, file: &[u8]) -> Value {
    json(&with_input(&format!("inspect - --json {flags}"), file))
}

fn run(flags: &str, file: &[u8]) -> Vec<Value> {
    let document = json(&with_input(&format!("run --trace - --rounds 1 --json {flags}"), file));
    document["results"].as_array().unwrap().clone()
}

fn counts(summary: &Value) -> [u64; 3] {
    ["objects", "references", "entries"].map(|name| summary[name].as_u64().unwrap())
}

/// Five objects, 306 references and 7 entries.
fn small(id_size: usize) -> Hprof {
    let mut dump = Hprof::new(id_size);
    let (near, far) = (HEAP + MIB, HEAP + 9 * MIB);
    dump.statics(HEAP + 8192, "ROOT", far);
    dump.statics(HEAP + 9216, "<resolved_references>", far);
    // The inherited reference is at 20 and the node's own at 28, so these are on two cards.
    dump.node(HEAP + 512 - 24, near, near);
    dump.node(HEAP + 1024, 0, HEAP + 1024);
    dump.node(near, far, near);
    // From byte 16, 300 elements reach a third card.
    dump.array(far + 512, &[near; 300]);
    dump.bytes(far, b"SECRET");
    dump
}

#[test]
fn a_dump_is_the_same_however_it_is_written() {
    let wanted = inspect("", &small(8).file(Some(100)));
    assert_eq!(counts(&wanted), [5, 306, 7]);
    assert_eq!((&wanted["regions"], &wanted["span"]), (&json!(3), &json!(10 * MIB)));
    assert_eq!(
        wanted["targets"],
        json!([{"region": 1, "entries": 5}, {"region": 9, "entries": 2}])
    );
    assert_eq!(wanted["map"]["entries"], json!([[0, 2, 1], [0, 0, 1], [0, 3, 0]]));
    assert_eq!(wanted["spread"][1], json!({"least": 2, "most": 4, "pairs": 2, "entries": 5}));
    let class =
        |name, held, entries| json!({"class": name, "references": held, "entries": entries});
    let classes =
        [class("shop.Node[]", 300, 3), class("shop.Node", 5, 3), class("(static fields)", 1, 1)];
    assert_eq!(wanted["classes"], json!(classes));

    let mut classes_last = small(8);
    classes_last.records.reverse();
    let segments = small(8).file(Some(1));
    let members = segments.chunks(100).flat_map(gzipped).collect();
    for file in [small(4).file(None), classes_last.file(Some(3)), members, segments] {
        assert_eq!(inspect("", &file), wanted);
    }
}

#[test]
fn sizes_and_the_vms_layout_decide_the_entries() {
    let file = small(8).file(None);
    assert_eq!(inspect("--card 4", &file)["entries"], 304);
    assert_eq!(inspect("--region 8MiB", &file)["entries"], 5);
    let rows = run("--remset adaptive --region 1MiB,8MiB --card 4,512", &file);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["remset_entries"])), [304, 7, 302, 5]);

    // Headers of 12, 8 and 16 bytes.
    for (reference, int_base, base, entries) in [(4, 16, 16, 3), (4, 12, 12, 2), (8, 24, 24, 4)] {
        let mut dump = Hprof::new(8).with_layout(reference, int_base, base);
        dump.array(HEAP, &[HEAP + MIB; 253]);
        assert_eq!(inspect("", &dump.file(None))["entries"], entries);
    }
}

#[test]
fn every_set_holds_a_random_heap_in_any_order() {
    let (mut dump, mut random) = (Hprof::new(8), SplitMix64::seed_from_u64(1));
    let address = |node: u64| HEAP + node * 7919 % 20_000 * 40;
    let mut entries = HashSet::new();
    for node in (0..20_000).map(address) {
        let values = [(); 2].map(|()| address(random.next_u64() % 20_000));
        dump.node(node, values[0], values[1]);
        let slots = [node + 20, node + 28].into_iter().zip(values);
        let crossing = slots.filter(|(slot, value)| slot >> 16 != value >> 16);
        entries.extend(crossing.map(|(slot, value)| (slot >> 9, value >> 16)));
    }
    let rows = run("--region 64KiB --mutators 3", &dump.file(Some(1000)));
    assert_eq!(rows.len(), cardmark::remset::ALL.len());
    for row in rows {
        assert_eq!(row["remset_entries"], entries.len(), "{}", row["remset"]);
        assert_eq!([&row["stores"], &row["lost"], &row["spurious"]], [40_000, 0, 0]);
    }
}

#[test]
fn the_region_size_is_inferred_and_what_is_assumed_is_said() {
    // Each region is three quarters full, of arrays that cross every smaller border.
    let (mut dump, region) = (Hprof::new(8).with_layout(4, 16, 16), 4 * MIB);
    let address = |index: u64| HEAP + index % 1200 / 300 * region + index % 300 * 10_056;
    for index in 0..1200 {
        let values = (0..2510).map(|slot| if slot % 50 == 0 { address(index + slot) } else { 0 });
        dump.array(address(index), &Vec::from_iter(values));
    }
    let file = dump.file(Some(100));
    let [inferred, right, wrong] =
        ["", "--region 4MiB", "--region 1MiB"].map(|it| inspect(it, &file));
    assert_eq!(inferred, right);
    assert!(inferred["entries"].as_u64() < wrong["entries"].as_u64());
    assert_eq!(inferred["assumed"][0], "Regions are 4 MiB, as the objects' addresses show.");
    assert!(wrong["assumed"][0].to_string().contains("though the objects' addresses show 4 MiB"));
    let row = &run("--remset adaptive", &file)[0];
    assert_eq!([&row["region"], &row["lost"], &row["spurious"]], [region, 0, 0]);
    assert_eq!(row["remset_entries"], inferred["entries"]);

    let run = "run --trace - --remset adaptive --rounds 1";
    let (results, file) = (format!("{run} --json"), small(8).file(None));
    let page = with_input("report - --out /dev/stdout", with_input(&results, &file).stdout);
    let outputs =
        ["inspect -", "inspect - --json", &results].map(|it| with_input(it, &file).stdout);
    for output in outputs.into_iter().chain([page.stdout, with_input(run, &file).stderr]) {
        for sentence in
            ["taken to be 1 MiB", "taken to be old", "an upper bound", "taken to be 12 bytes"]
        {
            assert!(text(&output).contains(sentence), "{sentence}: {}", text(&output));
        }
    }
    assert_refused(&with_input(&format!("{run} --track young"), &file), "only --track all");
}

#[test]
fn the_frames_of_parked_threads_count_where_the_dump_has_them() {
    let mut dump = Hprof::new(8);
    // Two frames on each of four cards, of which the last two are in the next region.
    let frames = [5, 5, 5, 6, 5, 5, 1, 1].map(|region| HEAP + region * MIB);
    dump.virtual_thread(HEAP, false, &[HEAP + 512, HEAP + MIB], &frames);
    let summary = inspect("", &dump.file(None));
    let chunks =
        json!({"class": "jdk.internal.vm.StackChunk", "references": 1 + 8, "entries": 1 + 4});
    assert_eq!(summary["classes"][0], chunks);
    assert!(!summary["assumed"].to_string().contains("missing"));

    // A mounted thread's roots may be on its carrier's stack.
    dump.virtual_thread(HEAP + 8192, true, &[HEAP + 8704], &frames);
    dump.virtual_thread(HEAP + 16_384, false, &[HEAP + 16_896], &[]);
    let summary = inspect("", &dump.file(None));
    assert_eq!(summary["classes"][0], chunks);
    assert!(
        summary["assumed"].to_string().contains("2 stack chunks, so their entries are missing")
    );
}

#[test]
fn names_are_modified_utf8_and_a_large_object_fills_its_regions() {
    let mut dump = Hprof::new(8);
    dump.one_of(b"A$\xED\xA1\x82\xED\xBE\xB7", HEAP, HEAP + MIB);
    dump.one_of(b"A$\xED\xA1\x82\xED\xBE\x9F", HEAP + 512, HEAP + MIB);
    dump.bytes(HEAP + MIB, &vec![0; 3 << 20]);
    let summary = inspect("", &dump.file(None));
    assert_eq!(
        [&summary["classes"][0]["class"], &summary["classes"][1]["class"]],
        ["A$𠮟", "A$𠮷"]
    );
    assert_eq!(summary["regions"], 1 + 4);
}

#[test]
fn zgc_may_spread_a_few_regions_over_16_tib() {
    assert_eq!(run("--remset adaptive", &ring(17, 1 << 40, 1).file(None))[0]["remset_entries"], 34);
}

#[test]
fn rows_carry_nothing_of_barriers_or_refinement() {
    let file = ring(20, MIB, 3).file(None);
    let flags = "--remset bitmap --barrier g1,card --refiners 1,2 --work 5 --stores 9 --latency";
    let output = with_input(&format!("run --trace - --rounds 1 --json {flags}"), &file);
    assert!(text(&output.stderr).contains("--barrier, --refiners and --work have no effect"));
    let document = json(&output);
    let [row] = &document["results"].as_array().unwrap()[..] else { panic!("{document}") };
    for field in ["barrier", "refiners", "backlog", "buffer", "work", "seed", "cards_refined"] {
        assert_eq!(row[field], Value::Null, "{field}");
    }
    assert_eq!((&row["stores"], &row["root_scan_ms"]), (&json!(120), &Value::Null));
    // Regions 0 and 10 each have three cards in two others.
    assert_eq!(row["root_scan_cards"], 12);
}

#[test]
fn only_class_names_reach_the_output() {
    let file = small(8).file(None);
    for command in ["inspect -", "inspect - --json", "run --trace - --rounds 1 --explain"] {
        let output = with_input(command, &file);
        let all = format!("{}{}", text(&output.stdout), text(&output.stderr));
        assert!(output.status.success() && !all.contains("SECR") && !all.contains("ROOT"), "{all}");
        assert!(all.contains(if command.starts_with("run") {
            "one reference"
        } else {
            "shop.Node[]"
        }));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_terabyte_of_addresses_takes_the_memory_of_its_sets() {
    let file = ring(1025, 1 << 30, 4).file(Some(500));
    let summary = inspect("", &file);
    assert_eq!((counts(&summary), &summary["span"]), ([4100, 8200, 8200], &json!((1 << 40) + MIB)));
    let mut path = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut path, &file).unwrap();
    let peak = crate::peak_memory(crate::cardmark("run --rounds 1 --trace").arg(path.path()));
    assert!(peak < 160 * MIB, "{peak}");
}

#[test]
fn a_dump_may_use_more_regions_than_a_heap_can_have() {
    let rows = run("--remset adaptive,by-target", &ring(70_000, 15 * MIB, 1).file(Some(5000)));
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["remset_entries"])), [140_000; 2]);
}

#[test]
fn a_dump_that_is_cut_off_says_where() {
    let file = small(8).file(Some(2));
    let last_record = file.len() - 9;
    for length in (1..file.len()).step_by(61).chain([19, 31, last_record, last_record + 1]) {
        assert_refused(
            &with_input("inspect -", &file[..length]),
            "of the heap dump: it is cut off",
        );
    }
    let cause = format!("at byte {last_record} of the heap dump: it is cut off");
    assert_refused(&with_input("run --trace -", &file[..last_record]), &cause);
    let gzip = gzipped(&file);
    assert_refused(&with_input("inspect -", &gzip[..gzip.len() - 30]), "cut off");
}

#[test]
fn damage_anywhere_is_refused_or_harmless() {
    let mut dump = small(8);
    dump.records.retain(|record| record.len() < 1000);
    dump.array(HEAP + 2 * MIB, &[HEAP]);
    let (file, mut refused) = (dump.file(Some(4)), 0);
    for at in (13..file.len()).step_by(5) {
        let mut damaged = file.clone();
        damaged[at] ^= 0xFF;
        let output = with_input("inspect -", damaged);
        let message = text(&output.stderr);
        let is_refused = output.status.code() == Some(2) && message.contains("at byte");
        assert!(output.status.success() || is_refused, "byte {at}: {message}");
        refused += usize::from(is_refused);
    }
    assert!(refused > 50, "{refused}");

    let mut circular = Hprof::new(8);
    circular.records[1][13..21].copy_from_slice(&NODE.to_be_bytes());
    circular.node(HEAP, 0, 0);
    assert_refused(&with_input("inspect -", circular.file(None)), "its own ancestor");
    assert_refused(&with_input("inspect -", Hprof::new(8).file(None)), "holds no objects");
}

#[test]
fn ids_that_are_not_addresses_are_refused() {
    let schemes: [fn(u64) -> u64; 4] =
        [|n| n, |n| 8 * (1000 - n), |n| 8 * n, |n| n.wrapping_mul(0x9E37_79B9_7F4A) << 3];
    for id in schemes {
        let mut dump = Hprof::new(8);
        (100..200).for_each(|n| dump.node(id(n), id(n + 1), 0));
        let cause = "of the heap dump: its ids are not addresses";
        assert_refused(&with_input("run --trace -", dump.file(None)), cause);
    }
}

#[test]
fn stress_and_replay_refuse_a_dump() {
    for command in ["stress --trace -", "replay -"] {
        assert_refused(&with_input(command, small(8).file(None)), "it is a heap dump");
    }
}

#[test]
fn coarse_sets_are_remarked_on() {
    let flags = "--workload mesh --stores 40k --sources 16 --targets 16 --barrier fenceless \
                 --remset adaptive,bitmap --remset-budget 1 --rounds 1";
    let cards =
        Vec::from_iter(crate::rows(flags).iter().map(|row| row["root_scan_cards"].as_u64()));
    assert!(cards[0].unwrap() > 2 * cards[1].unwrap(), "{cards:?}");
    let output = with_input(&format!("run {flags}"), "");
    assert!(text(&output.stdout).contains("× the entries"), "{}", text(&output.stdout));
}

#[test]
fn neighbouring_regions_of_a_dump_share_a_set() {
    let mut dump = Hprof::new(8);
    dump.array(HEAP, &Vec::from_iter((1..8).map(|region| HEAP + region * MIB)));
    let rows = run("--remset card-set --group none,young,4", &dump.file(None));
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["remset_entries"])), [7, 7, 2]);
}

#[test]
fn g1s_sets_for_larger_regions_are_those_of_reading_the_dump_with_them() {
    let file = crate::hprof::ring(12, 1 << 20, 20).file(None);
    let sizes = inspect("--region 1MiB", &file)["g1_sets"].clone();
    for (index, size) in ["1MiB", "2MiB", "4MiB"].into_iter().enumerate() {
        let row = &run(&format!("--region {size} --remset card-set --mutators 1"), &file)[0];
        let [entries, bytes] = ["entries", "bytes"].map(|field| &sizes[index][field]);
        assert_eq!([entries, bytes], [&row["remset_entries"], &row["remset_bytes"]], "{size}");
        assert_eq!(sizes[index]["share"], bytes.as_f64().unwrap() / f64::from(12 << 20));
    }
    assert_eq!([&sizes[5]["region_size"], &sizes[5]["entries"]], [32 << 20, 0]);
    let words = with_input("run --trace - --remset card-set --rounds 1", &file).stdout;
    assert!(text(&words).starts_with("G1's remembered sets would take"), "{}", text(&words));
    assert_eq!(text(&words).lines().next(), text(&words).lines().last());
}
