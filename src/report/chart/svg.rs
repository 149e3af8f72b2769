//! Writes a chart as SVG. Styles are attributes, which every editor and converter understands.

use itertools::Itertools;
use maud::{Markup, html};

use super::Chart;
use super::canvas::{Anchor, Canvas, Outline, Shape, Text};
use super::style::{Fill, HATCHES, PAPER, Place, Stroke, TILE};

pub(super) fn inline(chart: &Chart) -> Markup {
    element(chart, html! {})
}

pub(super) fn document(chart: &Chart) -> String {
    let backing = html! { (hatches()) rect width="100%" height="100%" fill=(PAPER) {} };
    element(chart, backing).into_string() + "\n"
}

fn element(chart: &Chart, backing: Markup) -> Markup {
    let Chart { name, width, height, zoom, canvas } = chart;
    html! {
        svg xmlns="http://www.w3.org/2000/svg"
            width=(round(width * zoom)) height=(round(height * zoom))
            viewBox={ "0 0 " (round(*width)) " " (round(*height)) } role="img" aria-label=(name)
            font-family="Helvetica, Arial, sans-serif" { (backing) (shapes(canvas)) }
    }
}

/// The patterns that fills refer to. A page needs them once.
pub(in crate::report) fn hatches() -> Markup {
    html! {
        defs {
            @for hatch in &HATCHES {
                pattern id=(hatch.name) width=(TILE) height=(TILE) patternUnits="userSpaceOnUse" {
                    path d=(hatch.strokes.iter().map(|stroke| run(stroke)).join(""))
                        stroke=(Stroke::HATCH.colour) stroke-width=(Stroke::HATCH.width) {}
                }
            }
        }
    }
}

fn shapes(canvas: &Canvas) -> Markup {
    html! {
        @for shape in &canvas.0 {
            @match shape {
                Shape::Path { outline, fill, stroke } => (path(outline, *fill, *stroke)),
                Shape::Text(words) => (text(words)),
                Shape::Tipped(tip, inner) => g { title { (tip) } (shapes(inner)) },
                Shape::Moved(corner, inner) => {
                    g transform={ "translate(" (pair(*corner)) ")" } { (shapes(inner)) }
                },
            }
        }
    }
}

fn path(outline: &Outline, fill: Option<Fill>, stroke: Option<Stroke>) -> Markup {
    let steps = match outline {
        Outline::Open(runs) => runs.iter().map(|places| run(places)).join(""),
        Outline::Polygon(corners) => run(corners) + "z",
        &Outline::Circle((x, y), radius) => {
            let half = |across| format!("a{radius} {radius} 0 1 0 {across} 0");
            format!("M{}{}{}z", pair((x - radius, y)), half(2.0 * radius), half(-2.0 * radius))
        }
    };
    let colour = fill.map_or("none".to_owned(), |fill| fill.colour.to_string());
    let hatch = fill.and_then(|fill| fill.hatch).map(|hatch| format!("url(#{})", hatch.name));
    let dashes = stroke.map(|stroke| stroke.dashes.iter().join(" ")).filter(|it| !it.is_empty());
    html! {
        @if hatch.is_some() { path d=(steps) fill=(colour) {} }
        path d=(steps) fill=(hatch.unwrap_or(colour)) stroke=[stroke.map(|it| it.colour)]
            stroke-width=[stroke.map(|it| it.width)] stroke-dasharray=[dashes] {}
    }
}

fn text(words: &Text) -> Markup {
    let Text { place, text, font, anchor, degrees } = words;
    let anchor = match anchor {
        Anchor::Start => None,
        Anchor::Middle => Some("middle"),
        Anchor::End => Some("end"),
    };
    let turn = (*degrees != 0.0).then(|| format!("rotate({} {})", -degrees, pair(*place)));
    html! {
        text x=(round(place.0)) y=(round(place.1 + words.drop())) font-size=(font.size)
            fill=(font.colour) font-weight=[font.bold.then_some("bold")] text-anchor=[anchor]
            textLength=(round(font.natural_width(text))) lengthAdjust="spacingAndGlyphs"
            transform=[turn] { (text) }
    }
}

fn run(places: &[Place]) -> String {
    format!("M{}", places.iter().map(|&place| pair(place)).join("L"))
}

fn pair((x, y): Place) -> String {
    format!("{} {}", round(x), round(y))
}

fn round(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}
