//! cardmark from outside its checkout: as another crate's dependency, and installed.
//!
//! Each test compiles the crate again, so they run only with `--ignored`. They build without
//! optimising cardmark itself, in this checkout's target folder, where its dependencies are.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).args(arguments.split(' '));
    cargo.args(["--config", "profile.dev.package.cardmark.opt-level=0", "--target-dir"]);
    cargo.arg(target_folder());
    cargo
}

fn target_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

fn all_text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[track_caller]
fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", all_text(&output));
    String::from_utf8(output.stdout).unwrap()
}

/// As [`stdout_of`], for a run of cargo that must warn of nothing.
#[track_caller]
fn without_warnings(cargo: &mut Command) -> String {
    let output = cargo.output().unwrap();
    let text = all_text(&output);
    assert!(output.status.success() && !text.contains("warning"), "{cargo:?}: {text}");
    text
}

/// A crate in a temporary folder, with the examples' barrier, protocol and set as its own.
struct Outsider(tempfile::TempDir);

impl Outsider {
    fn new(with_cli: bool) -> Self {
        let outsider = Self(tempfile::tempdir().unwrap());
        fs::create_dir(outsider.path("src")).unwrap();
        fs::copy(Path::new(ROOT).join("Cargo.lock"), outsider.path("Cargo.lock")).unwrap();
        let manifest = format!(
            "[package]\nname = 'outsider'\nedition = '2024'\n\
             [dependencies]\ncardmark = {{ path = {ROOT:?}, default-features = {with_cli} }}\n\
             [lints.rust]\nunexpected_cfgs = 'allow'\n\
             [profile.dev]\nopt-level = {}\ndebug = false\n",
            // With the command, this matches the dependencies that are built. Under loom none are.
            u8::from(with_cli)
        );
        outsider.write("Cargo.toml", &manifest);
        outsider.write("src/set.rs", include_str!("../examples/custom_remset/strategy.rs"));
        outsider.write("src/barrier.rs", include_str!("../examples/custom_barrier/strategy.rs"));
        outsider.write("src/protocol.rs", include_str!("../examples/custom_protocol/slot_set.rs"));
        outsider
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn replace(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{name} lacks {old}");
        self.write(name, &text.replace(old, new));
    }
}

#[test]
#[ignore = "compiles another crate"]
fn an_outside_crate_gets_the_whole_command() {
    let outsider = Outsider::new(true);
    outsider.write(
        "src/main.rs",
        "mod barrier; mod protocol; mod set;
        use cardmark::cli::Registry;
        #[test] fn conforms() {
            let registry = Registry::empty().with_remset(cardmark::remset::ADAPTIVE);
            cardmark::conformance::check(&registry.with_barrier::<protocol::SlotSet>()).unwrap();
        }
        fn main() -> std::process::ExitCode {
            let registry = Registry::builtin().with_barrier::<protocol::SlotSet>();
            cardmark::cli::main(&registry.with_barrier::<barrier::Unfiltered>().with_remset(set::ORDERED))
        }",
    );
    without_warnings(&mut cargo(outsider.0.path(), "build --offline"));
    let run = |arguments: &str| {
        let mut command = Command::new(target_folder().join("debug/outsider"));
        stdout_of(command.current_dir(outsider.0.path()).args(arguments.split(' ')))
    };
    let theirs = "--barrier unfiltered --remset ordered";
    outsider.write(
        "log.json",
        r#"{"region_size":64,"card":16,"kinds":["old","young"],"writes":[[20,64]]}"#,
    );
    assert_eq!(run(&format!("replay log.json --json {theirs}")), "{\"1\":[1]}\n");
    run(&format!("run {theirs} --workload hot --stores 10k --rounds 1 --out run.json"));
    run("report run.json --out run.csv");
    assert!(fs::read_to_string(outsider.path("run.csv")).unwrap().contains("unfiltered,ordered"));
    let table = run("run --barrier slot-set --workload hot,churn --stores 10k --rounds 1");
    assert!(table.contains("slot-set"), "{table}");
    for theirs in [theirs, "--barrier slot-set --remset ordered"] {
        let stress: Value =
            serde_json::from_str(&run(&format!("stress {theirs} --seconds 1 --json"))).unwrap();
        assert!(stress["stores"].as_u64().unwrap() > 0, "{stress}");
    }
    assert!(without_warnings(&mut cargo(outsider.0.path(), "test --offline")).contains("1 passed"));
}

