//! Ages, by which a runtime whose objects do not move says which of them are young.

use anyhow::{Context, Result, bail};

use super::address::quote;

/// Ours, and then Lua's.
const YOUNG: [&str; 3] = ["young", "new", "survival"];
const OLD: [&str; 5] = ["old", "old0", "old1", "touched1", "touched2"];

/// An age is a name, or a number that is old from `old_from` up.
pub(super) fn is_young(age: &str, old_from: Option<u64>) -> Result<bool> {
    let is_among = |names: &[&str]| names.iter().any(|name| age.eq_ignore_ascii_case(name));
    if is_among(&YOUNG) || is_among(&OLD) {
        return Ok(is_among(&YOUNG));
    }
    // A data frame writes 6.0 for 6 in a column with gaps, and null's age is one.
    match age.strip_suffix(".0").unwrap_or(age).parse::<u64>() {
        Ok(number) => old_from.map(|first| number < first).with_context(|| {
            format!("{number} may be young or old; give --old-from, which is 2 for Lua 5.4")
        }),
        Err(_) if age.is_empty() => bail!("it is missing"),
        Err(_) => bail!("{} is not young, old, one of Lua's names or a whole number", quote(age)),
    }
}

#[test]
fn a_whole_number_may_have_a_point() {
    let ages = ["1.0", "2.0", "2.5", ".0"].map(|age| is_young(age, Some(2)).ok());
    assert_eq!(ages, [Some(true), Some(false), None, None]);
}
