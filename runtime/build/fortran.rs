//! Writes the Rust source of the Fortran wrappers, for `src/mpi/wrappers.rs` to include.
//!
//! Each form of each function gets a small entry point, which adds its `Entry` to the arguments.
//! Those that then do the same share one worker, which keeps the library small.

use std::collections::HashMap;

use crate::table::{self, Row};
use crate::wrappers::{body, declare};

pub fn generate(rows: &[Row]) -> String {
    let operations = table::operations(rows);
    let mut source = String::new();
    let mut workers = HashMap::new();
    let mut entries = Vec::new();
    let functions =
        (rows.iter()).flat_map(|row| row.c_names().into_iter().map(move |name| (row, name)));
    for (index, (row, name)) in functions.enumerate() {
        let (binding, forms): (_, &[_]) = if name.ends_with("_c") {
            ("LargeFortran", &["Large"])
        } else if row.parameters.iter().any(|p| p.name == "baseptr") {
            ("Fortran", &["Classic", "Pointer", "Modern"])
        } else {
            ("Fortran", &["Classic", "Modern"])
        };
        let words = words(row);
        let declared = declare(&words);
        let result = if row.is("double") { "-> f64" } else { "" };
        let body = worker_body(row, &words, &body(row, binding, &operations));
        let worker = format!(
            "({declared}entry: &Entry) {result} {{ unsafe {{
    let real: unsafe extern \"C-unwind\" fn({declared}) {result} = transmute(entry.real());
    {body}
}} }}\n"
        );
        let next = workers.len();
        let id = *workers.entry(worker).or_insert_with_key(|worker| {
            source += &format!("#[inline(never)] unsafe fn worker_{next}{worker}");
            next
        });
        for form in forms {
            let arguments: String = words.iter().map(|word| format!("{word}, ")).collect();
            source += &format!(
                "entry_point!({name}_{form}({declared}) {result} = wrap_{name}_{form});
unsafe extern \"C-unwind\" fn wrap_{name}_{form}({declared}) {result} {{
    unsafe {{ worker_{id}({arguments}&ENTRIES[{}]) }}
}}\n",
                entries.len()
            );
            entries.push(format!(
                "Entry::new({index}, Form::{form}, {name}_{form} as *const ())"
            ));
        }
    }
    let (count, entries) = (entries.len(), entries.join(",\n"));
    source + &format!("pub static ENTRIES: [Entry; {count}] = [\n{entries}];\n")
}

/// What Fortran passes: the arguments, `ierror`, and the length of each text.
fn words(row: &Row) -> Vec<String> {
    let mut parameters = &row.parameters[..];
    if parameters.first().is_some_and(|first| first.name == "argc") {
        parameters = &parameters[2..];
    }
    let is_read = row.rule.is_some()
        || row.makes_request()
        || row.transfer().is_some()
        || ["control", "barrier", "frees", "open", "close"]
            .iter()
            .any(|mark| row.is(mark));
    let mut words: Vec<String> = match is_read {
        true => parameters.iter().map(|p| p.name.clone()).collect(),
        false => (0..parameters.len())
            .map(|at| format!("word_{at}"))
            .collect(),
    };
    if !row.is("double") && !row.is("control") {
        words.push("ierror".to_owned());
    }
    let texts = parameters.iter().filter(|p| p.is_text).count();
    words.extend((0..texts).map(|at| format!("length_{at}")));
    words
}

fn worker_body(row: &Row, words: &[String], body: &str) -> String {
    let real = format!("real({})", words.join(", "));
    if row.is("control") {
        return format!("let call = || {real}; {body}");
    }
    if row.is("double") {
        return format!("let call = || entry.function().timed(|| {real}); {body}");
    }
    // How these two arguments are passed depends on the entry, not only on the binding.
    let body = body
        .replace("(sendbuf,", "(entry.buffer_as_in_c(sendbuf)?,")
        .replace(
            "(partitions, count,",
            "(partitions, entry.partition_size_as_in_c(count)?,",
        );
    let status = row.status().unwrap_or_default();
    format!("let call = move |{status}| entry.timed(ierror, |ierror| {real}); let _ = {body};")
}
