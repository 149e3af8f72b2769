//! The rows worth choosing: the cheapest, then the cheapest with less pause or memory, and so on.

use crate::report::gap::{self, Gap, NEAR};
use crate::report::results::Row;
use crate::support::statistics::Change;

/// What a lower cost may be paid for with.
#[derive(Clone, Copy)]
pub(super) struct Burden {
    pub field: &'static str,
    /// So little that nobody would pay to have less.
    pub negligible: f64,
    /// The share of one row's that another must be within, to be worth a higher cost.
    pub step: f64,
}

pub(super) struct Trade {
    pub cost: &'static str,
    pub burden: Option<Burden>,
}

pub(super) struct Pick<'a> {
    pub row: &'a Row,
    /// Its rivals that cost the same, with much the same burden.
    pub tied: Vec<&'a Row>,
    /// Those that the rounds cannot tell from it.
    pub unsure: Vec<&'a Row>,
    /// Those that cost more, where the rounds cannot tell whether their burden is less.
    pub maybe_lighter: Vec<&'a Row>,
}

impl<'a> Pick<'a> {
    /// Leaving out a rival that may be as good would pass noise off as a lead.
    pub fn offered(&self) -> impl Iterator<Item = &'a Row> {
        [self.row].into_iter().chain(self.tied.iter().chain(&self.unsure).copied())
    }
}

impl Trade {
    /// `candidates` go from the cheapest up.
    pub fn picks<'a>(&self, candidates: &[&'a Row]) -> Vec<Pick<'a>> {
        let (mut picks, mut pool) = (Vec::<Pick>::new(), candidates.to_vec());
        let mut price_setter = None;
        while let [row, ref rivals @ ..] = pool[..] {
            let (mut tied, mut unsure, mut maybe_lighter, mut lighter) =
                (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for &rival in rivals {
                let place = match Gap::between(rival, row, self.cost) {
                    _ if self.is_lighter(rival, row) => &mut lighter,
                    _ if self.is_lighter(row, rival) => continue,
                    Gap::Clear(_) if self.looks_lighter(rival, row) => &mut maybe_lighter,
                    Gap::Clear(_) => continue,
                    Gap::Tie if self.weigh_alike(rival, row) => &mut tied,
                    _ => &mut unsure,
                };
                place.push(rival);
            }
            // Nobody would take a heavier burden at the same cost.
            match price_setter.map(|cheaper| Gap::between(row, cheaper, self.cost)) {
                Some(Gap::Tie) => drop(picks.pop()),
                _ => price_setter = Some(row),
            }
            picks.push(Pick { row, tied, unsure, maybe_lighter });
            pool = lighter;
        }
        picks
    }

    /// Whether `row` has much less of a burden that matters to `other`, going by their medians.
    fn looks_lighter(&self, row: &Row, other: &Row) -> bool {
        self.burden.is_some_and(|Burden { field, negligible, step }| {
            let both = row.figure(field).zip(other.figure(field));
            both.is_some_and(|(own, other)| other > negligible && own <= step * other)
        })
    }

    /// The same, unless the rounds leave it in doubt.
    fn is_lighter(&self, row: &Row, other: &Row) -> bool {
        let is_unsure = |it: Burden| matches!(Gap::between(other, row, it.field), Gap::Unsure(_));
        self.looks_lighter(row, other) && !self.burden.is_some_and(is_unsure)
    }

    fn weigh_alike(&self, one: &Row, other: &Row) -> bool {
        !self.looks_lighter(one, other) && !self.looks_lighter(other, one)
    }

    /// If the rounds show that all `rivals` are as good as `best`: the most that one may cost, as
    /// a ratio to it.
    pub fn all_equal(&self, best: &Row, rivals: &[&Row]) -> Option<f64> {
        rivals.iter().try_fold(1.0, |most: f64, rival| {
            let ratio = gap::ratio(rival, best, self.cost)?;
            let is_equal =
                ratio.change(NEAR) == Change::Equivalent && self.weigh_alike(rival, best);
            ratio.interval.filter(|_| is_equal).map(|interval| most.max(interval.high))
        })
    }
}
