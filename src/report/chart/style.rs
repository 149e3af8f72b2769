//! How series are told apart. Colour is never the only cue, so charts survive greyscale.

use std::fmt;

/// Pixels right and down from the chart's corner.
pub(super) type Place = (f64, f64);

/// `0xRRGGBB`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Colour(pub u32);

impl Colour {
    pub fn channels(self) -> [u8; 3] {
        let [_, red, green, blue] = self.0.to_be_bytes();
        [red, green, blue]
    }

    /// The colour that lies a `share` of the way to another.
    pub fn towards(self, other: Self, share: f64) -> Self {
        let mix = |at: usize| {
            let (from, to) = (f64::from(self.channels()[at]), f64::from(other.channels()[at]));
            (from + share * (to - from)).round() as u8
        };
        Self(u32::from_be_bytes([0, mix(0), mix(1), mix(2)]))
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "#{:06x}", self.0)
    }
}

pub(super) const INK: Colour = Colour(0x1a1a1a);
pub(super) const PAPER: Colour = Colour(0xffffff);
pub(super) const GRID: Colour = Colour(0xe8e8e8);
pub(super) const ALARM: Colour = Colour(0xb00020);

/// Okabe and Ito's palette for colour-blind readers, less its yellow, and two of Paul Tol's.
const COLOURS: [u32; 9] =
    [0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0x56b4e9, 0xcc79a7, 0x444444, 0x999933, 0x882255];

#[derive(Clone, Copy)]
pub(super) struct Stroke {
    pub colour: Colour,
    pub width: f64,
    /// The lengths of its dashes and gaps, by turns.
    pub dashes: &'static [f64],
}

impl Stroke {
    pub const fn solid(colour: Colour, width: f64) -> Self {
        Self { colour, width, dashes: &[] }
    }

    pub const AXIS: Self = Self::solid(INK, 0.8);
    pub const GRID: Self = Self::solid(GRID, 0.8);
    pub const FRONTIER: Self = Self::solid(Colour(0xd4d4d4), 6.0);
    pub const HATCH: Self = Self::solid(PAPER, 1.0);
}

const DASHES: [&[f64]; 4] = [&[], &[6.0, 2.5], &[2.0, 1.5], &[7.0, 2.0, 1.5, 2.0]];

/// The corners of a square, a triangle, a diamond, and the triangle turned three ways. A marker
/// with no corners is a circle.
const MARKERS: [&[Place]; 7] = [
    &[],
    &[(-2.7, -2.7), (2.7, -2.7), (2.7, 2.7), (-2.7, 2.7)],
    &[(0.0, -3.8), (3.5, 2.4), (-3.5, 2.4)],
    &[(0.0, -3.9), (3.5, 0.0), (0.0, 3.9), (-3.5, 0.0)],
    &[(0.0, 3.8), (3.5, -2.4), (-3.5, -2.4)],
    &[(3.8, 0.0), (-2.4, 3.5), (-2.4, -3.5)],
    &[(-3.8, 0.0), (2.4, 3.5), (2.4, -3.5)],
];

/// Strokes that repeat over a fill, in square tiles.
pub(super) struct Hatch {
    pub name: &'static str,
    pub strokes: &'static [[Place; 2]],
}

pub(super) const TILE: f64 = 4.0;

/// With the plain fill, they tell eleven series apart without colour.
pub(super) static HATCHES: [Hatch; 10] = [
    Hatch {
        name: "rising",
        strokes: &[[(-1., 5.), (5., -1.)], [(-1., 1.), (1., -1.)], [(3., 5.), (5., 3.)]],
    },
    Hatch { name: "dotted", strokes: &[[(0.4, 1.), (1.6, 1.)], [(2.4, 3.), (3.6, 3.)]] },
    Hatch {
        name: "falling",
        strokes: &[[(-1., -1.), (5., 5.)], [(3., -1.), (5., 1.)], [(-1., 3.), (1., 5.)]],
    },
    Hatch { name: "level", strokes: &[[(0., 2.), (4., 2.)]] },
    Hatch { name: "crossed", strokes: &[[(0., 0.), (4., 4.)], [(0., 4.), (4., 0.)]] },
    Hatch { name: "upright", strokes: &[[(2., 0.), (2., 4.)]] },
    Hatch { name: "squared", strokes: &[[(0., 2.), (4., 2.)], [(2., 0.), (2., 4.)]] },
    Hatch { name: "specked", strokes: &[[(1.5, 2.), (2.5, 2.)]] },
    Hatch { name: "zigzag", strokes: &[[(0., 3.), (2., 1.)], [(2., 1.), (4., 3.)]] },
    Hatch { name: "ticked", strokes: &[[(1., 0.), (1., 2.)], [(3., 2.), (3., 4.)]] },
];

#[derive(Clone, Copy)]
pub(in crate::report) struct Fill {
    pub(super) colour: Colour,
    pub(super) hatch: Option<&'static Hatch>,
}

impl Fill {
    /// Light enough for a black whisker to show on it.
    pub const PLAIN: Self = Self::flat(Colour(COLOURS[4]));

    pub(super) const fn flat(colour: Colour) -> Self {
        Self { colour, hatch: None }
    }
}

#[derive(Clone, Copy)]
pub(in crate::report) struct Style {
    pub(super) line: Stroke,
    pub(super) marker: &'static [Place],
    pub(super) hollow: bool,
    pub fill: Fill,
}

impl Style {
    /// For the row without a barrier.
    pub const FLOOR: Self = Self {
        line: Stroke { colour: Colour(0x666666), width: 1.2, dashes: &[1.2, 2.6] },
        marker: &[(-3.5, -1.2), (3.5, -1.2), (3.5, 1.2), (-3.5, 1.2)],
        hollow: true,
        fill: Fill::flat(Colour(0xf2f2f2)),
    };

    pub fn nth(index: usize) -> Self {
        let colour = Colour(COLOURS[index % COLOURS.len()]);
        let hatch = (index % (HATCHES.len() + 1)).checked_sub(1).map(|at| &HATCHES[at]);
        Self {
            line: Stroke { colour, width: 1.4, dashes: DASHES[index % DASHES.len()] },
            marker: MARKERS[index % MARKERS.len()],
            // There are an odd number of markers, so each comes round both filled and hollow.
            hollow: index % 2 == 1,
            fill: Fill { colour, hatch },
        }
    }

    /// For the same rival under another setting: its colour, with other dashes and another marker.
    pub fn variant(self, index: usize) -> Self {
        let shifted = |all: &[&'static [f64]]| {
            let at = all.iter().position(|it| *it == self.line.dashes).unwrap_or(0);
            all[(at + index) % all.len()]
        };
        let line = Stroke { dashes: shifted(&DASHES), ..self.line };
        Self { line, hollow: self.hollow != (index % 2 == 1), ..self }
    }

    /// For a second row without a barrier, such as another system's.
    pub fn other_floor() -> Self {
        let line = Stroke { dashes: &[9.0, 3.0], width: 0.8, ..Self::FLOOR.line };
        Self { line, hollow: false, fill: Fill::flat(Colour(0xcccccc)), ..Self::FLOOR }
    }
}
