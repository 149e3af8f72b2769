//! A write log, in words.

use itertools::Itertools;

use super::shares;
use crate::support::text;
use crate::workload::log::{Busy, Summary};

pub(super) fn in_words(summary: &Summary) -> String {
    let Summary { writes, mix, .. } = summary;
    let remembered = mix.to_young + mix.to_old;
    let busy = |noun: &str, list: &[Busy]| -> Vec<(String, usize)> {
        let kind =
            |busy: &Busy| busy.kind.as_ref().map(|kind| format!(" ({kind})")).unwrap_or_default();
        list.iter()
            .map(|busy| (format!("{noun} {}{}", busy.id, kind(busy)), busy.writes as usize))
            .collect()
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
        shares("Mix of stores", &stores.map(|(name, count)| (name.to_owned(), count)), *writes),
        shares("Busiest threads", &busy("thread", &summary.busiest_threads), *writes),
        shares(
            "Hottest cards, by remembered writes",
            &busy("card", &summary.hottest_cards),
            remembered,
        ),
        shares(
            "Most popular targets, by remembered writes",
            &busy("region", &summary.popular_targets),
            remembered,
        ),
    ];
    [heap].into_iter().chain(sections.into_iter().flatten()).join("\n\n")
}
