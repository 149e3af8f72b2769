//! Which model catches which fault, and how it fails.

use std::collections::BTreeSet;
use std::env;
use std::process::Command;

use cardmark_loom::faults::Fault::{self, *};
use libtest_mimic::{Failed, Trial};

use crate::{Check, FAULT_VARIABLE};

const OVERLAP: &str = "a pause excludes refinement";
const LOSS: &str = "an entry is lost";
const NO_ROOT: &str = "a root is lost";
const STRANDED: &str = "a card is stranded";
const DEADLOCK: &str = "deadlock";
const DANGLING: &str = "where there is no object";
const NOT_IN_SET: &str = "is not in the set";
const NO_HEADER: &str = "seen before its header";

const QUEUEING: &[&str] = &["g1", "g1-handshake", "field-log", "fenceless"];
const HANDSHAKING: &[&str] = &["g1-handshake", "dual-table", "field-log", "fenceless"];
const SWEPT: &[&str] = &["card", "cond-card", "dual-table"];
const NOTING: &[&str] = &["g1-notes", "fenceless"];
const FENCELESS: &[&str] = &["fenceless"];
const FENCED: &[&str] = &["g1", "g1-notes"];
const DUAL_TABLE: &[&str] = &["dual-table"];
const OBJECT_LOG: &[&str] = &["object-log"];
const STORE_BUFFER: &[&str] = &["store-buffer"];
const SLOT_BITMAP: &[&str] = &["slot-bitmap"];
const ADAPTIVE: &[&str] = &["adaptive"];

