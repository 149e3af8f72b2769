//! Where a recording falls short, or why there is none, in words.

use std::process::ExitStatus;

use itertools::Itertools;

use crate::programs::record::{Feed, Goal, Launch, Notes, START_UP_STORES, Summary, Take};
use crate::programs::recording::{CARDS_APART, FEW_CARDS, Roots};

/// How far HotSpot's counts may be from ours: a share, the few cards that the agent itself dirties,
/// and the strings that the JVM makes when C2 first compiles a method of a class.
const TOLERATED_SHARE: f64 = 0.02;
const AGENTS_CARDS: u64 = 4;
const JVMS_ROOTS: u64 = 200;
/// A program that loads this many classes, and a quarter of all so far, is still starting.
const START_UP_CLASSES: u64 = 200;
/// Two intervals differ widely if this share of their stores come from other sites.
const SHIFTED_SHARE: f64 = 0.25;
const MOST_NAMES: usize = 5;

const UNSEEN: &str = "those outside --packages, and those by reflection, method handles, native \
                      code or the JVM itself";

pub(super) fn no_jvm(launch: &Launch, notes: &Notes, status: Option<ExitStatus>) -> String {
    let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
    let method = "appendToClassPathForInstrumentation(String)";
    if let Some(refusal) = notes.refusals.last() {
        format!("cannot record {refusal}")
    } else if let (Some(name), Some(jvms)) = (&launch.jvm, listed(&notes.other_jvms)) {
        format!("--jvm {name} matches none of the command's JVMs {jvms}")
    } else if let Some(loader) = launch.system_loader() {
        format!(
            "the program ended{status} before the recorder started; a JVM takes no agent unless \
             its system class loader, {loader}, has the method {method}, which may do nothing"
        )
    } else {
        let causes = match launch.is_direct() {
            true => "its flags are sound and choose no collector other than G1",
            false => "it starts a JVM and passes JAVA_TOOL_OPTIONS on",
        };
        format!(
            "the program ended{status} before the recorder started; check that {causes}, and that \
             any system class loader of its own has the method {method}"
        )
    }
}

pub(super) fn of_choice(notes: &Notes) -> Option<String> {
    let others = listed(&[&notes.other_jvms[..], &notes.refusals].concat())?;
    Some(format!(
        "{} was recorded, and the command started other JVMs {others}; --jvm NAME chooses",
        notes.program
    ))
}

pub(super) fn of_agent(notes: &Notes, feed: &Feed) -> impl Iterator<Item = String> {
    let missing = [
        ("of classes that could not be rewritten", &notes.unhooked),
        ("that some classes made before they could be rewritten", &notes.late),
        (
            "that some methods make through an adapted VarHandle or to an unknown field",
            &notes.unplaced,
        ),
    ];
    let describe = |(stores, names): (_, &Vec<_>)| {
        Some(format!("the stores {stores} are missing {}", listed(names)?))
    };
    let log = "HotSpot's log was turned off, so its counts are missing, and full collections are \
               taken for young ones";
    missing.into_iter().filter_map(describe).chain(feed.has_lost_log().then(|| log.to_owned()))
}

pub(super) fn of_take(take: &Take, goal: &Goal, was_interrupted: bool) -> Vec<String> {
    let stage = start_up(take).or_else(|| drift(&take.intervals));
    [stage, shortfall(take, goal, was_interrupted), unseen(take), gap(take)]
        .into_iter()
        .flatten()
        .collect()
}

pub(super) fn of_roots(intervals: &[Roots]) -> Option<String> {
    intervals.iter().zip(1..).find_map(|(&Roots { roots, vm_roots }, number)| {
        let found = vm_roots?;
        let tolerated = JVMS_ROOTS.max((found as f64 * TOLERATED_SHARE) as u64);
        (roots.abs_diff(found) > tolerated).then(|| {
            format!(
                "interval {number} has {roots} roots where HotSpot found {found}; a recording \
                 lacks the referents of Reference objects, and some stores: {UNSEEN}"
            )
        })
    })
}

fn listed(names: &[String]) -> Option<String> {
    let names = names.iter().unique().collect_vec();
    let more = if names.len() > MOST_NAMES { ", ..." } else { "" };
    let first = names.iter().take(MOST_NAMES).join(", ");
    (!names.is_empty()).then(|| format!("({} in all): {first}{more}", names.len()))
}

