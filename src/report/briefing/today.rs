//! The JDK versions and flags that may be advised. `docs/hotspot.md` has the measurements that allow
//! these, and that rule out Parallel and card sizes.

use itertools::Itertools;

use super::Section;
use super::forecast::Forecast;
use crate::report::fields::ROOT_SCAN;
use crate::report::results::Row;
use crate::report::table::Table;

/// What the forecasts were held to.
const RELEASE: u64 = 25;
const CARD: f64 = 512.0;

/// A forecast can be this far out, so a smaller saving may be none.
const LEAST_SAVING: f64 = 0.1;

const FLAGS: &str = "-XX:+UnlockDiagnosticVMOptions -XX:-G1UseConcRefinement";

/// A headline, and the section that explains it. The first interval has `whole_stores`.
pub(super) fn advise(forecast: &Forecast<'_>, whole_stores: Option<f64>) -> (String, Section) {
    let section = |table, notes| ("What you can do today", table, notes);
    let Forecast { release, in_use, .. } = *forecast;
    let is_held = release == RELEASE
        && *in_use.get("scan") == "objects"
        && in_use.number("card") == Some(CARD)
        && in_use.number("stores") >= whole_stores;
    let options = [
        ("move to JDK 26", "the same jar and flags", forecast.dual_table),
        ("turn refinement off", FLAGS, forecast.unrefined.filter(|_| !forecast.is_turned_off)),
    ];
    let options = options.into_iter().filter_map(|(deed, how, row)| Some((deed, how, row?)));
    let options = options.filter(|_| is_held).collect_vec();
    if options.is_empty() {
        let note = "Versions and flags are forecast only for JDK 25, from a whole interval, with cards of \
                    512 B that are scanned by their objects.";
        let headline = "There is no JDK version or flag to advise for this program.";
        return (headline.to_owned(), section(None, vec![note.to_owned()]));
    }

    let percent = |row: &Row| format!("{}%", (100.0 * forecast.saving(row)).round() as i64);
    let advised = options.iter().filter(|option| forecast.saving(option.2) >= LEAST_SAVING);
    let advised = advised.sorted_by(|a, b| forecast.saving(a.2).total_cmp(&forecast.saving(b.2)));
    let headline = match advised.as_slice() {
        [] => format!(
            "Stay as you are: you should not save a tenth of this program's CPU time if you {}.",
            options.iter().map(|option| option.0).join(" or ")
        ),
        all @ [least, ..] => format!(
            "To save about {} of this program's CPU time, {}.",
            percent(least.2),
            all.iter().map(|option| option.0).sorted().join(" or ")
        ),
    };
    let lines = [&[("stay as you are", "", in_use)], &options[..]].concat();
    let table = Table::new(&lines)
        .words("option", |line| Some(line.0.to_owned()))
        .figures("CPU time saved", |line| (!line.1.is_empty()).then(|| percent(line.2)))
        .figures("root scan", |line| line.2.amount(ROOT_SCAN))
        .words("with", |line| Some(line.1.to_owned()));
    let notes = [
        "Refinement is G1's scanning of dirty cards between pauses.",
        "The root scan is the part of a pause that finds the references into young objects.",
        "These are forecasts from a replay, and can be 10 points out or more.",
        "A new JDK changes more than its barrier, so time your program before you move.",
    ];
    (headline, section(Some(table.into_cells()), notes.map(str::to_owned).into()))
}