/// A fault, a model that catches it, on which subjects, and what the failure says.
const CATCHES: &[(Fault, &str, &[&str], &str)] = &[
    (CopyBarrierFirst, "copy_races_refinement", FENCED, LOSS),
    (CopyTrustsStaleSource, "store_races_a_copy", FENCELESS, LOSS),
    (SwapSkipsBarrier, "swap_races_refinement", QUEUEING, LOSS),
    (SwapSkipsBarrier, "swap_publishes", SWEPT, LOSS),
    (NoBarrierFence, "store_races_refinement", FENCED, LOSS),
    (NoBarrierFence, "mutator_stores_twice", FENCED, LOSS),
    (NoBarrierFence, "copy_races_refinement", FENCED, LOSS),
    (NoBarrierFence, "two_mutators_share_a_card", FENCED, LOSS),
    (NoRefinerFence, "store_races_refinement", FENCED, LOSS),
    (NoRefinerFence, "two_refiners_share_a_card", FENCED, LOSS),
    (NoHandshake, "store_races_refinement", HANDSHAKING, LOSS),
    (NoHandshake, "mutator_stores_twice", HANDSHAKING, LOSS),
    (NoHandshake, "two_mutators_share_a_card", HANDSHAKING, LOSS),
    (NoHandshake, "two_refiners_share_a_card", HANDSHAKING, LOSS),
    (NoHandshake, "mutator_parks", HANDSHAKING, LOSS),
    (NoHandshake, "mutator_exits", HANDSHAKING, LOSS),
    (NoHandshake, "mutator_assists", HANDSHAKING, LOSS),
    (ScanBeforeClean, "store_races_refinement", QUEUEING, LOSS),
    (JoinsHandshake, "batches_overlap", &["g1-handshake", "field-log", "fenceless"], LOSS),
    (UnparkUnlocked, "mutator_registers", HANDSHAKING, LOSS),
    (KeepsOldTable, "store_races_refinement", DUAL_TABLE, LOSS),
    (NoHandshake, "store_races_refinement", &["object-log", "slot-bitmap"], LOSS),
    (ScanBeforeClean, "store_races_refinement", OBJECT_LOG, LOSS),
    (KeepsOldTable, "store_races_refinement", SLOT_BITMAP, LOSS),
    (ParksUnflushed, "mutator_registers", SLOT_BITMAP, LOSS),
    (MarkSetUnatomically, "two_mutators_share_a_word", &["region-card", "slot-bitmap"], LOSS),
    (CopyHidesAValue, "stores_overtake_a_copy", STORE_BUFFER, LOSS),
    (ExitUnlocked, "drain_meets_an_exit", &["object-log", "store-buffer"], LOSS),
    (BufferDroppedAtExit, "mutator_exits", QUEUEING, LOSS),
    (ExitUnlocked, "drain_meets_an_exit", QUEUEING, LOSS),
    (DrainSkipsNotes, "drain_meets_a_note", NOTING, LOSS),
    (ScanSkipsLists, "scan_meets_a_filing", NOTING, NO_ROOT),
    (DrainSkipsNotes, "scan_meets_a_filing", FENCELESS, NO_ROOT),
    (ScanFilesNoSlots, "store_races_a_filed_slot", NOTING, NO_ROOT),
    (NoHandshake, "store_races_a_filed_card", FENCELESS, NO_ROOT),
    (NoBarrierFence, "store_races_a_filed_card", &["g1-notes"], NO_ROOT),
    (OverflowDropsSlots, "store_races_an_overflow", NOTING, NO_ROOT),
    (OverflowDropsSlots, "two_refiners_share_a_shard", FENCELESS, NO_ROOT),
    (YoungSetStrandsCards, "store_races_an_overflow", FENCELESS, LOSS),
    (AbsorbDropsCards, "mark_meets_a_full_shard", NOTING, NO_ROOT),
    (ScanSkipsPending, "collection_races_a_store", FENCELESS, DANGLING),
    (PauseIgnoresWorker, "drain_meets_a_note", NOTING, LOSS),
    (PauseIgnoresWorker, "drain_meets_a_worker", QUEUEING, OVERLAP),
    (PauseIgnoresAssist, "drain_meets_an_assist", QUEUEING, OVERLAP),
    (DrainSkipsCleaned, "drain_meets_a_worker", QUEUEING, LOSS),
    (DrainSkipsCleaned, "drain_meets_an_assist", QUEUEING, LOSS),
    (DrainSkipsCleaned, "drain_meets_a_handshake", QUEUEING, LOSS),
    (DrainSkipsOtherTable, "drain_meets_a_worker", DUAL_TABLE, LOSS),
    (DrainSkipsOtherTable, "drain_meets_a_handshake", DUAL_TABLE, LOSS),
    (DrainLeavesDirty, "drain_meets_a_worker", QUEUEING, STRANDED),
    (ScanSkipsSets, "scan_meets_a_worker", FENCED, NO_ROOT),
    (ScanSkipsSets, "scan_meets_a_note", NOTING, NO_ROOT),
    (ScanSkipsPending, "scan_meets_deferral", &["g1", "dual-table", "field-log"], NO_ROOT),
    (ScanSkipsPending, "scan_meets_an_exit", &["object-log", "store-buffer"], NO_ROOT),
    (DrainSkipsCleaned, "scan_meets_a_worker", QUEUEING, NO_ROOT),
    (DrainSkipsCleaned, "scan_meets_an_assist", FENCELESS, NO_ROOT),
    (DrainSkipsOtherTable, "scan_meets_a_worker", &["dual-table", "slot-bitmap"], NO_ROOT),
    (DrainSkipsNotes, "scan_meets_a_note", NOTING, NO_ROOT),
    (ExitUnlocked, "scan_meets_an_exit", FENCELESS, NO_ROOT),
    (ScanSkipsPutOff, "scan_meets_what_was_put_off", FENCELESS, NO_ROOT),
    (ScanPutsNothingOff, "scan_meets_what_was_put_off", SWEPT, NO_ROOT),
    (PieceDropsItsFirst, "scan_meets_a_worker", &["cond-card", "field-log"], NO_ROOT),
    (SurvivorsForgotten, "scan_meets_a_worker", &["cond-card", "slot-bitmap"], NO_ROOT),
    (WakeUnlocked, "worker_wakes", HANDSHAKING, DEADLOCK),
    (WakeUnlocked, "one_of_two_workers_wakes", FENCELESS, DEADLOCK),
    (ParkWakesNobody, "mutator_parks", HANDSHAKING, DEADLOCK),
    (AnswerWakesNobody, "poll_wakes_a_worker", HANDSHAKING, "a worker is still asleep"),
    (ResumeWakesNobody, "two_drains_meet", FENCELESS, DEADLOCK),
    (CloseWakesNobody, "shutdown_meets_a_handshake", HANDSHAKING, DEADLOCK),
    (BitSetUnatomically, "inserts_share_a_word", &["bitmap"], LOSS),
    (GrowthUnlocked, "first_inserts_race", ADAPTIVE, LOSS),
    (GrowthUnlocked, "inserts_share_a_word", ADAPTIVE, LOSS),
    (GrowthUnlocked, "inserts_race_growth", ADAPTIVE, LOSS),
    (GrowthUnlocked, "inserts_race_a_new_table", ADAPTIVE, LOSS),
    (GrowthUnlocked, "inserts_race_coarsening", ADAPTIVE, LOSS),
    (GrowthUnlocked, "inline_cards_become_an_array", ADAPTIVE, LOSS),
    (GrowthUnlocked, "an_array_doubles", ADAPTIVE, LOSS),
    (GrowthUnlocked, "an_array_becomes_a_bitmap", ADAPTIVE, LOSS),
    (GrowthUnlocked, "blocks_move", ADAPTIVE, LOSS),
    (GrowthUnlocked, "a_table_grows", ADAPTIVE, LOSS),
    (GrowthUnlocked, "a_table_becomes_direct", ADAPTIVE, LOSS),
    (GrowthDropsCard, "inline_cards_become_an_array", ADAPTIVE, LOSS),
    (GrowthDropsCard, "an_array_doubles", ADAPTIVE, LOSS),
    (GrowthDropsCard, "an_array_becomes_a_bitmap", ADAPTIVE, LOSS),
    (CompactionKeepsPlace, "blocks_move", ADAPTIVE, LOSS),
    (TableGrowthForgets, "a_table_grows", ADAPTIVE, LOSS),
    (TableGrowthForgets, "a_table_becomes_direct", ADAPTIVE, LOSS),
    (NodeAddedTwice, "a_chain_is_relinked", &["card-set"], "more than was inserted"),
    (ReusedArrayTrusted, "an_array_is_reused", &["card-set"], LOSS),
    (YoungMarkOutlivesYouth, "young_region_is_reused", HANDSHAKING, NOT_IN_SET),
    (StaleSlotBits, "card_outlives_its_region", FENCELESS, "data marked as a slot"),
    (PublishedUnordered, "field_publishes_an_object", FENCELESS, NO_HEADER),
    (PublishedUnordered, "exchange_publishes_an_object", FENCELESS, NO_HEADER),
    (PublishedUnordered, "copy_publishes_an_object", FENCELESS, NO_HEADER),
    (PublishedUnordered, "root_publishes_an_object", FENCELESS, NO_HEADER),
    (FirstStoreSkipsBarrier, "pause_follows_an_allocation", FENCELESS, NOT_IN_SET),
    (ArrayCopyTrustsSource, "array_copy_races_a_store", FENCELESS, NOT_IN_SET),
    (SatbKeptAtSafepoint, "store_races_marking", FENCELESS, DANGLING),
    (SatbKeptAtSafepoint, "exit_races_marking", FENCELESS, DANGLING),
    (FullSatbBufferDropped, "full_satb_buffer_races_marking", FENCELESS, DANGLING),
    (TrackingBeginsLate, "store_races_tracking", FENCELESS, NOT_IN_SET),
    (BarrierMissesTracking, "tracking_begins_in_a_scope", FENCELESS, NOT_IN_SET),
    (NoHandshake, "outside_store_races_refinement", HANDSHAKING, LOSS),
    (NoBarrierFence, "outside_store_races_refinement", FENCED, LOSS),
    (NoHandshake, "outside_thread_parks_and_copies", &["dual-table", "fenceless"], LOSS),
    (UnparsedCardDropped, "outside_object_is_half_built", &["g1", "dual-table", "fenceless"], LOSS),
    (SurvivorsForgotten, "outside_scan_meets_a_worker", &["cond-card", "fenceless"], NO_ROOT),
    (PollsNotRequested, "outside_thread_polls_on_request", &["cond-card", "fenceless"], DEADLOCK),
    (NoHandshake, "store_races_refinement", &["fenceless-walked"], LOSS),
    (ScanSkipsPending, "scan_meets_a_worker", &["fenceless-walked"], NO_ROOT),
    (ReclaimIgnoresMarking, "reclaim_races_marking", FENCELESS, DANGLING),
];

