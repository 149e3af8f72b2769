//! What a write log is made of.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::WriteLog;
use crate::heap::{Card, RegionKind};

/// The length of each list of the busiest.
const TOP: usize = 10;

#[derive(Serialize)]
pub(crate) struct Summary {
    pub writes: usize,
    pub region_size: u64,
    pub card: u64,
    /// The number of regions of each kind that the heap has.
    pub regions: serde_json::Map<String, serde_json::Value>,
    pub mix: Mix,
    pub threads: usize,
    pub busiest_threads: Vec<Busy>,
    /// The cards of remembered writes. Past the backlog, refinement runs.
    pub cards: usize,
    pub hottest_cards: Vec<Busy>,
    pub popular_targets: Vec<Busy>,
}

/// Writes by the first of these that applies.
#[derive(Default, Serialize)]
pub(crate) struct Mix {
    pub null: usize,
    pub same_region: usize,
    pub young_source: usize,
    pub to_young: usize,
    pub to_old: usize,
}

/// A thread, card or region, and its writes. For cards and regions, only remembered writes count.
#[derive(Serialize)]
pub(crate) struct Busy {
    pub id: u64,
    pub writes: u32,
    /// The kind of its region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

impl WriteLog {
    pub fn summary(&self) -> Summary {
        let geometry = self.geometry;
        let mut mix = Mix::default();
        let (mut by_card, mut by_target) = (vec![0; geometry.cards()], vec![0; geometry.regions()]);
        for write in &self.writes {
            let source = geometry.region_at(write.slot.0);
            match (!write.value.is_null()).then(|| geometry.region_at(write.value.0)) {
                None => mix.null += 1,
                Some(target) if target == source => mix.same_region += 1,
                Some(_) if self.kinds[source.index()] == RegionKind::Young => mix.young_source += 1,
                Some(target) => {
                    let is_young = self.kinds[target.index()] == RegionKind::Young;
                    *if is_young { &mut mix.to_young } else { &mut mix.to_old } += 1;
                    by_card[geometry.card_at(write.slot.0).0 as usize] += 1;
                    by_target[target.index()] += 1;
                }
            }
        }
        let mut by_thread = FxHashMap::<u64, u32>::default();
        self.threads.iter().for_each(|&thread| *by_thread.entry(thread).or_default() += 1);
        let kinds = self.kinds.iter().map(RegionKind::to_string).counts();
        let kind_of_card = |card| Some(self.kinds[geometry.region_of(Card(card as u32)).index()]);
        Summary {
            writes: self.writes.len(),
            region_size: geometry.region_size(),
            card: geometry.card_size(),
            regions: kinds.into_iter().sorted().map(|(kind, count)| (kind, count.into())).collect(),
            mix,
            threads: by_thread.len(),
            busiest_threads: busiest(by_thread, |_| None),
            cards: by_card.iter().filter(|&&writes| writes > 0).count(),
            hottest_cards: busiest((0..).zip(by_card), kind_of_card),
            popular_targets: busiest((0..).zip(by_target), |region| {
                Some(self.kinds[region as usize])
            }),
        }
    }
}

fn busiest(
    counts: impl IntoIterator<Item = (u64, u32)>,
    kind_of: impl Fn(u64) -> Option<RegionKind>,
) -> Vec<Busy> {
    let used = counts.into_iter().filter(|&(_, writes)| writes > 0);
    let top = used.k_smallest_by_key(TOP, |&(id, writes)| (Reverse(writes), id));
    top.map(|(id, writes)| Busy { id, writes, kind: kind_of(id).map(|kind| kind.to_string()) })
        .collect()
}