/// Holds each whole interval against the first.
fn drift(intervals: &[Summary]) -> Option<String> {
    let mut whole = intervals.iter().zip(1..).filter(|(interval, _)| interval.is_whole);
    let (first, first_number) = whole.next()?;
    whole.find_map(|(other, number)| {
        let sign = difference(first, other)?;
        Some(format!(
            "intervals {first_number} and {number} differ widely: {sign}; if the program was still \
             filling its heap, begin later with --on, --after or --skip"
        ))
    })
}

fn difference(one: &Summary, other: &Summary) -> Option<String> {
    let share = |of: &Summary, site| *of.sites.get(site).unwrap_or(&0) as f64 / of.stores as f64;
    let kept: f64 = one.sites.keys().map(|site| share(one, site).min(share(other, site))).sum();
    if 1.0 - kept > SHIFTED_SHARE {
        Some(format!("{:.0}% of their stores come from other sites", 100.0 * (1.0 - kept)))
    } else {
        are_cards_apart((one.cards, one.stores), (other.cards, other.stores))
            .then(|| format!("they dirty {} and {} cards", one.cards, other.cards))
    }
}

/// Takes two intervals' cards and lengths. A longer one has more cards, but no more for its length.
pub(super) fn are_cards_apart(one: (u64, u64), other: (u64, u64)) -> bool {
    let are_apart = |a: f64, b: f64| a.max(b) > CARDS_APART * a.min(b);
    let density = |(cards, length): (u64, u64)| cards as f64 / length as f64;
    one.0.max(other.0) > FEW_CARDS
        && are_apart(one.0 as f64, other.0 as f64)
        && are_apart(density(one), density(other))
}

fn start_up(take: &Take) -> Option<String> {
    let (before, after) = take.classes;
    let sign = if take.skipped + take.stores <= START_UP_STORES {
        format!("it ends within the program's first {START_UP_STORES} stores")
    } else if take.skipped == 0 && take.whole_intervals() == 0 {
        "it starts with the program, and ends by the first collection".to_owned()
    } else if after - before >= START_UP_CLASSES.max(after / 4) {
        format!("the program loaded {} of its {after} classes meanwhile", after - before)
    } else {
        return None;
    };
    Some(format!(
        "the recording may have caught only start-up: {sign}; let the program run longer, and \
         begin later with --on, --after or --skip"
    ))
}

fn shortfall(take: &Take, goal: &Goal, was_interrupted: bool) -> Option<String> {
    let whole = take.whole_intervals();
    let cause = if take.stores == goal.most_stores {
        "--count was reached"
    } else if was_interrupted {
        "a signal ended it early"
    } else {
        "the program ended early"
    };
    (whole < goal.collections).then(|| {
        format!(
            "{cause}, so the recording holds {whole} of {} whole intervals; a smaller -Xmn makes \
             collections come sooner",
            goal.collections
        )
    })
}

fn unseen(take: &Take) -> Option<String> {
    let missed = |(interval, number): (&Summary, u32)| {
        let counted = interval.vm_cards?;
        let unseen = counted.checked_sub(interval.cards).filter(|cards| *cards > AGENTS_CARDS)?;
        Some((unseen as f64 / counted as f64, unseen, counted, number))
    };
    let (share, unseen, counted, number) =
        take.intervals.iter().zip(1..).filter_map(missed).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (share > TOLERATED_SHARE).then(|| {
        format!(
            "stores that the recorder cannot see dirtied {unseen} of the {counted} cards that \
             HotSpot counted in interval {number} ({:.1}%): {UNSEEN}",
            100.0 * share
        )
    })
}

fn gap(take: &Take) -> Option<String> {
    let gap = take.gap.as_ref()?;
    Some(format!("some of the references that cards already held are missing: {gap}"))
}

#[test]
fn intervals_differ_by_their_sites_or_their_cards_and_not_by_their_length() {
    let interval = |cards, sites: [u64; 2]| Summary {
        stores: sites.iter().sum(),
        cards,
        vm_cards: None,
        is_whole: true,
        eden: 1,
        scanned: None,
        sites: (0..).zip(sites).collect(),
    };
    let after = |cards, sites| drift(&[interval(5000, [90_000, 10_000]), interval(cards, sites)]);
    assert_eq!(after(6000, [80_000, 20_000]), None);
    assert_eq!(after(15_000, [360_000, 40_000]), None);
    assert!(after(5000, [30_000, 70_000]).unwrap().contains("60% of their stores"));
    assert!(after(15_000, [90_000, 10_000]).unwrap().contains("5000 and 15000 cards"));
}