/// Models whose only faults are those of `faults.patch`, which adds their rows.
const PATCHED_IN: &[&str] = &[
    "contract",
    "drain_meets_deferral",
    "exchange_publishes",
    "exchange_races_refinement",
    "failed_exchange_acquires",
    "large_object_races_refinement",
    "note_defers_a_marked_card",
    "notes_fill_a_buffer",
    "store_races_deferral",
];

/// Models whose only faults are the orderings that `scripts/weaken-orderings` weakens.
const WEAKENED_IN: &[&str] = &[
    "a_chain_gains_a_node",
    "a_howl_is_reused",
    "a_table_is_reused",
    "an_array_changes_regions",
    "an_array_gains_a_card_twice",
];

/// Faults that need no race, and that ordinary tests catch under `.ci/faults`.
const NOT_MODELLED: &[Fault] = &[
    SwapHidesOldValue,
    SweepDropsItsFirst,
    RefinementDropsItsLast,
    BatchDropsItsLast,
    CopyDropsItsFirst,
    ZeroingDropsItsFirst,
    RebuildDropsItsFirst,
    TracingDropsItsFirst,
];

pub fn trials(checks: &[Check]) -> Vec<Trial> {
    let models: BTreeSet<_> = checks.iter().map(|check| check.model.name()).collect();
    let mut trials = vec![Trial::test("fault/table_is_complete", move || is_complete(&models))];
    for &(fault, model, subjects, symptom) in CATCHES {
        for subject in subjects {
            let check = format!("{model}/{subject}");
            let name = format!("fault/{fault}/{check}");
            trials.push(Trial::test(name, move || fails(&check, fault, symptom)));
        }
    }
    trials
}

