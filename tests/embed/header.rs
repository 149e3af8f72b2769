//! `include/cardmark.h` against the Rust source. Each declaration there is written again as C, and
//! the compiler holds it to the header's.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Output};

use crate::{ROOT, text};

fn rust_source() -> String {
    let files = fs::read_dir(format!("{ROOT}/src/embed/c")).unwrap();
    let source: String = files.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    source.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What follows each `start`, up to `end`.
fn between<'a>(source: &'a str, start: &'a str, end: char) -> impl Iterator<Item = &'a str> {
    source.split(start).skip(1).map(move |rest| rest.split(end).next().unwrap().trim())
}

fn items(list: &str) -> impl Iterator<Item = &str> + Clone {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn c_type(rust: &str) -> String {
    let unwrapped = ["Option<", "Cell<"].iter().find_map(|wrapper| rust.strip_prefix(wrapper));
    match (rust.split_once(' '), unwrapped.map_or(rust, |inner| inner.trim_end_matches('>'))) {
        (Some(("*mut", inner)), _) => format!("{} *", c_type(inner)),
        (Some(("*const", inner)), _) => format!("{} const *", c_type(inner)),
        (_, "usize") => "size_t".to_owned(),
        (_, "isize") => "ptrdiff_t".to_owned(),
        (_, name) if name.starts_with('u') => format!("uint{}_t", &name[1..]),
        (_, name) if name.starts_with(char::is_lowercase) => name.replace("c_", ""),
        (_, name) => name.chars().fold("cardmark".to_owned(), |name, letter| {
            name + if letter.is_uppercase() { "_" } else { "" } + &letter.to_lowercase().to_string()
        }),
    }
}

/// Declares `name` by a signature such as `(a: u8) -> u8`.
fn c_function(name: &str, signature: &str) -> String {
    let (parameters, result) = signature.trim_start_matches('(').split_once(')').unwrap();
    let types = items(parameters).map(|it| c_type(it.rsplit(": ").next().unwrap()));
    let types = Some(types.collect::<Vec<_>>().join(", ")).filter(|types| !types.is_empty());
    let result = c_type(result.trim().strip_prefix("-> ").unwrap_or("c_void"));
    format!("{result} {name}({});\n", types.as_deref().unwrap_or("void"))
}

fn as_c(source: &str) -> String {
    let mut c = String::new();
    for function in between(source, "extern \"C\" fn ", '{') {
        let (name, signature) = function.split_once('(').unwrap();
        c += &c_function(name, signature);
    }
    for alias in between(source, "pub type ", ';') {
        let (name, signature) = alias.split_once(" = unsafe extern \"C\" fn").unwrap();
        c += &format!("typedef {}", c_function(&format!("(*{})", c_type(name)), signature));
    }
    for structure in between(source, "#[repr(C)] pub struct ", '}') {
        let (name, fields) = structure.split_once(" {").unwrap();
        let (name, fields) =
            (c_type(name), items(fields).map(|it| it[4..].split_once(": ").unwrap()));
        let members: String =
            fields.clone().map(|it| format!("{} {};", c_type(it.1), it.0)).collect();
        c += &format!("typedef struct {{ {members} }} rust_{name};\n");
        c += &format!("_Static_assert(sizeof({name}) == sizeof(rust_{name}), \"{name}\");\n");
        for (field, kind) in fields {
            c += &format!(
                "_Static_assert(offsetof({name}, {field}) == offsetof(rust_{name}, {field}) && \
                 _Generic((({name} *)0)->{field}, {}: 1, default: 0), \"{name}.{field}\");\n",
                c_type(kind)
            );
        }
    }
    for constant in between(source, "pub const ", ';') {
        let (name, value) = constant.split_once(": c_int = ").unwrap();
        c += &format!("_Static_assert({name} == {value}, \"{name}\");\n");
    }
    c
}

fn compile_after(header: &str) -> Output {
    let path = crate::scratch().join(format!("header-{:?}.c", std::thread::current().id()));
    fs::write(&path, header.to_owned() + &as_c(&rust_source())).unwrap();
    Command::new("cc").args(["-std=c11", "-fsyntax-only"]).arg(path).output().unwrap()
}

const HEADER: &str = include_str!("../../include/cardmark.h");

#[test]
fn it_agrees_with_the_rust_source() {
    let output = compile_after(HEADER);
    assert!(output.status.success(), "{}", text(&output.stderr));

    let is_prototype =
        |line: &&str| line.starts_with(char::is_lowercase) && !line.starts_with("static");
    let names = HEADER.lines().filter(is_prototype).filter_map(|line| line.split_once('('));
    let names = names.filter_map(|(start, _)| start.rsplit([' ', '*']).next());
    let declared: BTreeSet<_> = names.filter(|name| !name.is_empty()).collect();
    let source = rust_source();
    assert_eq!(declared, between(&source, "extern \"C\" fn ", '(').collect());
}

#[test]
fn planted_differences_are_found() {
    for (right, wrong, place) in [
        ("uint32_t count, int kind", "size_t count, int kind", "cardmark_allocate"),
        ("ptrdiff_t (*cardmark_walk)", "int (*cardmark_walk)", "cardmark_walk"),
        (
            "uint64_t tag_mask;\n    uint64_t pointer_tag;",
            "uint64_t pointer_tag, tag_mask;",
            "tag_mask",
        ),
        ("uint32_t shift;", "uint8_t shift;", "cardmark_config.shift"),
        ("CARDMARK_OLD = 2", "CARDMARK_OLD = 4", "CARDMARK_OLD"),
    ] {
        let output = compile_after(&HEADER.replace(right, wrong));
        assert!(!output.status.success() && text(&output.stderr).contains(place), "{wrong}");
    }
}
