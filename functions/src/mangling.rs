//! Takes symbol names apart.

use std::borrow::Cow;

/// Suffixes of the copies and pieces that optimisers make of a function.
const CLONES: &[&str] = &[
    "argelim",
    "argprom",
    "clone",
    "cold",
    "constprop",
    "isra",
    "localalias",
    "part",
    "simdclone",
    "specialized",
];

/// Suffixes that only keep a static function's symbol unique in a link.
const RENAMES: &[&str] = &["lto_priv", "llvm", "__uniq"];

/// What follows a function's name in that of a body which OpenMP outlined from it.
pub const REGION: &str = " (OpenMP region";

/// What follows a Fortran procedure's name in that of the code which it shares with its entries.
pub const ENTRY_BODY: &str = " (ENTRY body)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    /// C++ or Rust: the name says in what scope the function is.
    Mangled,
    Fortran,
}

fn is_number(piece: &str) -> bool {
    !piece.is_empty() && piece.bytes().all(|byte| byte.is_ascii_digit())
}

/// The procedure in gfortran's `master.0.procedure_`, and where that name ends.
fn entry_body(symbol: &str) -> Option<(&str, usize)> {
    let (number, rest) = symbol.strip_prefix("master.")?.split_once('.')?;
    let name = rest.split('.').next()?;
    let procedure = name.strip_suffix('_').filter(|_| is_number(number))?;
    Some((procedure, symbol.len() - rest.len() + name.len()))
}

/// Divides a symbol into the function's linkage name and its suffixes, which start with a dot.
pub fn split(symbol: &str) -> (&str, &str) {
    if let Some((_, end)) = entry_body(symbol) {
        return symbol.split_at(end);
    }
    // Rust's names have dots of their own, before the hash that ends them.
    let dots = symbol.match_indices('.').map(|(at, _)| at);
    let rust_end = symbol
        .starts_with("_ZN")
        .then(|| symbol.rfind("17h"))
        .flatten();
    let mut dots = dots.filter(|&at| at >= rust_end.unwrap_or(0));
    symbol.split_at(dots.next().unwrap_or(symbol.len()))
}

/// The symbol without the suffixes of clones and renames.
pub fn family(symbol: &str) -> Cow<'_, str> {
    let (base, suffixes) = split(symbol);
    let mut family = Cow::Borrowed(base);
    let mut pieces = suffixes.split('.').skip(1).peekable();
    while let Some(piece) = pieces.next() {
        if CLONES.contains(&piece) || RENAMES.contains(&piece) {
            pieces.next_if(|piece| is_number(piece));
        } else {
            family.to_mut().extend([".", piece]);
        }
    }
    family
}

fn suffixes(symbol: &str) -> impl Iterator<Item = &str> {
    split(symbol).1.split('.').skip(1)
}

pub fn is_clone(symbol: &str) -> bool {
    suffixes(symbol).any(|piece| CLONES.contains(&piece))
}

/// Whether this is a clone of a whole function, for callers that pass certain arguments.
pub fn is_specialised(symbol: &str) -> bool {
    !is_part(symbol) && suffixes(symbol).any(|piece| ["constprop", "isra"].contains(&piece))
}

pub fn is_part(symbol: &str) -> bool {
    suffixes(symbol).any(|piece| piece == "part")
}

/// Whether this could be a procedure that another contains: gfortran numbers those.
pub fn is_numbered(symbol: &str) -> bool {
    suffixes(symbol).next().is_some_and(is_number)
}

/// Whether no other function of the program can have this linkage name.
pub fn is_unique(base: &str) -> bool {
    // An `L` before a name's length, or the unnamed namespace, marks internal linkage.
    let has_mark = |pair: &[u8]| pair[0] == b'L' && pair[1].is_ascii_digit();
    let is_internal = base.contains("_GLOBAL__N") || base.as_bytes().windows(2).any(has_mark);
    (base.starts_with("_Z") && !is_internal) || module_procedure(base).is_some()
}

/// For a body that OpenMP outlined, what follows the name of its function.
pub fn region_label(family: &str) -> Option<String> {
    let mut pieces = suffixes(family)
        .skip_while(|piece| !piece.starts_with("_omp_") && !piece.starts_with("omp_"));
    let kind = match pieces.next()? {
        "_omp_fn" | "omp_outlined" => "",
        "_omp_cpyfn" => " copy",
        _ => " helper",
    };
    let number = pieces.find(|piece| is_number(piece)).unwrap_or("0");
    Some(format!("{REGION} {number}{kind})"))
}

/// The name of a function whose symbol says what language it is in.
pub fn demangle(base: &str) -> Option<(String, Language)> {
    if let Some(name) = module_procedure(base) {
        return Some((name, Language::Fortran));
    }
    if let Some((procedure, _)) = entry_body(base) {
        return Some((format!("{procedure}{ENTRY_BODY}"), Language::Fortran));
    }
    // Rust's older scheme is a subset of that of C++, but for the hash at the end.
    let ending = base.len().checked_sub(20).and_then(|at| base.get(at..));
    let is_rust = base.starts_with("_R") || ending.is_some_and(|end| end.starts_with("17h"));
    if is_rust && let Ok(name) = rustc_demangle::try_demangle(base) {
        return Some((format!("{name:#}"), Language::Mangled));
    }
    Some((crate::cxx::demangle(base)?, Language::Mangled))
}

/// `module::procedure`, from the symbol that gfortran, IBM XL or flang gives it.
fn module_procedure(base: &str) -> Option<String> {
    let (module, procedure) = match base.strip_prefix("__") {
        Some(rest) => (rest.split_once("_MOD_")).or_else(|| rest.split_once("_NMOD_"))?,
        None => base.strip_prefix("_QM")?.split_once('P')?,
    };
    Some(format!("{module}::{procedure}"))
}

/// The name of an external Fortran procedure, if the symbol has the form of one.
pub fn external_procedure(base: &str) -> Option<&str> {
    let is_lower_case = !base.contains(|letter: char| letter.is_ascii_uppercase());
    (base.strip_suffix('_')).filter(|_| is_lower_case && !base.starts_with('_'))
}

/// Whether a file's extension is one of Fortran's.
pub fn is_fortran_source(name: &str) -> bool {
    let extension = name.rsplit_once('.').unwrap_or_default().1;
    ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"]
        .iter()
        .any(|fortran| extension.eq_ignore_ascii_case(fortran))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_names_keep_their_dots_and_lose_their_hash() {
        let symbol = "_ZN4mesh21$u7b$vtable.shim$u7d$17h0123456789abcdefE.llvm.42";
        assert_eq!(demangle(split(symbol).0).unwrap().0, "mesh::{vtable.shim}");
    }
}
