//! What a region is used for.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// What a region is used for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum RegionKind {
    /// Holds nothing.
    Free,
    /// Holds new objects. References from it are never remembered.
    Young,
    /// Holds long-lived objects.
    Old,
    /// Holds the start of one large object.
    Humongous,
    /// Continues the object that starts in the nearest humongous region before it: `hcont`.
    Continuation,
}

impl RegionKind {
    /// In the order of their discriminants.
    pub(super) const ALL: [Self; 5] =
        [Self::Free, Self::Young, Self::Old, Self::Humongous, Self::Continuation];

    /// Whether references from such a region are remembered.
    #[inline]
    pub(crate) fn is_source(self) -> bool {
        !matches!(self, Self::Free | Self::Young)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::Young => "young",
            Self::Old => "old",
            Self::Humongous => "humongous",
            Self::Continuation => "hcont",
        }
    }
}

impl fmt::Display for RegionKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for RegionKind {
    type Err = Error;

    /// Reads a kind's name in any letter case.
    fn from_str(text: &str) -> Result<Self, Error> {
        let named = |kind: &Self| kind.name().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            let valid = Self::ALL.map(Self::name).join(", ");
            let shown: String = text.chars().take(40).collect();
            Error::Invalid(format!("unknown kind {shown:?}; the kinds are {valid}"))
        })
    }
}