/// Every fault is caught, and every model catches something.
fn is_complete(models: &BTreeSet<&str>) -> Result<(), Failed> {
    let mut modelled = Fault::ALL.iter().filter(|fault| !NOT_MODELLED.contains(fault));
    if let Some(fault) = modelled.find(|&&fault| CATCHES.iter().all(|row| row.0 != fault)) {
        return Err(format!("no model is listed as catching {fault}").into());
    }
    let is_listed = |model| {
        PATCHED_IN.contains(&model)
            || WEAKENED_IN.contains(&model)
            || CATCHES.iter().any(|row| row.1 == model)
    };
    if let Some(model) = models.iter().find(|&&model| !is_listed(model)) {
        return Err(format!("{model} is not shown to catch any fault").into());
    }
    Ok(())
}

/// Runs one check in a process of its own, since a failure ends the process.
fn fails(check: &str, fault: Fault, symptom: &str) -> Result<(), Failed> {
    let mut command = Command::new(env::current_exe()?);
    let output = command.args(["--exact", check]).env(FAULT_VARIABLE, fault.name()).output()?;
    let message = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        return Err(format!("{check} passes with {fault} planted").into());
    }
    if !message.contains(symptom) {
        return Err(format!("expected {symptom:?}, but:\n{message}").into());
    }
    Ok(())
}
