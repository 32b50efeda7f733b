//! The flags that make each compiler call the hooks.

use super::arithmetic;
use super::compiler::{Family, Identity};
use super::notices::Notices;
use super::request::Request;

/// Otherwise most kernels vanish into their only caller, and those with the same code become one.
/// Both change what is inlined: two functions that are not folded may have one caller each.
const KEEP_APART: [&str; 2] = ["-fno-inline-functions-called-once", "-fno-ipa-icf"];

/// The first gcc with `-minstrument-return`.
const FIRST_GCC_WITH_RETURN_HOOK: u32 = 9;

/// Whether it calls `__fentry__` and `__return__`, and not the `__cyg_profile` pair.
pub fn has_return_hook(compiler: &Identity) -> bool {
    compiler.architecture.as_deref() == Some("x86_64")
        && compiler.major_version >= Some(FIRST_GCC_WITH_RETURN_HOOK)
}

pub fn flags(compiler: &Identity, request: &Request, notices: &mut Notices) -> Vec<&'static str> {
    // Ours on top of the user's would count each call twice.
    let own = [
        "instrument-functions",
        "instrument-functions-after-inlining",
    ];
    if own.iter().any(|name| request.chooses(name) == Some(true)) {
        return Vec::new();
    }
    match compiler.family {
        Family::Gcc if has_return_hook(compiler) => return_hook_flags(request, notices),
        Family::Gcc | Family::Intel => vec!["-finstrument-functions"],
        Family::Clang => vec!["-finstrument-functions-after-inlining"],
        Family::Nvidia => vec!["-Minstrument=functions"],
        Family::IbmXl => vec!["-qfunctrace"],
        Family::CrayFortran => vec!["-hfunc_trace"],
        Family::Flang | Family::Unknown => {
            notices.add("this compiler has no function hooks that rankprof can use, so only MPI calls and manual timers are measured");
            Vec::new()
        }
    }
}

fn return_hook_flags(request: &Request, notices: &mut Notices) -> Vec<&'static str> {
    if request.last_value("-masm=") == Some("intel") {
        notices.add(
            "functions that are compiled with -masm=intel are not timed, since gcc writes the hooks in AT&T syntax",
        );
        return Vec::new();
    }
    // `-pg` would lose the hooks under `-flto`, and write gmon.out.
    let mut flags = vec!["-fprofile", "-mfentry", "-minstrument-return=call"];
    if !arithmetic::is_loose(request) {
        flags.extend(KEEP_APART);
    } else if request.compiles() && request.chooses("inline-functions-called-once").is_none() {
        notices.add(format!(
            "a static function with one caller may be timed as part of it, and identical functions as one, since \
             with FMA, x87, fast math or a target or optimize attribute keeping them apart can change rounding; \
             {} keeps them apart",
            KEEP_APART.join(" ")
        ));
    }
    // A procedure that ends in a jump to a library would lose that time. C and C++ may rely on the jump.
    let sources = &request.sources;
    let is_fortran = !sources.is_empty() && sources.iter().all(|source| source.is_fortran);
    if is_fortran && request.chooses("optimize-sibling-calls").is_none() {
        flags.push("-fno-optimize-sibling-calls");
    }
    flags
}

/// The least debug information that gives each function's file and line.
pub fn debug_flag(family: Family) -> Option<&'static str> {
    match family {
        Family::Gcc | Family::Clang | Family::Intel => Some("-g1"),
        // Its `-g` turns optimisation off.
        Family::Nvidia => Some("-gopt"),
        Family::Flang | Family::IbmXl | Family::CrayFortran | Family::Unknown => None,
    }
}
