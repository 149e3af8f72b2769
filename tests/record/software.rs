//! Debian's own programs, started by their own scripts, do under `record` what they do alone.

use std::process::Command;
use std::{env, fs, iter};

use crate::run::{record, tool};

#[track_caller]
fn assert_unharmed(words: &[&str], status: i32, says: &str, package: &str) {
    let bin = tool("java").parent().unwrap().to_owned();
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(iter::once(bin.clone()).chain(env::split_paths(&path))).unwrap();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).env("PATH", path).env("JAVA_HOME", bin.parent().unwrap());
    command.env("JAVA_TOOL_OPTIONS", "-XX:+UseG1GC -XX:TieredStopAtLevel=1");
    let alone = command.output().expect(".ci/record installs it");
    let stdout = String::from_utf8(alone.stdout).unwrap();
    assert!(alone.status.code() == Some(status) && stdout.contains(says), "{stdout}");

    // Classes are rewritten only until there are enough intervals.
    let run = record("--collections 1000", command);
    assert_eq!(run.stdout, stdout, "{}", run.stderr);
    run.assert_says(&format!("the program ended with exit status: {status}"));
    assert!(run.stores_by(package) > 0, "{}", run.stderr);
    assert!(!run.stderr.contains("classes that could not be rewritten"), "{}", run.stderr);
}

#[test]
#[ignore = "needs a JDK"]
fn clojure() {
    assert_unharmed(&["clojure", "-e", "(println (+ 1 1)) (System/exit 3)"], 3, "2", "clojure.");
}

#[test]
#[ignore = "needs a JDK"]
fn groovy() {
    let program = "println([1, 2].collect { it * 2 }); System.exit(3)";
    assert_unharmed(&["groovy", "-e", program], 3, "[2, 4]", "org.codehaus.groovy.");
}

#[test]
#[ignore = "needs a JDK"]
fn rhino() {
    let program = "print([1, 2].map(function (n) { return n * 2 })); quit(3)";
    // Its script runs /usr/bin/java, whatever the environment says.
    assert_unharmed(
        &["java", "-jar", "/usr/share/java/js.jar", "-e", program],
        3,
        "2,4",
        "org.mozilla.",
    );
}

#[test]
#[ignore = "needs a JDK"]
fn jython() {
    let program = "print [n * 2 for n in (1, 2)]; raise SystemExit(3)";
    assert_unharmed(&["jython", "-S", "-c", program], 3, "[2, 4]", "org.python.");
}

#[test]
#[ignore = "needs a JDK"]
fn scala() {
    let program = "println(List(1, 2).map(_ * 2)); sys.exit(3)";
    assert_unharmed(&["scala", "-nc", "-e", program], 3, "List(2, 4)", "scala.");
}

#[test]
#[ignore = "needs a JDK"]
fn maven() {
    let folder = tempfile::tempdir().unwrap();
    let pom = folder.path().join("pom.xml");
    fs::write(&pom, "<project><modelVersion>4.0.0</modelVersion></project>").unwrap();
    let repository = format!("-Dmaven.repo.local={}", folder.path().display());
    let words =
        ["mvn", "--offline", "--quiet", &repository, "-f", pom.to_str().unwrap(), "validate"];
    assert_unharmed(&words, 1, "'groupId' is missing", "org.apache.maven.");
}

#[test]
#[ignore = "needs a JDK"]
fn a_script_that_runs_debians_older_java_is_unharmed() {
    let mut command = Command::new("sh");
    let script = "/usr/lib/jvm/default-java/bin/java -jar /usr/share/java/js.jar -e 'print(1 + 1)'";
    command.args(["-c", script]).env("JAVA_HOME", tool("java").ancestors().nth(2).unwrap());
    let run = record("", command);
    assert_eq!(run.stdout, "2\n", "{}", run.stderr);
    run.assert_says("cannot record js.jar: it runs on Java ");
}
