//! A write log, in words.

use itertools::Itertools;

use super::shares;
use crate::support::text;
use crate::workload::log::{Busy, Summary};

pub(super) fn in_words(summary: &Summary) -> String {
    let Summary { writes, mix, popular_targets: targets, .. } = summary;
    let remembered = mix.to_young + mix.to_old;
    let busy = |title, noun: &str, list: &[Busy], whole: usize| {
        let count = |busy: &Busy| {
            let kind = busy.kind.as_ref().map(|kind| format!(" ({kind})")).unwrap_or_default();
            (format!("{noun} {}{kind}", busy.id), busy.writes.into())
        };
        shares(title, list.iter().map(count), whole as u64)
    };
    let stores = [
        ("null", mix.null),
        ("same region", mix.same_region),
        ("young source", mix.young_source),
        ("remembered, to young", mix.to_young),
        ("remembered, to old", mix.to_old),
    ];
    let heap = format!(
        "{} from {}. Regions of {} ({}), cards of {}.\nRemembered writes fall on {}.",
        text::counted(*writes, "write", "writes"),
        text::counted(summary.threads, "thread", "threads"),
        text::size(summary.region_size),
        summary.regions.iter().map(|(kind, count)| format!("{count} {kind}")).join(", "),
        text::size(summary.card),
        text::counted(summary.cards, "card", "cards"),
    );
    let sections = [
        shares("Mix of stores", stores.map(|(name, count)| (name, count as u64)), *writes as u64),
        busy("Busiest threads", "thread", &summary.busiest_threads, *writes),
        busy("Hottest cards, by remembered writes", "card", &summary.hottest_cards, remembered),
        busy("Most popular targets, by remembered writes", "region", targets, remembered),
    ];
    [heap].into_iter().chain(sections.into_iter().flatten()).join("\n\n")
}
