//! How series are told apart. Colour is never the only cue, so charts survive greyscale.

use maud::{Markup, html};

pub(super) const INK: &str = "#1a1a1a";
pub(super) const GRID: &str = "#e4e4e4";
pub(super) const ALARM: &str = "#b00020";

/// Okabe and Ito's palette for colour-blind readers, less its yellow, and two of Paul Tol's.
const COLOURS: [&str; 9] = [
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#444444", "#999933",
    "#882255",
];

/// Paths from a marker's centre: circle, square, triangle, diamond, inverted triangle.
const MARKERS: [&str; 5] = [
    "m-3.3 0a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0z",
    "m-3-3h6v6h-6z",
    "m0-4l3.8 6.6h-7.6z",
    "m0-4.2l4 4.2l-4 4.2l-4-4.2z",
    "m0 4l3.8-6.6h-7.6z",
];

const DASHES: [Option<&str>; 4] = [None, Some("7 3"), Some("2 2"), Some("8 2 2 2")];

/// Each pattern's name, and its strokes in a tile of six pixels.
const HATCHES: [(&str, &str); 8] = [
    ("rising", "M0 6L6 0M-1 1L1-1M5 7L7 5"),
    ("dotted", "M2.3 3h1.4"),
    ("falling", "M0 0L6 6M5-1L7 1M-1 5L1 7"),
    ("level", "M0 3H6"),
    ("crossed", "M0 0L6 6M0 6L6 0"),
    ("upright", "M3 0V6"),
    ("squared", "M0 3H6M3 0V6"),
    ("dashed", "M0 1.5H3M3 4.5H6"),
];

#[derive(Clone, Copy)]
pub(in crate::report) struct Fill {
    pub(super) colour: &'static str,
    pub(super) hatch: Option<&'static str>,
}

impl Fill {
    /// Light enough for a black whisker to show on it.
    pub const PLAIN: Self = Self { colour: COLOURS[4], hatch: None };
}

#[derive(Clone, Copy)]
pub(in crate::report) struct Style {
    pub(super) colour: &'static str,
    pub(super) marker: &'static str,
    pub(super) hollow: bool,
    pub(super) dashes: Option<&'static str>,
    pub fill: Fill,
}

impl Style {
    /// For the row without a barrier.
    pub const FLOOR: Self = Self {
        colour: "#888",
        marker: "m-3.5-3.5l7 7m0-7l-7 7",
        hollow: true,
        dashes: Some("1 3"),
        fill: Fill { colour: "#eee", hatch: None },
    };

    pub fn nth(index: usize) -> Self {
        let colour = COLOURS[index % COLOURS.len()];
        let hatch = (index % (HATCHES.len() + 2)).checked_sub(1).and_then(|at| HATCHES.get(at));
        Self {
            colour,
            marker: MARKERS[index % MARKERS.len()],
            hollow: index / MARKERS.len() % 2 == 1,
            dashes: DASHES[index % DASHES.len()],
            fill: Fill { colour, hatch: hatch.map(|(name, _)| *name) },
        }
    }
}

/// The patterns that fills refer to. A document needs them once.
pub(in crate::report) fn hatches() -> Markup {
    html! {
        defs {
            @for (name, strokes) in HATCHES {
                pattern id=(name) width="6" height="6" patternUnits="userSpaceOnUse" {
                    path d=(strokes) stroke="#fff" stroke-width="1.1" {}
                }
            }
        }
    }
}
