//! Writes the Rust source of the wrappers, for `src/mpi/wrappers.rs` to include.

use crate::table::{self, Row};

pub fn generate(rows: &[Row]) -> String {
    let operations = table::operations(rows);
    let mut source = String::new();
    let mut functions = Vec::new();
    for row in rows {
        for name in row.c_names() {
            let is_large = name.ends_with("_c");
            let reach = if row.is("query") {
                "OnRequest"
            } else if row.is("optional") || is_large {
                "Redirected"
            } else {
                "Exported"
            };
            let binding = if is_large { "LargeC" } else { "C" };
            let body = body(row, binding, &operations);
            source += &c_wrapper(row, &name, functions.len(), reach == "Exported", &body);
            functions.push(format!(
                "Function::new(c\"{name}\", Reach::{reach}, {name} as *const ())"
            ));
        }
    }
    let (count, functions) = (functions.len(), functions.join(",\n"));
    source += &format!("pub static FUNCTIONS: [Function; {count}] = [\n{functions}];\n");
    let count = operations.len();
    source + &format!("pub const OPERATIONS: [&str; {count}] = {operations:?};\n")
}

pub fn declare(names: &[String]) -> String {
    names.iter().map(|name| format!("{name}: Word, ")).collect()
}

fn c_wrapper(row: &Row, name: &str, index: usize, is_exported: bool, body: &str) -> String {
    let names: Vec<String> = row.parameters.iter().map(|p| p.name.clone()).collect();
    let declared = declare(&names);
    let passed = names.join(", ");
    let result = if row.is("double") { "f64" } else { "c_int" };
    let export = if is_exported {
        "#[unsafe(no_mangle)]"
    } else {
        ""
    };
    let (signature, call) = if row.is("control") {
        ("Word, ...", format!("real({passed})"))
    } else {
        (&*declared, format!("row.timed(|| real({passed}))"))
    };
    format!(
        r#"{export} unsafe extern "C-unwind" fn {name}({declared}) -> {result} {{ unsafe {{
    let row = &FUNCTIONS[{index}];
    let real: unsafe extern "C-unwind" fn({signature}) -> {result} = transmute(row.real());
    let call = || {call};
    {body}
}} }}
"#
    )
}

/// What a wrapper does with `call`, which times the real function.
pub fn body(row: &Row, binding: &str, operations: &[&str]) -> String {
    if row.is("control") {
        return format!("crate::control::pcontrol({binding}::int(level)); call()");
    }
    let mut stages = ["init", "finalize", "abort"].into_iter();
    if let Some(stage) = stages.find(|stage| row.is(stage)) {
        return format!("lifecycle::{stage}(|| call().result)");
    }
    let message = match (&row.rule, &row.operation) {
        (Some(rule), _) if row.is("starts") => {
            return format!("requests::Started::<{binding}>::{rule}.by(call)");
        }
        (Some(rule), Some(operation)) => {
            let id = operations
                .binary_search(&operation.as_str())
                .expect("it is listed");
            format!("|sizes| sizes.{rule}.map(|bytes| sizes.of_operation({id}, bytes))?")
        }
        (Some(rule), None) => format!("|sizes| sizes.{rule}"),
        (None, _) if row.is("persistent") => "|_| None".to_owned(),
        (None, _) => return "call().result".to_owned(),
    };
    if row.is("persistent") {
        format!("call().planned::<{binding}>(request, {message})")
    } else {
        format!("call().sized::<{binding}>({message})")
    }
}
