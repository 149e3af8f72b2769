//! A recording's sites as people know them: those of one name, as on one line, are one.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::programs::recording::{Counts, RootCensus, Survey};

#[derive(Default, Serialize)]
pub(super) struct Line<'a> {
    pub site: &'a str,
    #[serde(flatten)]
    pub counts: Counts,
    /// The roots that would go without it, and the share of the scanned cards.
    pub sole_roots: u64,
    pub root_scan_share: f64,
    /// Most cards first.
    pub callers: Vec<Caller<'a>>,
}

#[derive(Serialize)]
pub(super) struct Caller<'a> {
    pub site: &'a str,
    /// An estimate, from samples.
    pub cards: u64,
}

/// Those that stored, most cards first.
pub(super) fn ranked<'a>(survey: &'a Survey, roots: &RootCensus) -> Vec<Line<'a>> {
    let mut lines = IndexMap::<&str, Line>::new();
    for (number, site) in (0..).zip(&survey.sites) {
        let sole = roots.sole.get(&number).copied().unwrap_or_default();
        let line = lines.entry(&site.site).or_default();
        line.site = &site.site;
        line.counts.stores += site.counts.stores;
        line.counts.cards += site.counts.cards;
        line.sole_roots += sole.roots;
        line.root_scan_share += sole.cards as f64 / roots.cards.max(1) as f64;
    }
    lines.retain(|_, line| line.counts.stores > 0);
    let samples = survey.closing.callers.iter();
    for (name, samples) in samples.into_group_map_by(|it| &*survey.sites[it.site as usize].site) {
        let Some(line) = lines.get_mut(name) else { continue };
        let all: f64 = samples.iter().map(|sample| f64::from(sample.weight)).sum();
        let named =
            samples.iter().filter_map(|it| Some((it.caller.as_deref()?, f64::from(it.weight))));
        let caller = |(site, weight): (_, f64)| Caller {
            site,
            cards: (weight / all * line.counts.cards as f64) as u64,
        };
        line.callers = named.into_grouping_map().sum().into_iter().map(caller).collect();
        line.callers.sort_by_key(|caller| (Reverse(caller.cards), caller.site));
    }
    let rank = |line: &Line<'_>| Reverse((line.counts.cards, line.counts.stores));
    lines.into_values().sorted_by_key(|line| (rank(line), line.site)).collect()
}
