//! The C interface: the header, a JIT, and the example runtime. They need `cc`, `c++` and `make`.

mod header;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn scratch() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("embed");
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[track_caller]
fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", text(&output.stderr));
    text(&output.stdout)
}

/// A static library around the newest build of the crate, which spares compiling it again.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = std::env::current_exe().unwrap().with_file_name("");
    let mut builds = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()));
    builds.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libcardmark-") && name.ends_with(".rlib")
    });
    builds.sort_by_key(|path| path.metadata().unwrap().modified().unwrap());
    // A build for loom has no entry points.
    let has_entries = |path: &&PathBuf| {
        fs::read(path).unwrap().windows(15).any(|name| name == b"cardmark_start\0")
    };
    let build = builds.iter().rfind(has_entries).expect("cargo has built the crate");
    let (source, library) = (scratch().join("library.rs"), scratch().join("libcardmark.a"));
    fs::write(&source, "extern crate cardmark;").unwrap();
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.arg(source).args(["--crate-type=staticlib", "-L"]).arg(folder).arg("-o").arg(&library);
    stdout_of(rustc.arg(format!("--extern=cardmark={}", build.display())));
    library
});

fn compile(name: &str) -> PathBuf {
    let (program, mut cc) = (scratch().join(name), Command::new("cc"));
    cc.current_dir(ROOT).args("-O1 -Wall -Wextra -Werror -pthread -Iinclude -o".split(' '));
    stdout_of(
        cc.arg(&program).arg(format!("tests/embed/{name}.c")).arg(&*LIBRARY).args(["-ldl", "-lm"]),
    );
    program
}

/// One of the example's programs, by its own makefile.
fn make(program: &str, flags: &str) -> PathBuf {
    let (folder, mut make) =
        (scratch().join(format!("{program}{flags}").replace(['=', ' '], "")), Command::new("make"));
    make.args([
        "-C",
        &format!("{ROOT}/examples/c"),
        program,
        &format!("CFLAGS=-O1 -Werror {flags}"),
    ]);
    stdout_of(
        make.arg(format!("OUT={}", folder.display())).arg(format!("LIBRARY={}", LIBRARY.display())),
    );
    folder.join(program)
}

fn run(program: &Path, arguments: &str) -> Output {
    Command::new(program).args(arguments.split_whitespace()).output().unwrap()
}

#[track_caller]
fn fails(program: &Path, arguments: &str, cause: &str) {
    let output = run(program, arguments);
    let message = text(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(cause), "{arguments}: {message}");
}

#[test]
fn each_call_works_and_each_misuse_is_an_error() {
    assert_eq!(stdout_of(&mut Command::new(compile("calls"))), "done\n");
    for (compiler, flags) in
        [("c++", "-xc++ tests/embed/calls.c"), ("cc", "-std=c99 -pedantic include/cardmark.h")]
    {
        let flags = format!("-fsyntax-only -Wall -Wextra -Werror -Iinclude {flags}");
        stdout_of(Command::new(compiler).current_dir(ROOT).args(flags.split(' ')));
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn code_from_the_descriptor_loses_nothing() {
    let jit = compile("jit");
    for barrier in ["fenceless", "cond-card"] {
        let counts = stdout_of(Command::new(&jit).arg(barrier));
        let (roots, refined) = counts.trim().split_once(' ').unwrap();
        assert!(roots.parse::<u64>().unwrap() > 500_000, "{counts}");
        assert_eq!(refined != "0", barrier == "fenceless", "{counts}");
        fails(&jit, &format!("{barrier} wrong"), "a root is lost");
    }
}

#[test]
fn the_example_computes_what_it_does_on_a_plain_card_table() {
    let (plain, embedded) = (make("plain-cards", ""), make("runtime", ""));
    for program in ["lru", "tree"] {
        let sum = |runtime: &Path, options: &str| {
            let arguments = format!("-t 3 -n 4096 -s 15 -o 200000 -c {options} {program}");
            let totals = stdout_of(Command::new(runtime).args(arguments.split_whitespace()));
            totals.split(',').next().unwrap().to_owned()
        };
        let expected = sum(&plain, "");
        for options in ["", "-v", "-b cond-card"] {
            assert_eq!(sum(&embedded, options), expected, "{program} {options}");
        }
    }
}

#[test]
fn both_checks_find_one_forgotten_barrier() {
    let runtime = make("runtime", "-DFORGOTTEN_BARRIER=1000");
    for barrier in ["fenceless", "cond-card"] {
        let arguments = format!("-b {barrier} -n 256 -s 17 -o 50000");
        fails(&runtime, &format!("{arguments} -c tree"), "points to no object");
        fails(&runtime, &format!("{arguments} -v tree"), "cardmark_verify: 1 lost");
    }
}
