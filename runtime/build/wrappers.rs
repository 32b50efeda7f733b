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
    let status = row.status().unwrap_or_default();
    format!(
        r#"entry_point!({export} {name}({declared}) -> {result} = wrap_{name});
unsafe extern "C-unwind" fn wrap_{name}({declared}) -> {result} {{ unsafe {{
    let row = &FUNCTIONS[{index}];
    let real: unsafe extern "C-unwind" fn({signature}) -> {result} = transmute(row.real());
    let call = move |{status}| {call};
    {body}
}} }}
"#
    )
}

/// What a wrapper does with `call`, which times the real function.
pub fn body(row: &Row, binding: &str, operations: &[&str]) -> String {
    let sized = sized(row, binding, operations);
    match followed(row, binding) {
        Some(call) => format!("{{ let call = || {call}; {sized} }}"),
        None => sized,
    }
}

/// The first of these parameters that a row has, as an `Option`.
fn optional(row: &Row, parameters: &[&str]) -> String {
    let found = parameters.iter().find(|name| row.has(name));
    found.map_or("None".to_owned(), |name| format!("Some({name})"))
}

/// The call, with what it takes to learn sizes from statuses.
fn followed(row: &Row, binding: &str) -> Option<String> {
    Some(match (row.status(), row.transfer()) {
        (Some(status), Some(transfer)) => {
            format!("statuses::blocking::<{binding}>(Transfer::{transfer}, {status}, call)")
        }
        (Some(status), None) => {
            let (count, rule) = (optional(row, &["count", "incount"]), row.rule.as_ref()?);
            let entry = if binding == "C" {
                "None"
            } else {
                "Some(entry)"
            };
            let requests = if row.has("requests") {
                "requests"
            } else {
                "request"
            };
            format!(
                "completions::complete::<{binding}>({count}, {requests}, {status}, Completed::{rule}, {entry}, call)"
            )
        }
        (None, transfer) if row.makes_request() => {
            let (source, is_persistent) = (optional(row, &["source"]), row.is("persistent"));
            let (source, pending) = transfer.map_or(("None", "None".to_owned()), |transfer| {
                let fields =
                    format!("transfer: Transfer::{transfer}, is_persistent: {is_persistent}");
                (&source, format!("Some(Pending {{ {fields} }})"))
            });
            format!("call().made::<{binding}>(request, {source}, {pending})")
        }
        _ if row.is("frees") => format!("{{ completions::forget::<{binding}>(request); call() }}"),
        _ => return None,
    })
}

/// Statements that enter a one-sided call's `bytes` in the matrix.
fn across_window(row: &Row) -> String {
    let flow = |is_get| format!("sizes.across_window(win, target_rank, {is_get}, bytes);");
    let (put, get) = (flow(false), flow(true));
    match (row.is("puts"), row.is("gets")) {
        (true, true) if row.has("op") => format!("if sizes.changes_target(op) {{ {put} }} {get}"),
        (true, true) => put + &get,
        (true, false) => put,
        (false, true) => get,
        (false, false) => String::new(),
    }
}

/// Makes `call`, and records the size that its arguments tell.
fn sized(row: &Row, binding: &str, operations: &[&str]) -> String {
    if row.is("control") {
        return format!("crate::control::pcontrol({binding}::int(level)); call()");
    }
    let mut stages = ["init", "finalize", "abort"].into_iter();
    if let Some(stage) = stages.find(|stage| row.is(stage)) {
        return format!("lifecycle::{stage}(|| call().result)");
    }
    if let Some(stage) = ["open", "close"].into_iter().find(|stage| row.is(stage)) {
        return format!("sessions::{stage}::<{binding}>(session, || call().result)");
    }
    let message = match (&row.rule, &row.operation) {
        (Some(rule), _) if row.is("starts") => {
            return format!("requests::Started::<{binding}>::{rule}.by(call)");
        }
        _ if row.is("completes") => return "call().result".to_owned(),
        (Some(rule), Some(operation)) => {
            let id = operations
                .binary_search(&operation.as_str())
                .expect("it is listed");
            let matrix = across_window(row);
            format!(
                "|sizes| {{ let bytes = sizes.{rule}?; {matrix} sizes.of_operation({id}, bytes) }}"
            )
        }
        (Some(rule), None) => format!("|sizes| sizes.{rule}"),
        (None, _) if row.is("persistent") || row.is("barrier") => "|_| None".to_owned(),
        (None, _) => return "call().result".to_owned(),
    };
    if row.is("persistent") {
        format!("call().planned::<{binding}>(request, {message})")
    } else if row.is("barrier") || row.operation.is_some() && row.has("comm") {
        let (root, op) = (optional(row, &["root"]), optional(row, &["op"]));
        format!("call().collective::<{binding}>(comm, {root}, {op}, {message})")
    } else {
        format!("call().sized::<{binding}>({message})")
    }
}
