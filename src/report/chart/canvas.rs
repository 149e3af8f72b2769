//! SVG's shapes and text. Styles are attributes, which every converter to PDF understands.

use maud::{Markup, PreEscaped, html};
use unicode_width::UnicodeWidthChar;

use super::style::{ALARM, Fill, INK, Style};

pub(super) const LINE_HEIGHT: f64 = 17.0;

/// Pixels right and down from the chart's corner.
pub(super) type Place = (f64, f64);

#[derive(Clone, Copy)]
pub(super) struct Font {
    size: f64,
    bold: bool,
    pub colour: &'static str,
}

impl Font {
    pub const TITLE: Self = Self { size: 13.0, bold: true, colour: INK };
    pub const LABEL: Self = Self { size: 12.0, bold: false, colour: INK };
    pub const NOTE: Self = Self { size: 11.0, bold: false, colour: "#555" };
    pub const ALARM: Self = Self { size: 11.0, bold: true, colour: ALARM };

    /// An estimate, for Helvetica, that errs on the wide side.
    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|character| self.advance(character)).sum()
    }

    fn advance(self, character: char) -> f64 {
        let ems = match character {
            ' ' | 'f' | 'i' | 'j' | 'l' | 'r' | 't' | '.' | ',' | '(' | ')' | '-' => 0.33,
            'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 0.95,
            'A'..='Z' | '&' => 0.75,
            _ => 0.57 * character.width().unwrap_or(0) as f64,
        };
        ems * self.size * if self.bold { 1.08 } else { 1.0 }
    }

    /// Cuts the middle out of text that is too wide, since names often differ only at an end.
    pub fn shorten(self, text: &str, width: f64) -> String {
        if self.width(text) <= width {
            return text.to_owned();
        }
        let take_half = |characters: &mut dyn Iterator<Item = char>| -> Vec<char> {
            let mut room = (width - self.advance('…')) / 2.0;
            let fits = |&character: &char| {
                room -= self.advance(character);
                room >= 0.0
            };
            characters.take_while(fits).collect()
        };
        let (head, tail) = (take_half(&mut text.chars()), take_half(&mut text.chars().rev()));
        head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
    }

    pub fn wrap(self, text: &str, width: f64) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut() {
                Some(line) if self.width(line) + self.width(" ") + self.width(word) <= width => {
                    *line = format!("{line} {word}");
                }
                _ => lines.push(self.shorten(word, width)),
            }
        }
        lines
    }
}

#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Default)]
pub(super) struct Canvas(String);

impl Canvas {
    pub fn finish(self) -> Markup {
        PreEscaped(self.0)
    }

    fn add(&mut self, markup: Markup) {
        self.0.push_str(&markup.0);
    }

    /// Groups shapes under a tooltip.
    pub fn with_tip(&mut self, tip: &str, draw: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        draw(&mut inner);
        self.add(html! { g { title { (tip) } (inner.finish()) } });
    }

    /// Text whose line is centred on the place's height.
    pub fn text(&mut self, (x, y): Place, text: &str, font: Font, anchor: Anchor) {
        let anchor = match anchor {
            Anchor::Start => None,
            Anchor::Middle => Some("middle"),
            Anchor::End => Some("end"),
        };
        self.add(html! {
            text x=(round(x)) y=(round(y + 0.35 * font.size)) font-size=(font.size)
                fill=(font.colour) font-weight=[font.bold.then_some("bold")] text-anchor=[anchor]
                { (text) }
        });
    }

    /// A label turned anticlockwise about its anchor.
    pub fn turned_text(&mut self, (x, y): Place, text: &str, anchor: Anchor, degrees: f64) {
        let mut inner = Self::default();
        inner.text((0.0, 0.0), text, Font::LABEL, anchor);
        let transform = format!("translate({} {}) rotate({})", round(x), round(y), -degrees);
        self.add(html! { g transform=(transform) { (inner.finish()) } });
    }

    pub fn line(&mut self, from: Place, to: Place, colour: &str) {
        self.add(html! { path d=(outline(&[from, to])) stroke=(colour) {} });
    }

    pub fn curve(&mut self, places: &[Place], style: Style) {
        self.add(html! {
            path d=(outline(places)) fill="none" stroke=(style.colour) stroke-width="1.6"
                stroke-dasharray=[style.dashes] {}
        });
    }

    pub fn marker(&mut self, (x, y): Place, style: Style) {
        let inside = if style.hollow { "#fff" } else { style.colour };
        self.add(html! {
            path d={ "M" (round(x)) " " (round(y)) (style.marker) } fill=(inside)
                stroke=(style.colour) stroke-width="1.3" {}
        });
    }

    pub fn bar(&mut self, (left, top): Place, (right, bottom): Place, fill: Fill) {
        let corners = outline(&[(left, top), (right, top), (right, bottom), (left, bottom)]) + "z";
        self.add(html! {
            path d=(corners) fill=(fill.colour) stroke=(INK) stroke-width="0.5" {}
            @if let Some(hatch) = fill.hatch {
                path d=(corners) fill={ "url(#" (hatch) ")" } {}
            }
        });
    }

    /// An interval, upright or level. An end has a cap unless it was cut off at the chart's edge.
    pub fn whisker(&mut self, ends: [(Place, bool); 2], colour: &str) {
        let [(from, _), (to, _)] = ends;
        let (across, down) = if from.0 == to.0 { (3.0, 0.0) } else { (0.0, 3.0) };
        let mut path = outline(&[from, to]);
        for ((x, y), _) in ends.into_iter().filter(|(_, capped)| *capped) {
            path += &outline(&[(x - across, y - down), (x + across, y + down)]);
        }
        self.add(html! { path.interval d=(path) stroke=(colour) {} });
    }
}

fn outline(places: &[Place]) -> String {
    let pairs: Vec<_> = places.iter().map(|&(x, y)| format!("{} {}", round(x), round(y))).collect();
    format!("M{}", pairs.join("L"))
}

fn round(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}
