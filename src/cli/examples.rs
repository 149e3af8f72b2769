//! The examples at the end of each `--help`. A test runs them.

pub const ALL: &str = "\
Examples:
  cardmark                                 # compare the main barriers on real programs
  cardmark list                            # every barrier, set and workload
  cardmark run --help                      # each command has examples of its own

Exit status: 0 success; 1 a lost entry, a failed check or a regression; 2 bad input or usage.";

pub const RUN: &str = "\
Examples:
  cardmark run --barrier all --workload mixed --explain
  cardmark run --remset all --workload popular --out sets.json
  cardmark run --barrier g1,fenceless --workload hot --work 0,4,16
  cardmark run --barrier g1,fenceless --workload scatter --rate 2M --latency
  cardmark run --scaling --out scaling.json
  cardmark run --trace app.cmr --out page.html --out app.json
  cardmark run --trace app.json.gz";

pub const REPLAY: &str = "\
Examples:
  cardmark replay app.json.gz
  cardmark replay app.json.gz --barrier g1 --remset dashmap --mutators 4 --json";

pub const STRESS: &str = "\
The defaults in brackets under Settings are those of `run`. Here the \
    default is every barrier but none with every set, --defer-young off and on, on stores made to \
    lose entries. Each other setting varies, over your list or over small values.

Examples:
  cardmark stress --seconds 60
  cardmark stress --barrier fenceless --remset adaptive --mutators 8 --seconds 10";

pub const REPORT: &str = "\
Examples:
  cardmark report sets.json --out report.html
  cardmark report sets.json --x remset_bytes --y wall_ns_per_store --series remset --out sets.svg
  cardmark report sets.json --out sets.csv";

pub const DIFF: &str = "\
Example:
  cardmark diff old.json new.json --threshold 5%";

pub const COMPARE: &str = "\
Example:
  cardmark compare ./old ./new --barrier fenceless --workload hot,mixed --threshold 5%";

pub const IMPORT: &str = "\
include/cardmark_log.h writes such a log from a barrier in C or C++.

Examples:
  cardmark import stores.csv --young 0x7f3a80000000-0x7f3a84000000 --out app.cmr
  cardmark import stores.csv --young 0x7f3a80000000-0x7f3a84000000 --tag-mask 0x7 --out app.cmr";

pub const INSPECT: &str = "\
Examples:
  cardmark inspect app.cmr
  cardmark inspect app.hprof --json";

pub const COMPLETIONS: &str = "\
Example:
  cardmark completions bash > cardmark.bash";
