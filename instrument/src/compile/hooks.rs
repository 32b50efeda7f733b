//! The flags that make each compiler call the hooks.

use super::compiler::{Family, Identity};
use super::notices::Notices;
use super::request::Request;

const KEEP_CALLED_ONCE: &str = "-fno-inline-functions-called-once";

/// The first gcc with `-minstrument-return`.
const FIRST_GCC_WITH_RETURN_HOOK: u32 = 9;

/// Whether it calls `__fentry__` and `__return__`, and not the `__cyg_profile` pair.
pub fn has_return_hook(compiler: &Identity) -> bool {
    compiler.architecture.as_deref() == Some("x86_64")
        && compiler.major_version >= Some(FIRST_GCC_WITH_RETURN_HOOK)
}

pub fn flags(compiler: &Identity, request: &Request, notices: &mut Notices) -> Vec<&'static str> {
    match compiler.family {
        Family::Gcc if has_return_hook(compiler) => {
            // `-pg` would lose the hooks under `-flto`, and write gmon.out.
            let mut flags = vec!["-fprofile", "-mfentry", "-minstrument-return=call"];
            if !request.has_loose_arithmetic() {
                // Otherwise most kernels vanish into their only caller.
                flags.push(KEEP_CALLED_ONCE);
            } else if request.compiles()
                && !request.has_flag(KEEP_CALLED_ONCE)
                && !request.has_flag("-finline-functions-called-once")
            {
                notices.add(format!(
                    "a static function with one caller may be timed as part of it, since with FMA or fast math \
                     keeping it apart can change rounding; {KEEP_CALLED_ONCE} keeps it apart"
                ));
            }
            flags
        }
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

/// The least debug information that gives each function's file and line.
pub fn debug_flag(family: Family) -> Option<&'static str> {
    match family {
        Family::Gcc | Family::Clang | Family::Intel => Some("-g1"),
        // Its `-g` turns optimisation off.
        Family::Nvidia => Some("-gopt"),
        Family::Flang | Family::IbmXl | Family::CrayFortran | Family::Unknown => None,
    }
}
