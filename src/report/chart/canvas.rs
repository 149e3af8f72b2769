//! The shapes of a chart, before they are written as SVG or PDF.

use super::font::{Font, LINE_HEIGHT};
use super::style::{Colour, Fill, INK, PAPER, Place, Stroke, Style};

#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

pub(super) enum Outline {
    /// Runs of straight lines.
    Open(Vec<Vec<Place>>),
    Polygon(Vec<Place>),
    Circle(Place, f64),
}

pub(super) struct Text {
    /// Where its anchor lies, halfway up the line.
    pub place: Place,
    pub text: String,
    pub font: Font,
    pub anchor: Anchor,
    /// Anticlockwise, about the place.
    pub degrees: f64,
}

impl Text {
    /// How far the baseline lies below the place.
    pub fn drop(&self) -> f64 {
        0.35 * self.font.size
    }
}

pub(super) enum Shape {
    Path { outline: Outline, fill: Option<Fill>, stroke: Option<Stroke> },
    Text(Text),
    Tipped(String, Canvas),
    Moved(Place, Canvas),
}

#[derive(Default)]
pub(super) struct Canvas(pub Vec<Shape>);

impl Canvas {
    /// Groups shapes under a tooltip.
    pub fn with_tip(&mut self, tip: &str, draw: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        draw(&mut inner);
        self.0.push(Shape::Tipped(tip.to_owned(), inner));
    }

    /// Draws with the origin moved to `corner`.
    pub fn at<T>(&mut self, corner: Place, draw: impl FnOnce(&mut Self) -> T) -> T {
        let mut inner = Self::default();
        let result = draw(&mut inner);
        self.0.push(Shape::Moved(corner, inner));
        result
    }

    /// Text whose line is centred on the place's height.
    pub fn text(&mut self, place: Place, text: &str, font: Font, anchor: Anchor) {
        self.turned_text(place, text, font, anchor, 0.0);
    }

    pub fn turned_text(&mut self, at: Place, text: &str, font: Font, anchor: Anchor, degrees: f64) {
        if !text.is_empty() {
            self.0.push(Shape::Text(Text { place: at, text: text.into(), font, anchor, degrees }));
        }
    }

    /// Lines of text, from `top` down.
    pub fn lines(&mut self, (x, top): Place, lines: &[String], font: Font, anchor: Anchor) {
        for (index, line) in lines.iter().enumerate() {
            self.text((x, top + (index as f64 + 0.5) * LINE_HEIGHT), line, font, anchor);
        }
    }

    pub fn path(&mut self, outline: Outline, fill: Option<Fill>, stroke: Option<Stroke>) {
        self.0.push(Shape::Path { outline, fill, stroke });
    }

    pub fn line(&mut self, places: &[Place], stroke: Stroke) {
        self.path(Outline::Open(vec![places.to_vec()]), None, Some(stroke));
    }

    pub fn marker(&mut self, (x, y): Place, style: Style) {
        let colour = style.line.colour;
        let outline = match style.marker {
            [] => Outline::Circle((x, y), 3.0),
            corners => Outline::Polygon(corners.iter().map(|at| (x + at.0, y + at.1)).collect()),
        };
        let fill = Fill::flat(if style.hollow { PAPER } else { colour });
        self.path(outline, Some(fill), Some(Stroke::solid(colour, 1.2)));
    }

    pub fn bar(&mut self, corner: Place, opposite: Place, fill: Fill) {
        self.path(rectangle(corner, opposite), Some(fill), Some(Stroke::solid(INK, 0.5)));
    }

    /// A rectangle with no border.
    pub fn patch(&mut self, corner: Place, opposite: Place, colour: Colour) {
        self.path(rectangle(corner, opposite), Some(Fill::flat(colour)), None);
    }

    /// An interval, upright or level. An end has a cap unless it was cut off at the chart's edge.
    pub fn whisker(&mut self, ends: [(Place, bool); 2], colour: Colour) {
        let [(from, _), (to, _)] = ends;
        let (across, down) = if from.0 == to.0 { (2.0, 0.0) } else { (0.0, 2.5) };
        let capped = ends.into_iter().filter(|(_, capped)| *capped);
        let caps = capped.map(|((x, y), _)| vec![(x - across, y - down), (x + across, y + down)]);
        let runs = caps.chain([vec![from, to]]).collect();
        self.path(Outline::Open(runs), None, Some(Stroke::solid(colour, 0.8)));
    }
}

fn rectangle((left, top): Place, (right, bottom): Place) -> Outline {
    Outline::Polygon(vec![(left, top), (right, top), (right, bottom), (left, bottom)])
}
