//! A recording's sites as people know them: those of one name, as on one line, are one.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::programs::recording::{Counts, Survey};

#[derive(Default, Serialize)]
pub(super) struct Line<'a> {
    pub site: &'a str,
    #[serde(flatten)]
    pub counts: Counts,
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
pub(super) fn ranked(survey: &Survey) -> Vec<Line<'_>> {
    let mut lines = IndexMap::<&str, Line>::new();
    for site in survey.sites.iter().filter(|site| site.counts.stores > 0) {
        let line = lines.entry(&site.site).or_default();
        line.site = &site.site;
        line.counts.stores += site.counts.stores;
        line.counts.cards += site.counts.cards;
    }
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
