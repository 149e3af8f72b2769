//! Choosing the old regions of a mixed collection.

use std::collections::{BTreeMap, BTreeSet};

use super::engine::World;
use super::mark::{Candidate, Price};
use crate::heap::{Region, RegionKind};

/// Old regions that share a set, and so are evacuated together.
struct Group {
    regions: Vec<Region>,
    price: Price,
}

impl World<'_> {
    /// Takes the cheapest candidates that are not popular. There are none until marking has ended,
    /// and their sets are complete.
    pub(super) fn next_candidates(&mut self) -> Vec<Region> {
        let mut groups = self.affordable(self.groups(&self.marking.candidates), Price::words);
        if groups.is_empty() {
            return Vec::new();
        }
        // Marking met none of the references that were stored after it began.
        let mut cards = BTreeMap::<Region, usize>::new();
        let regions = groups.iter().flat_map(|group| group.regions.iter().copied());
        self.pause.read(regions, |entry| *cards.entry(entry.target).or_default() += 1);
        for Group { regions, price } in &mut groups {
            price.referrers =
                price.referrers.max(regions.iter().flat_map(|it| cards.get(it)).sum());
        }
        let geometry = self.heap.geometry();
        let (popular, groups): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|group| group.price.is_popular(geometry));
        let popular = self.take_candidates(&popular);
        self.untrack(&popular);
        self.marking.popular.extend(popular);
        let chosen = self.affordable(groups.into_iter(), Price::words);
        self.take_groups(chosen)
    }

    /// Takes popular candidates, whatever refers to them. Only a full collection is dearer.
    pub(super) fn next_popular_candidates(&mut self) -> Vec<Region> {
        let chosen = self.affordable(self.groups(&self.marking.popular), |price| price.live_words);
        self.take_groups(chosen)
    }

    /// The regions of garbage in the candidates that are not popular.
    pub(super) fn candidates_garbage(&self) -> usize {
        let (candidates, shift) = (&self.marking.candidates, self.heap.geometry().region_shift);
        let live_words: usize = candidates.iter().map(|it| it.price.live_words).sum();
        ((candidates.len() << shift) - live_words) >> shift
    }

    /// The first of `groups` that fit the room which the young regions leave, and `cost` up to half
    /// the young size. The very first may cost more.
    fn affordable(
        &self,
        groups: impl Iterator<Item = Group>,
        cost: fn(Price) -> usize,
    ) -> Vec<Group> {
        if self.marking.is_under_way() {
            return Vec::new();
        }
        let shift = self.heap.geometry().region_shift;
        let (room, budget) =
            (self.space.spare_regions() << shift, self.space.young_regions << shift);
        let (mut chosen, mut total) = (Vec::new(), Price::default());
        for group in groups {
            total = [total, group.price].into_iter().sum();
            // Large objects can leave half of each region that they are copied into empty.
            let is_too_much = 2 * total.live_words > room || 2 * cost(total) > budget;
            if total.live_words > room || is_too_much && !chosen.is_empty() {
                break;
            }
            chosen.push(group);
        }
        chosen
    }

    /// The group of each of `candidates`, from the last, and each group once.
    fn groups<'a>(&'a self, candidates: &'a [Candidate]) -> impl Iterator<Item = Group> + 'a {
        let mut seen = BTreeSet::new();
        candidates.iter().rev().filter_map(move |&Candidate { region, price }| {
            let regions = self.group_of(region);
            let price_of =
                |&other: &Region| if other == region { price } else { self.price(other) };
            let price = regions.iter().map(price_of).sum();
            seen.insert(regions[0]).then_some(Group { regions, price })
        })
    }

    fn group_of(&self, region: Region) -> Vec<Region> {
        let has_set = |it| self.heap.kind(it) == RegionKind::Old && self.heap.is_tracked(it);
        match &self.engine.refinery().groups {
            Some(groups) if has_set(region) => {
                groups.old_group(region).filter(|&it| has_set(it)).collect()
            }
            _ => vec![region],
        }
    }

    /// All that a region holds counts as live, unless it is a candidate.
    fn price(&self, region: Region) -> Price {
        let mut candidates = self.marking.popular.iter().chain(&self.marking.candidates);
        let whole = Price { live_words: self.space.used(region).len(), referrers: 0 };
        candidates.rfind(|it| it.region == region).map_or(whole, |it| it.price)
    }

    fn take_groups(&mut self, groups: Vec<Group>) -> Vec<Region> {
        self.take_candidates(&groups);
        groups.into_iter().flat_map(|group| group.regions).collect()
    }

    fn take_candidates(&mut self, groups: &[Group]) -> Vec<Candidate> {
        self.marking.take_candidates(&groups.iter().flat_map(|it| it.regions.clone()).collect())
    }
}
