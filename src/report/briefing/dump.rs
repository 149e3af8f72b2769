//! What G1's sets would take of a dumped heap.

use serde_json::Value;

use super::Briefing;
use crate::report::table::Table;
use crate::support::text;

const NOTES: [&str; 2] = [
    "That is the most, with a set for every region in use. G1 keeps one only where it means to collect.",
    "-XX:G1HeapRegionSize chooses the size.",
];

pub(super) fn brief(program: &Value) -> Option<Briefing> {
    let sizes = program["g1_sets"].as_array()?;
    let size = |it: &Value| it["region_size"].as_u64().map(text::size);
    let share = |it: &Value| it["share"].as_f64().map(text::percentage);
    let table = Table::new(sizes)
        .figures("region size", size)
        .figures("entries", |it| Some(it["entries"].as_u64()?.to_string()))
        .figures("sets", |it| it["bytes"].as_f64().map(text::rough_size))
        .figures("of the heap", share);
    let (size, share) = (size(sizes.first()?)?, share(sizes.first()?)?);
    Some(Briefing {
        headline: format!(
            "G1's remembered sets would take {share} of this heap, with regions of {size}."
        ),
        sections: vec![("", Some(table.into_cells()), NOTES.map(str::to_owned).into())],
        is_final: false,
    })
}
