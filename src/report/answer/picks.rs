//! The rows worth choosing: the cheapest, then the cheapest with much less pause or memory, and so on.

use crate::report::gap::{self, Gap};
use crate::report::group;
use crate::report::results::Row;

/// Costs within this ratio of each other are as good as equal, as they are to `diff`.
const EQUAL: f64 = 1.1;

/// To call two costs equal, the interval of their ratio must also stay under this.
const SURELY_NEAR: f64 = 1.25;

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
    /// Its rivals that do not clearly cost more, and whose burden is not much greater.
    pub level: Vec<&'a Row>,
}

impl Trade {
    /// `candidates` go from the cheapest up.
    pub fn picks<'a>(&self, candidates: &[&'a Row]) -> Vec<Pick<'a>> {
        let (mut picks, mut pool) = (Vec::new(), candidates.to_vec());
        while let [row, ref rivals @ ..] = pool[..] {
            let is_level = |rival: &Row| {
                !Gap::between(rival, row, self.cost).is_clear() && !self.is_lighter(row, rival)
            };
            picks.push(Pick { row, level: group::matching(rivals, is_level) });
            pool = group::matching(rivals, |rival| self.is_lighter(rival, row));
        }
        picks
    }

    /// Whether `row` has much less of a burden that matters to `other`.
    pub fn is_lighter(&self, row: &Row, other: &Row) -> bool {
        self.burden.is_some_and(|Burden { field, negligible, step }| {
            let both = row.figure(field).zip(other.figure(field));
            both.is_some_and(|(own, other)| other > negligible && own <= step * other)
                && Gap::between(other, row, field) != Gap::Unclear
        })
    }

    /// Whether `row` costs little more than `cheaper`, and not clearly so.
    pub fn comes_free(&self, row: &Row, cheaper: &Row) -> bool {
        Gap::between(row, cheaper, self.cost) == Gap::Unclear
            && gap::ratio(row, cheaper, self.cost).is_some_and(|ratio| ratio.estimate <= EQUAL)
    }

    /// If the rounds show that all `rivals` are as good as `best`: the most that one may cost, as
    /// a ratio to it.
    pub fn all_equal(&self, best: &Row, rivals: &[&Row]) -> Option<f64> {
        rivals.iter().try_fold(1.0, |most: f64, rival| {
            let ratio = gap::ratio(rival, best, self.cost)?;
            let high = ratio.interval?.high;
            let is_even = !self.is_lighter(rival, best) && !self.is_lighter(best, rival);
            (is_even && ratio.estimate <= EQUAL && high <= SURELY_NEAR).then(|| most.max(high))
        })
    }
}
