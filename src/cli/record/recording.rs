//! Makes a recording, and says where it falls short.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Arguments, warn};
use crate::cli::output::{self, OutputFile};
use crate::record::{Goal, Intervals, Plan, Program, START_UP_STORES, Start, Summary, Take};

const DEFAULT_COLLECTIONS: u64 = 3;
/// Within the format's limit for one interval.
const MOST_STORES: u64 = 1_000_000_000;
const DEFAULT_PACKAGES: [&str; 2] = ["@app", "@jdk"];
/// How far HotSpot's count may pass ours: a share, and the few cards that the agent itself dirties.
const TOLERATED_SHARE: f64 = 0.02;
const AGENTS_CARDS: u64 = 4;
/// A program that loads this many classes, and a quarter of all so far, is still starting.
const START_UP_CLASSES: u64 = 200;

const OPTIONS_WITH_A_VALUE: [&str; 12] = [
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--add-modules",
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
    "--source",
];

pub(super) fn plan(arguments: &Arguments) -> Result<Plan> {
    let Goal { collections, most_stores, .. } = goal(arguments);
    ensure!(collections > 0, "--collections must be at least 1");
    ensure!((1..=MOST_STORES).contains(&most_stores), "--count must be from 1 to 1G");
    Ok(Plan {
        packages: arguments.packages_or(&DEFAULT_PACKAGES),
        start: arguments.after.map_or(Start::AtStore(arguments.skip.unwrap_or(0)), Start::After),
        age_at: None,
        spans_collections: true,
    })
}

pub(super) fn record(
    program: &mut Program,
    file: &OutputFile,
    arguments: &Arguments,
) -> Result<()> {
    let mut intervals = Intervals::new(goal(arguments), program.signals.clone());
    super::feed(program, &mut intervals, arguments)?;
    let take = intervals.finish(&program.feed)?.with_context(|| {
        let packages = arguments.packages_or(&DEFAULT_PACKAGES).join(",");
        let start = match (arguments.after, arguments.skip) {
            (Some(after), _) => format!(", and --after is {after:?}"),
            (_, Some(skip)) => format!(", and --skip is {skip}"),
            _ => String::new(),
        };
        let seen = program.feed.seen();
        format!("nothing was recorded: the program ended after {seen} stores in {packages}{start}")
    })?;
    let lines = take.intervals.iter().zip(1..).map(describe).collect::<Vec<_>>();
    let warnings = [
        start_up(&take),
        shortfall(&take, arguments, program.signals.have_come()),
        unseen(&take),
        gap(&take),
    ];
    let (stores, threads) = (take.stores, take.threads());

    let mut recording = take.finish()?;
    file.replace(|writer| Ok(io::copy(&mut recording, writer).map(drop)?))?;
    lines.iter().for_each(output::note);
    warnings.into_iter().flatten().for_each(warn);
    output::note(format_args!(
        "wrote {} (intervals: {}, stores: {stores}, threads: {threads})",
        arguments.out.display(),
        lines.len()
    ));
    Ok(())
}

fn goal(arguments: &Arguments) -> Goal {
    Goal {
        collections: arguments.collections.unwrap_or(DEFAULT_COLLECTIONS),
        most_stores: arguments.count.unwrap_or(MOST_STORES),
        skips_start_up: arguments.skip.is_none() && arguments.after.is_none(),
        program: program_name(&arguments.command[1..]),
    }
}

/// The main class, module or jar. What follows it may hold secrets, so this never reads past a word
/// that could be it, or past a file of more words.
fn program_name(words: &[OsString]) -> String {
    let mut words = words.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next().filter(|word| !word.starts_with('@')) {
        let name = word.strip_prefix("--module=").unwrap_or(&word);
        if OPTIONS_WITH_A_VALUE.contains(&name) {
            words.next();
        } else if !name.starts_with('-') {
            return Path::new(name).file_name().unwrap_or_default().to_string_lossy().into_owned();
        }
    }
    "a program".to_owned()
}

fn describe((interval, number): (&Summary, u32)) -> String {
    let Summary { stores, cards, vm_cards, is_whole } = *interval;
    let part = if is_whole { "" } else { " (in part)" };
    let counted = vm_cards.map(|cards| format!("; HotSpot counted {cards}")).unwrap_or_default();
    format!("interval {number}{part}: {stores} stores dirty {cards} cards{counted}")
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
         begin later with --after or --skip"
    ))
}

fn shortfall(take: &Take, arguments: &Arguments, was_interrupted: bool) -> Option<String> {
    let (goal, whole) = (goal(arguments), take.whole_intervals());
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
             HotSpot counted in interval {number} ({:.1}%): those outside --packages, and those by \
             reflection, method handles, native code or the JVM itself",
            100.0 * share
        )
    })
}

fn gap(take: &Take) -> Option<String> {
    let gap = take.gap.as_ref()?;
    Some(format!("some of the references that cards already held are missing: {gap}"))
}

#[test]
fn a_programs_name_is_never_one_of_its_arguments() {
    let cases = [
        ("-Xmx1g -cp a:b Main secret", "Main"),
        ("-jar lib/app.jar secret", "app.jar"),
        ("--show-version Main secret", "Main"),
        ("--module=m/Main secret", "Main"),
        ("@flags secret", "a program"),
    ];
    for (command, name) in cases {
        assert_eq!(program_name(&Vec::from_iter(command.split(' ').map(OsString::from))), name);
    }
}
