//! The presets agree with PAPI's table, and their codes with libpfm4's.

use std::fs;

use rankprof_counters::{Cpu, pfm, presets};

/// Each CPU's name in libpfm4 and in PAPI. One that PAPI 7.0 lacks is held to its forerunner.
const CPUS: [(Cpu, &str, &str); 10] = [
    (Cpu::Haswell, "hsw", "hsw"),
    (Cpu::Broadwell, "bdw", "bdw"),
    (Cpu::Skylake, "skx", "skx"),
    (Cpu::IceLake, "icx", "icx"),
    (Cpu::SapphireRapids, "spr", "icx"),
    (Cpu::Zen2, "amd64_fam17h_zen2", "amd64_fam17h_zen2"),
    (Cpu::Zen3, "amd64_fam19h_zen3", "amd64_fam19h_zen3"),
    (Cpu::Zen4, "amd64_fam19h_zen4", "amd64_fam19h_zen3"),
    (Cpu::Arm, "arm_a64fx", "arm_a64fx"),
    (Cpu::Power9, "power9", "power9"),
];

/// The fields after the name in PAPI's last definition of a preset for a CPU.
fn definition<'a>(table: &'a str, cpu: &str, preset: &str) -> Vec<&'a str> {
    let (mut applies, mut in_heading, mut found) = (false, false, Vec::new());
    for line in table.lines() {
        let fields = line.split(',').map(str::trim);
        let fields: Vec<_> = fields
            .take_while(|f| !["NOTE", "LDESC", ""].contains(f))
            .collect();
        match fields[..] {
            ["CPU", name] => (applies, in_heading) = (name == cpu || applies && in_heading, true),
            ["PRESET", name, ..] => {
                in_heading = false;
                if applies && name == preset {
                    found = fields[2..].to_vec();
                }
            }
            _ => {}
        }
    }
    found
}

#[test]
fn presets_are_papis_sums() {
    let versions = fs::read_dir("/usr/share/papi").expect("scripts/test installs libpapi-dev");
    let path = versions.flatten().next().unwrap().path();
    let table = fs::read_to_string(path.join("papi_events.csv")).unwrap();
    for (cpu, _, name) in CPUS {
        assert!(presets::of(cpu).count() >= 3);
        for preset in presets::of(cpu) {
            let weighted = preset.terms.iter().enumerate().skip(1);
            let postfix = weighted.map(|(at, (weight, ..))| format!("N{at}|{weight}|*|+|"));
            let postfix = format!("N0|{}", postfix.collect::<String>());
            let mut ours = match preset.terms {
                [(1, ..)] => vec!["NOT_DERIVED"],
                [(1, ..), (1, ..)] => vec!["DERIVED_ADD"],
                terms => {
                    assert_eq!(terms[0].0, 1);
                    vec!["DERIVED_POSTFIX", &postfix]
                }
            };
            ours.extend(preset.terms.iter().map(|term| term.1));
            assert_eq!(
                ours,
                definition(&table, name, preset.name),
                "{cpu:?} {}",
                preset.name
            );
        }
    }
}

/// libpfm4 holds only the tables of the architecture that it was built for.
#[test]
fn codes_are_libpfm4s() {
    const SWITCH: &str = "LIBPFM_ENCODE_INACTIVE";
    if std::env::var_os(SWITCH).is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let status = again.arg("codes_are").env(SWITCH, "1").status();
        return assert!(status.unwrap().success());
    }
    let mut wrong = Vec::new();
    for (cpu, pmu, _) in CPUS {
        let architecture = match cpu {
            Cpu::Arm => "aarch64",
            Cpu::Power9 => "powerpc64",
            _ => "x86_64",
        };
        let terms = presets::of(cpu).flat_map(|preset| preset.terms);
        for &(_, name, code) in terms.filter(|_| architecture == std::env::consts::ARCH) {
            // libpfm4 has these aliases only on the CPU itself, or only for some CPUs.
            let name = (name.replace("LLC_REFERENCES", "LONGEST_LAT_CACHE:REFERENCE"))
                .replace("LLC_MISSES", "LONGEST_LAT_CACHE:MISS")
                .replace("FP_ARITH:", "FP_ARITH_INST_RETIRED:");
            let encode = |ending| pfm::encode(&format!("{pmu}::{name}{ending}"));
            // Ice Lake's table has REFERENCES where the others have REFERENCE.
            let theirs = encode("").or_else(|_| encode("S"));
            // The kernel sets the bits that enable an x86 counter and its interrupt.
            let theirs = theirs.ok().map(|event| event.config[0] & !0x50_0000);
            if theirs != Some(code) {
                wrong.push(format!("{cpu:?} {name}: {code:x}, not {theirs:x?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn cpus_are_told_apart() {
    assert_eq!(Cpu::of_x86("AuthenticAMD", 25, 1), Some(Cpu::Zen3));
    assert_eq!(Cpu::of_x86("AuthenticAMD", 25, 17), Some(Cpu::Zen4));
    assert_eq!(Cpu::of_x86("GenuineIntel", 6, 85), Some(Cpu::Skylake));
    assert_eq!(Cpu::of_x86("GenuineIntel", 6, 151), None);
    let grace = "CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n";
    assert_eq!(Cpu::of_cpuinfo(grace), Some(Cpu::Arm));
    let summit = "processor\t: 0\ncpu\t\t: POWER9, altivec supported\n";
    assert_eq!(Cpu::of_cpuinfo(summit), Some(Cpu::Power9));
}
