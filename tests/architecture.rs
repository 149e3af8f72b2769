//! Each layer uses only those below it, and no modules use each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Lowest first.
const LAYERS: [&str; 10] = [
    "ground",
    "pipeline",
    "embed",
    "collect",
    "models",
    "support",
    "programs",
    "instrument",
    "report",
    "cli",
];

/// A module's path from the crate's root, and its code. A unit test may use anything, so those and
/// comments are left out.
type Sources = BTreeMap<Vec<String>, String>;

fn sources() -> Sources {
    let mut sources = Sources::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut sources);
    sources
}

fn read(folder: &Path, module: &[String], sources: &mut Sources) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = [module, &[name.to_owned()]].concat();
        if name == "tests" || name == "main" {
            continue;
        } else if path.is_dir() {
            read(&path, &inner, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|&line| line != "mod tests {" && line != "#[test]");
            let code = lines.map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>();
            let is_folder = name == "mod" || name == "lib";
            sources.insert(if is_folder { module.to_vec() } else { inner }, code.join("\n"));
        }
    }
}

/// Every path in `code`, with braces multiplied out.
fn paths(code: &str) -> Vec<Vec<String>> {
    let spaced = code.replace("::{", " { ").replace("::", " :: ");
    let spaced = spaced.replace(|it: char| !it.is_alphanumeric() && !"_:{} ".contains(it), " , ");
    let (mut paths, mut prefixes, mut path) = (Vec::new(), vec![Vec::new()], Vec::<String>::new());
    let mut goes_on = false;
    for token in spaced.replace('}', " } ").split_whitespace() {
        if !std::mem::replace(&mut goes_on, token == "::") && token != "::" {
            match token {
                "{" => prefixes.push(path.clone()),
                "}" if prefixes.len() > 1 => _ = prefixes.pop(),
                _ => {}
            }
            paths.push(std::mem::replace(&mut path, prefixes.last().unwrap().clone()));
        }
        if token.starts_with(|it: char| it.is_alphabetic() || it == '_') {
            path.push(token.to_owned());
        }
    }
    paths
}

/// For each module, the paths that it names in this crate, from the root and past its exports.
fn uses(sources: &Sources) -> Vec<(&Vec<String>, Vec<String>)> {
    let is_export = |path: &Vec<String>| path.len() > 1 && LAYERS.contains(&path[0].as_str());
    let exports = paths(&sources[&Vec::new()]).into_iter().filter(is_export).collect::<Vec<_>>();
    let mut uses = Vec::new();
    for (module, code) in sources.iter().filter(|(module, _)| !module.is_empty()) {
        for path in paths(code).into_iter().filter(|path| path.len() > 1) {
            let steps_up = path.iter().take_while(|name| *name == "super").count();
            if path[0] == "crate" {
                let export = exports.iter().find(|export| export.last() == Some(&path[1]));
                uses.push((module, export.map_or(path[1..].to_vec(), Vec::clone)));
            } else if steps_up > 0 {
                uses.push((
                    module,
                    [&module[..module.len() - steps_up], &path[steps_up..]].concat(),
                ));
            }
        }
    }
    uses
}

fn faults(sources: &Sources) -> Vec<String> {
    let rank = |module: &[String]| LAYERS.iter().position(|layer| *layer == module[0]).unwrap();
    let (mut faults, mut edges) = (Vec::new(), BTreeSet::new());
    for (user, used) in uses(sources) {
        if rank(&used) > rank(user) {
            faults.push(format!("{} uses {}, which is above it", user.join("::"), used.join("::")));
        }
        // The two modules that hold them, side by side in one folder.
        let common = user.iter().zip(&used).take_while(|(a, b)| a == b).count();
        if let (Some(from), Some(to)) = (user.get(..=common), used.get(..=common))
            && sources.contains_key(to)
        {
            edges.insert((from.join("::"), to.join("::")));
        }
    }
    // Only circles are left once every module that uses none, or that none uses, is taken away.
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let before = edges.len();
        edges.retain(|(from, to)| used.contains(from) && users.contains(to));
        if edges.len() == before {
            break;
        }
    }
    faults.extend(edges.iter().map(|(from, to)| format!("{from} uses {to}, in a circle")));
    faults
}

#[test]
fn no_import_runs_upward_or_in_a_circle() {
    let faults = faults(&sources());
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn planted_imports_are_found() {
    for (module, import, fault) in [
        (
            "ground::heap",
            "use crate::{Error, Pause};",
            "ground::heap uses pipeline::handles::Pause",
        ),
        (
            "pipeline::queue",
            "use crate::barrier::Exit;",
            "queue uses pipeline::barrier, in a circle",
        ),
        ("collect::space", "use super::{scope::Scope};", "space uses collect::scope, in a circle"),
    ] {
        let mut sources = sources();
        let module = Vec::from_iter(module.split("::").map(String::from));
        sources.get_mut(&module).unwrap().insert_str(0, import);
        assert!(faults(&sources).iter().any(|found| found.contains(fault)), "{import}");
    }
}

#[test]
fn only_the_library_knows_the_refinery() {
    for (module, code) in sources().iter().filter(|(module, _)| !module.is_empty()) {
        let is_library = LAYERS[..5].contains(&module[0].as_str());
        assert!(is_library || !code.to_lowercase().contains("refinery"), "{module:?}");
    }
}
