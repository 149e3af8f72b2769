//! Bad input exits 2, and names the cause and the place.

use std::fs;

use serde_json::{Value, json};

use crate::{assert_refused, cardmark, with_input};

fn log_with(key: &str, value: Value) -> String {
    let mut log =
        json!({"region_size": 1024, "card": 128, "kinds": ["old", "young", "free"], "writes": []});
    log[key] = value;
    log.to_string()
}

#[test]
fn a_bad_heap_is_named() {
    let cases = [
        (
            "kinds",
            json!(["old", "eden"]),
            "region 1: unknown kind \"eden\"; the kinds are free, young",
        ),
        ("kinds", json!(["old", "hcont"]), "region 1 is hcont, but does not follow"),
        ("kinds", json!(["hcont"]), "region 0 is hcont"),
        ("kinds", json!([]), "the heap has no regions"),
        ("kinds", json!(vec!["old"; 65_537]), "limit of 65,536 regions"),
        ("region_size", json!(1000), "region size 1000 is not a power of two"),
        ("region_size", json!(-1024), "\"region_size\": -1024 is negative"),
        ("region_size", json!(1u64 << 33), "a heap is under 16 GiB"),
        ("region_size", json!(1u64 << 31), "cards are past the limit of 2^25"),
        ("card", json!(0), "card size 0 is not a power of two"),
        ("card", json!(2), "card size 2 is smaller than a 4-byte slot"),
        ("card", json!(2048), "larger than the region size"),
        ("card", json!("128"), "\"card\": invalid type: string"),
        ("writes", Value::Null, "\"writes\": invalid type: null"),
    ];
    for (key, value, cause) in cases {
        assert_refused(&with_input("replay -", log_with(key, value)), cause);
    }
}

#[test]
fn a_bad_write_is_named_by_its_index() {
    let cases = [
        (json!([-8, 0]), "-8 is negative"),
        (json!([8, -4]), "-4 is negative"),
        (json!([6, 0]), "slot: address 6 is unaligned"),
        (json!([8, 1025]), "value: address 1025 is unaligned"),
        (json!([2048, null]), "slot: address 2048 is in a free region"),
        (json!([8, 2052]), "value: address 2052 is in a free region"),
        (json!([3072, 0]), "slot: address 3072 is outside the heap"),
        (json!([8, (16u64 << 30) - 4]), "value: address 17179869180 is outside the heap"),
        (json!([1u64 << 34, 0]), "slot: address 17179869184 is outside the heap"),
        (json!([8.5, 0]), "8.5 is not a whole number"),
        (json!([null, 0]), "invalid type: null"),
        (json!([8]), "invalid length 1"),
        (json!([8, 0, 1, 2]), "it has more than a slot, a value and a thread"),
    ];
    for (write, cause) in cases {
        let log = log_with("writes", json!([[0, 0], write]));
        assert_refused(&with_input("replay -", &log), &format!("write 1: {cause}"));
    }
}

#[test]
fn damaged_files_are_named() {
    let whole = log_with("writes", json!([[0, 0], [4, 4]]));
    assert_refused(
        &with_input("replay -", &whole[..whole.len() - 4]),
        "write 1: the JSON is cut off",
    );
    for empty in [Vec::new(), crate::gzipped(b"")] {
        assert_refused(&with_input("replay -", empty), "stdin: it is empty");
    }
    assert_refused(
        &with_input("replay -", whole.clone() + "]"),
        "not valid JSON: trailing characters",
    );
    assert_refused(&with_input("replay -", "{}"), "missing field `region_size`");
    assert_refused(
        &with_input("replay -", whole.replacen('{', "{\"card\":4,", 1)),
        "\"card\" is given twice",
    );
    assert_refused(&with_input("replay -", "[".repeat(100_000)), "expected an object");
    assert_refused(&with_input("replay absent.json", ""), "cannot read absent.json: No such file");
    assert_refused(&with_input("run --trace -", log_with("writes", json!([]))), "it has no writes");

    let gzipped = fs::read("data/traces/h2.json.gz").unwrap();
    let file = tempfile::Builder::new().suffix(".json.gz").tempfile().unwrap();
    // Cut in the middle, and cut in the checksum after all the JSON.
    for len in [1000, gzipped.len() - 2] {
        fs::write(&file, &gzipped[..len]).unwrap();
        assert_refused(&cardmark("replay").arg(file.path()).output().unwrap(), "gzip");
    }
}

#[test]
fn bad_flags_are_named() {
    let long_name = format!("run --out {}", "x".repeat(300));
    let cases = [
        ("run --mutators 0", "it must be from 1 to 1024"),
        ("replay - --mutators 0", "it must be from 1 to 1024"),
        ("run --barrier g2", "unknown barrier \"g2\"; choose from none, card, cond-card, g1,"),
        ("run --remset hash", "choose from global,"),
        ("run --workload warm", "choose from hot,"),
        ("replay data/traces/h2.json.gz --barrier none", "barrier none keeps no sets"),
        ("run --region 3000", "3000 is not a power of two"),
        ("run --workload hot --region 256 --card 512", "larger than the region size"),
        (
            "run --workload mesh --sources 16384",
            "workload mesh: 16384 regions of 1048576 bytes are past",
        ),
        ("run --remset dashmap --shards 3", "dashmap needs a power of two"),
        ("run --backlog lots", "or `unbounded`"),
        ("run --stores 0", "it must be from 1 to"),
        ("run --skew NaN", "a number from 0 to 100"),
        ("run --out figure.svg", "`cardmark report` makes figures"),
        ("record --out rustfmt.toml -- absent-java -jar rustfmt.toml", "would replace the input"),
        (&long_name, "File name too long"),
        ("run --out /absent/results.json", "cannot write /absent/results.json"),
    ];
    for (arguments, cause) in cases {
        assert_refused(&with_input(arguments, ""), cause);
    }
}