/// Compiles our barriers and protocols in a crate whose root is our public API.
#[test]
#[ignore = "compiles another crate"]
fn our_barriers_and_protocols_use_only_what_is_public() {
    let outsider = Outsider::new(true);
    let designs = Path::new(ROOT).join("src/pipeline/barrier/designs/mod.rs");
    let root = format!(
        "#![allow(unused)] macro_rules! fault {{ ($($any:tt)+) => {{}} }} pub use cardmark::*;
        #[path = {designs:?}] mod designs;"
    );
    outsider.write("src/lib.rs", &root);
    stdout_of(&mut cargo(outsider.0.path(), "build --offline"));
}

#[test]
#[ignore = "compiles another crate"]
fn loom_passes_an_outside_strategy_and_catches_a_racy_one() {
    let outsider = Outsider::new(false);
    outsider.write(
        "src/lib.rs",
        "pub mod barrier; pub mod protocol; pub mod set;
        #[test] fn protocol() {
            for model in cardmark::models::for_barrier::<protocol::SlotSet>() { model.check(); }
        }
        #[test] fn own_model() { protocol::two_mutators_add_a_bucket().check(); }
        #[test] fn set() {
            for model in cardmark::models::for_remset(set::ORDERED) { model.check(); }
        }
        #[test] fn barrier() {
            let models = cardmark::models::for_barrier::<barrier::Unfiltered>();
            models.iter().find(|model| model.name() == \"store_races_refinement\").unwrap().check();
        }",
    );
    let mut test = cargo(outsider.0.path(), "test --lib");
    test.env("RUSTFLAGS", "--cfg cardmark_loom");
    assert!(without_warnings(&mut test).contains("4 passed"));

    // The set lets go of its lock between reading and writing. The barrier has refiners fence
    // instead of handshaking, and has no fence of its own to pair with theirs. The protocol
    // replaces a bucket that another thread has just added.
    outsider.replace(
        "src/set.rs",
        "let is_new = set.lock().insert(entry.card);",
        "let mut copy = set.lock().clone(); let is_new = copy.insert(entry.card); *set.lock() = copy;",
    );
    outsider.replace("src/barrier.rs", "Handshaken", "Fenced");
    outsider.replace(
        "src/protocol.rs",
        "place.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire).is_err()",
        "place.swap(new, AcqRel) == new",
    );
    let verdict = all_text(&test.output().unwrap());
    assert!(verdict.contains("0 passed; 4 failed"), "{verdict}");
    assert!(verdict.contains("first_inserts_race fails in execution"), "{verdict}");
    assert!(verdict.contains("a root is lost"), "{verdict}");
    assert!(verdict.contains("is not in the set of target region"), "{verdict}");
}

/// Installs into an empty folder, and runs the default job there, with short rounds.
fn install_and_run(source: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    stdout_of(cargo(folder.path(), "install --locked --debug --root .").args(source));
    let empty = tempfile::tempdir().unwrap();
    let mut installed = Command::new(folder.path().join("bin/cardmark"));
    let table = stdout_of(
        installed.current_dir(&empty).args("--stores 2k --rounds 1 --sources 1".split(' ')),
    );
    assert!(table.contains("cache") && table.contains("fenceless"), "{table}");
}

#[test]
#[ignore = "compiles the crate again"]
fn it_installs_from_git() {
    install_and_run(&["--git", &format!("file://{ROOT}"), "cardmark"]);
}

#[test]
#[ignore = "compiles the crate again"]
fn it_installs_from_its_package() {
    stdout_of(&mut cargo(ROOT.as_ref(), "package -p cardmark --locked --no-verify --allow-dirty"));
    let name = concat!("cardmark-", env!("CARGO_PKG_VERSION"));
    let folder = tempfile::tempdir().unwrap();
    let archive = target_folder().join(format!("package/{name}.crate"));
    stdout_of(Command::new("tar").current_dir(&folder).arg("-xzf").arg(archive));
    install_and_run(&["--path", folder.path().join(name).to_str().unwrap()]);
}
