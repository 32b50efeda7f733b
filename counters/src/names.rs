//! What the names in `TAU_METRICS` mean.

use perf_event_open_sys::bindings::{
    PERF_TYPE_HARDWARE as HARDWARE, PERF_TYPE_HW_CACHE as CACHE, PERF_TYPE_RAW as RAW,
    PERF_TYPE_SOFTWARE as SOFTWARE,
};
use rankprof_profile::kind::is_wall_clock;

use crate::{Cpu, Event, pfm, presets};

const CPU_CLOCKS: [&str; 3] = ["CPU_TIME", "P_VIRTUAL_TIME", "PAPI_VIRTUAL_TIME"];

/// The events that the kernel encodes for each CPU, under the names of perf, libpfm4 and PAPI.
const GENERIC: [(u32, u64, &str); 19] = [
    (HARDWARE, 0, "PAPI_TOT_CYC cycles cpu-cycles"),
    (HARDWARE, 1, "PAPI_TOT_INS instructions"),
    (HARDWARE, 2, "cache-references"),
    (HARDWARE, 3, "cache-misses"),
    (HARDWARE, 4, "PAPI_BR_INS branches branch-instructions"),
    (HARDWARE, 5, "PAPI_BR_MSP branch-misses"),
    (HARDWARE, 6, "bus-cycles"),
    (HARDWARE, 7, "stalled-cycles-frontend idle-cycles-frontend"),
    (HARDWARE, 8, "stalled-cycles-backend idle-cycles-backend"),
    (HARDWARE, 9, "PAPI_REF_CYC ref-cycles"),
    (SOFTWARE, 0, "cpu-clock"),
    (SOFTWARE, 1, "task-clock"),
    (SOFTWARE, 2, "page-faults faults"),
    (SOFTWARE, 3, "context-switches cs"),
    (SOFTWARE, 4, "cpu-migrations migrations"),
    (SOFTWARE, 5, "minor-faults"),
    (SOFTWARE, 6, "major-faults"),
    (SOFTWARE, 7, "alignment-faults"),
    (SOFTWARE, 8, "emulation-faults"),
];

pub(crate) enum Meaning {
    WallClock,
    CpuClock,
    /// Events with their weights.
    Sum(Vec<(f64, Event)>),
}

/// An error gives the cause and the cure.
pub(crate) fn meaning(name: &str) -> Result<Meaning, String> {
    if is_wall_clock(name) {
        return Ok(Meaning::WallClock);
    }
    let upper = name.to_ascii_uppercase();
    if CPU_CLOCKS.contains(&upper.as_str()) {
        return Ok(Meaning::CpuClock);
    }
    let event = if let Some(native) = upper.strip_prefix("PAPI_NATIVE_") {
        // Without the prefix, libpfm4 takes some of perf's names for the CPU's own events.
        let of_perf = perf_event(native.trim_start_matches("PERF::"));
        let of_perf = of_perf.filter(|event| native.starts_with("PERF::") || !event.is_hardware());
        of_perf.map_or_else(|| pfm::encode(&name[name.len() - native.len()..]), Ok)?
    } else if let Some(event) = perf_event(name) {
        event
    } else if upper.starts_with("PAPI_") {
        let preset = Cpu::this().and_then(|cpu| presets::of(cpu).find(|it| it.name == upper));
        let preset = preset.ok_or(
            "rankprof has no such preset for this CPU; choose from `instrument counters`, or name \
             the CPU's own event with PAPI_NATIVE_",
        )?;
        let term = |&(weight, _, code): &presets::Term| (weight.into(), Event::new(RAW, code));
        return Ok(Meaning::Sum(preset.terms.iter().map(term).collect()));
    } else {
        return Err(
            "there is no such metric; choose from `instrument counters`, and separate \
                    with commas if a name has a colon"
                .into(),
        );
    };
    Ok(Meaning::Sum(vec![(1.0, event)]))
}

/// One of perf's names or raw codes, which may end in `:u`, `:k` or `:uk`.
fn perf_event(name: &str) -> Option<Event> {
    let (name, modes) = name.split_once(':').unwrap_or((name, ""));
    let mut named = named_events().filter(|(known, _)| known.eq_ignore_ascii_case(name));
    let mut event = named.next().map(|(_, event)| event).or_else(|| {
        let digits = name.strip_prefix('r')?.trim_start_matches("0x");
        Some(Event::new(RAW, u64::from_str_radix(digits, 16).ok()?))
    })?;
    match modes {
        "" | "u" => {}
        "k" => (event.in_user, event.in_kernel) = (false, true),
        "uk" | "ku" => event.in_kernel = true,
        _ => return None,
    }
    Some(event)
}

fn named_events() -> impl Iterator<Item = (String, Event)> {
    let generic = GENERIC.into_iter().flat_map(|(kind, config, names)| {
        (names.split(' ')).map(move |name| (name.to_owned(), Event::new(kind, config)))
    });
    let caches = [
        "L1-dcache",
        "L1-icache",
        "LLC",
        "dTLB",
        "iTLB",
        "branch",
        "node",
    ];
    let outcomes = [
        ("loads", 0),
        ("load-misses", 0x1_0000),
        ("stores", 0x100),
        ("store-misses", 0x1_0100),
        ("prefetches", 0x200),
        ("prefetch-misses", 0x1_0200),
    ];
    generic.chain(caches.into_iter().zip(0..).flat_map(move |(cache, id)| {
        outcomes.map(|(what, bits)| (format!("{cache}-{what}"), Event::new(CACHE, id | bits)))
    }))
}

/// The names that may mean something on this CPU, but for native ones and aliases of clocks.
pub fn known_names() -> Vec<String> {
    let presets = Cpu::this().into_iter().flat_map(presets::of);
    let own = [rankprof_profile::names::TIME_METRIC, CPU_CLOCKS[0]].into_iter();
    let own = own
        .chain(presets.map(|preset| preset.name))
        .map(String::from);
    own.chain(named_events().map(|(name, _)| name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn perfs_names_are_encoded_as_by_libpfm4() {
        let of_perf = named_events().filter(|(name, _)| !name.starts_with("PAPI_"));
        let mut compared = 0;
        for (name, event) in of_perf {
            if let Ok(expected) = pfm::encode(&format!("perf::{name}")) {
                assert_eq!(event, expected, "{name}");
                compared += 1;
            }
        }
        assert!(compared >= 40, "libpfm4 knows only {compared} of them");
    }

    #[test]
    fn raw_codes_take_modes() {
        let event = perf_event("r1a8:k").unwrap();
        assert_eq!((event.kind, event.config[0]), (RAW, 0x1a8));
        assert!(event.in_kernel && !event.in_user);
        assert_eq!(["r", "rxyz", "cycles:q"].map(perf_event), [None; 3]);
    }
}
