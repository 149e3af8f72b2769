//! A heap dump, in words.

use itertools::Itertools;

use super::{percent, shares};
use crate::programs::dump::g1_sets::G1Sets;
use crate::programs::dump::summary::{Band, Summary, Target};
use crate::programs::dump::{ClassShare, Layout};
use crate::support::text;

/// The targets and the classes that a terminal gets.
const TARGETS: usize = 5;
const CLASSES: usize = 10;

pub(super) fn outline(summary: &Summary<'_>) -> String {
    let counted = |count: u64, one, many| text::counted(count as usize, one, many);
    let Layout { header, reference, .. } = summary.layout;
    format!(
        "{} with {}, in {} of {} that span {}.\n\
         Headers of {header} bytes and references of {reference}.\n\
         With cards of {}, the sets hold {} in {} of regions.",
        counted(summary.objects, "object", "objects"),
        counted(summary.references, "reference", "references"),
        text::counted(summary.regions, "region", "regions"),
        text::size(summary.region_size),
        text::size(summary.span),
        text::size(summary.card),
        counted(summary.entries, "entry", "entries"),
        counted(summary.pairs, "pair", "pairs"),
    )
}

pub(super) fn in_words(summary: &Summary<'_>) -> String {
    let heap = format!("{}\n\nAssumed\n  {}", outline(summary), summary.assumed.join("\n  "));
    if summary.entries == 0 {
        return heap;
    }
    let target = |&Target { region, entries }| (format!("region {region}"), entries);
    let targets = summary.targets.iter().take(TARGETS).map(target);
    let targets = shares("Most popular targets, by entries", targets, summary.entries);
    [g1_sets(summary), heap, spread(summary)]
        .into_iter()
        .chain(targets)
        .chain([classes(summary)])
        .join("\n\n")
}

fn g1_sets(summary: &Summary<'_>) -> String {
    let line = |&G1Sets { region_size, entries, bytes, share }| {
        let (size, bytes) = (text::size(region_size), text::rough_size(bytes as f64));
        format!("  {size:>10} {entries:>11} {bytes:>10} {:>11}", text::percentage(share))
    };
    let lines = summary.g1_sets.iter().map(line).join("\n");
    format!(
        "G1's sets, if every region had one\n     regions     entries       sets  of the heap\n{lines}"
    )
}

fn spread(summary: &Summary<'_>) -> String {
    let line = |&Band { least, most, pairs, entries }| {
        let cards = if least == most { least.to_string() } else { format!("{least} to {most}") };
        let shares = [percent(pairs, summary.pairs), percent(entries, summary.entries)];
        format!("  {cards:>14} {pairs:>10} {} {entries:>11} {}", shares[0], shares[1])
    };
    format!(
        "Pairs of a source and a target, by the cards in each\n\
         {:>16}      pairs  share     entries  share\n{}",
        "cards",
        summary.spread.iter().map(line).join("\n")
    )
}

fn classes(summary: &Summary<'_>) -> String {
    let line = |ClassShare { class, references, entries }: &ClassShare| {
        let share = percent(*entries, summary.entries);
        format!("  {entries:>10} {share} {references:>11}  {}", text::printable(class))
    };
    let classes = summary.classes.iter().filter(|class| class.entries > 0).take(CLASSES);
    format!(
        "Classes, by the entries that their objects cause\n     entries  share  references  class\n{}",
        classes.map(line).join("\n")
    )
}
