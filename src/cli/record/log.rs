//! Records a write log, and says where it falls short.

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Arguments, warn};
use crate::cli::output::{self, OutputFile};
use crate::record::{Plan, Program, START_UP_STORES, Sink, Start, Windows, WriteLog};
use crate::workload::log::{MAX_WRITES, is_gzipped};

const DEFAULT_COUNT: u64 = 200_000;
const DEFAULT_PACKAGES: [&str; 2] = ["@app", "java.util"];

pub(super) fn plan(arguments: &Arguments) -> Result<Plan> {
    let (count, skip) = window(arguments);
    ensure!((1..=MAX_WRITES as u64).contains(&count), "--count must be from 1 to 100M");
    ensure!(
        arguments.collections.is_none() && arguments.after.is_none(),
        "--collections and --after are for a recording, whose name ends in .cmr"
    );
    Ok(Plan {
        packages: arguments.packages_or(&DEFAULT_PACKAGES),
        // The default skip's stores stand in for a window that the program never reaches.
        start: Start::AtStore(arguments.skip.unwrap_or(0)),
        // Halfway leaves the program time to make young objects again.
        age_at: Some(skip / 2),
        spans_collections: false,
    })
}

pub(super) fn record(
    program: &mut Program,
    file: &OutputFile,
    arguments: &Arguments,
) -> Result<()> {
    let (count, skip) = window(arguments);
    let mut windows = Windows::new(count, skip - arguments.skip.unwrap_or(0))?;
    super::feed(program, &mut windows, arguments)?;
    let (is_finished, restarts) = (windows.has_enough(), windows.restarts);
    let (feed, seen) = (&program.feed, program.feed.seen());
    let window = windows.longest(feed)?;
    let length = window.length;
    ensure!(
        length > 0,
        "nothing was recorded: the program ended after {seen} stores in {}, and --skip is {skip}",
        arguments.packages_or(&DEFAULT_PACKAGES).join(",")
    );
    let log = WriteLog::new(window, feed.vm.region_size, feed.vm.card_size)?;
    file.replace(|writer| {
        if !is_gzipped(&arguments.out) {
            return log.write(writer);
        }
        let mut compressed = GzEncoder::new(writer, Compression::default());
        log.write(&mut compressed)?;
        Ok(compressed.try_finish()?)
    })?;

    if seen <= skip {
        warn(format!(
            "the program ended early, after {seen} stores, so the log holds some that are \
             normally skipped, and only start-up; try --skip {}",
            seen / 2
        ));
    } else if !is_finished {
        warn(format!("the program ended early; the log holds {length} of {count} stores"));
    }
    if restarts > 0 && length < count {
        warn(format!(
            "collections fell in the window ({restarts} in all), so the log holds the longest \
             stretch without one; a larger -Xmn makes them rarer, and a .cmr file spans them"
        ));
    }
    if log.old_slots == 0 {
        warn("every slot is young, so this log adds nothing to any remembered set");
    }
    if log.is_packed() {
        warn(
            "the heap is too large for a write log, so the log holds only the regions that the \
             window touched, renumbered; -Xmx15g or less keeps G1's own numbers",
        );
    }
    output::note(format_args!(
        "wrote {} (stores: {length}, into old slots: {}, threads: {})",
        arguments.out.display(),
        log.old_slots,
        log.threads()
    ));
    Ok(())
}

/// The stores to record, and those to skip first.
fn window(arguments: &Arguments) -> (u64, u64) {
    (arguments.count.unwrap_or(DEFAULT_COUNT), arguments.skip.unwrap_or(START_UP_STORES))
}
