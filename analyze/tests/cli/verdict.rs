//! The verdict on profiles whose faults are known. Times in this file are milliseconds.

use std::ops::Range;

use rankprof_profile::activity::{MpiCall, MpiClass};
use rankprof_profile::{Value, names};

use crate::support::{Builder, Row, Scratch, columns, job};

/// A timer's name, calls and time.
type Timed = (&'static str, u32, f64);

const ALLREDUCE: &str = "MPI_Allreduce()";

fn microseconds(milliseconds: f64) -> u32 {
    (milliseconds * 1e3).round() as u32
}

/// Ranks, four to a host, that run these timers and then wait for the slowest. `~` is untimed.
/// `extra` is time that all spend in that wait besides.
fn ranks_with(count: u32, extra: f64, mut timers: impl FnMut(u32) -> Vec<Timed>) -> Builder {
    let all: Vec<_> = (0..count).map(&mut timers).collect();
    let is_timer = |timed: &&Timed| !timed.0.contains("=>");
    let sum = |timers: &Vec<Timed>| {
        timers
            .iter()
            .filter(is_timer)
            .map(|it| microseconds(it.2))
            .sum::<u32>()
    };
    let work = all.iter().map(sum).max().unwrap() + microseconds(extra);
    let mut job = Builder::default();
    for (rank, timers) in (0..).zip(&all) {
        let untimed = timers
            .iter()
            .find(|it| it.0 == "~")
            .map_or(0, |it| microseconds(it.2));
        let waiting = work - sum(timers);
        job.thread(rank, 0)
            .metadata("Hostname", format!("node{}", rank / 4))
            .timer("~", 1, untimed, work)
            .timer(ALLREDUCE, 10, waiting, waiting);
        for &(name, calls, time) in timers.iter().filter(|it| it.0 != "~") {
            job.timer(name, calls, microseconds(time), microseconds(time));
        }
    }
    job
}

fn ranks(count: u32, timers: impl FnMut(u32) -> Vec<Timed>) -> Builder {
    ranks_with(count, 0.0, timers)
}

fn section(scratch: &Scratch, options: &str, name: &str) -> Vec<Row> {
    let mut rows = scratch.csv(&format!("view . --show verdict{options}"));
    rows.retain(|row| row["section"] == name);
    rows
}

/// Each finding's kind, timer, ranks and saving.
fn findings(job: &Builder) -> Vec<String> {
    let rows = section(&Scratch::of(job), "", "finding");
    let savings = rows
        .iter()
        .map(|row| row["time"].parse::<f64>().unwrap() / 1e3);
    let lines = columns(&rows, "name,timer,ranks").into_iter().zip(savings);
    lines
        .map(|(line, saving)| format!("{line},{saving:.0}"))
        .collect()
}

#[track_caller]
fn says(job: &Builder, text: &str) {
    Scratch::of(job).shows("view .", text);
}

fn slow(ranks: Range<u32>, rank: u32, factor: f64) -> f64 {
    if ranks.contains(&rank) { factor } else { 1.0 }
}

#[test]
fn classes_are_the_sections_of_the_runtimes_table() {
    let table = include_str!("../../../runtime/src/mpi/functions.txt");
    let mut seen = Vec::new();
    for section in table.split("\n\n# ").skip(1) {
        let class = match section.lines().next().unwrap() {
            "Point to point" => MpiClass::PointToPoint,
            "Collectives" => MpiClass::Collective,
            "One-sided" => MpiClass::OneSided,
            "Files" => MpiClass::Io,
            _ => MpiClass::Other,
        };
        seen.push(class);
        for (name, _) in section
            .lines()
            .skip(1)
            .filter_map(|line| line.split_once('('))
        {
            for timer in [
                format!("MPI_{name}()"),
                format!("MPI_{name}_c() [THROTTLED]"),
            ] {
                assert_eq!(MpiCall::named(&timer).class(), class, "{timer}");
            }
        }
    }
    assert!(MpiClass::ALL.iter().all(|class| seen.contains(class)));
}

#[test]
fn efficiencies_are_pops() {
    let job = ranks_with(4, 2e3, |rank| {
        vec![("solve", 1, [4e3, 6e3, 8e3, 6e3][rank as usize])]
    });
    let rows = section(&Scratch::of(&job), "", "efficiency");
    let expected = ["parallel,60", "load balance,75", "communication,80"];
    assert_eq!(columns(&rows, "name,percent"), expected);
}

#[test]
fn the_time_is_split_by_class() {
    let mut job = ranks(1, |_| {
        vec![
            ("solve", 1, 40.0),
            ("MPI_Wait()", 1, 10.0),
            ("MPI_Send() [THROTTLED]", 1, 5.0),
            ("MPI Collective Sync", 1, 20.0),
            ("MPI_Win_fence()", 1, 12.0),
            ("MPI_File_write_all()", 1, 6.0),
            ("fsync()", 1, 4.0),
            ("MPI_Comm_split()", 1, 3.0),
            ("~ => [CONTEXT] ~ => [SAMPLE] f", 1, 9.0),
        ]
    });
    for (timer, group) in [(4, "TAU_DISABLE"), (5, "MPI"), (8, "TAU_IO")] {
        job.0.definitions.timers[timer].groups = group.into();
    }
    let rows = section(&Scratch::of(&job), "", "time");
    let expected = "compute,40 point-to-point,15 collectives,20 one-sided,12 I/O,10 other MPI,3";
    assert_eq!(columns(&rows, "name,percent").join(" "), expected);
    says(&job, "those of MPI_Send() count as compute");
}

#[test]
fn under_covers_only_the_subtree() {
    let rows = section(&Scratch::of(&job()), " --under solve", "time");
    let expected = ["compute,350", "point-to-point,250", "finished early,300"];
    assert_eq!(columns(&rows, "name,time"), expected);
    Scratch::of(&job()).shows("view . --under report", "Only 1 of 4 ranks ran");
}

#[test]
fn the_function_is_blamed_and_not_the_collective() {
    let job = ranks(4, |rank| {
        let more = slow(2..3, rank, 3.0);
        vec![("solve", 10 * more as u32, 1e3 * more), ("pack", 1, 2e3)]
    });
    assert_eq!(findings(&job), ["imbalance,solve,2,1500"]);
    says(&job, "more calls of solve: 30 against 15");
}

#[test]
fn a_large_fault_has_the_first_line_although_most_time_is_compute() {
    let with = |name, factor| ranks(4, |rank| vec![(name, 1, 1e3 * slow(2..3, rank, factor))]);
    says(
        &with("solve", 1.5),
        "Held up by slow ranks, with 1 finding.",
    );
    says(&with("solve", 1.2), "Compute-bound, with 1 finding.");
    let serial = ranks(4, |rank| {
        let serial = (rank == 0).then_some(("save", 1, 500.0));
        [("solve", 1, 1e3)].into_iter().chain(serial).collect()
    });
    says(&serial, "Held up by a serial section");
    let late = ranks(2, |_| vec![("solve", 1, 4e3), ("MPI_Init()", 1, 9e3)]);
    says(&late, "Held up by start-up");
}

#[test]
fn a_fault_in_main_may_be_in_what_was_inlined() {
    for (name, is_main) in [("main [{a.c} {3,0}]", true), ("mainland", false)] {
        let job = ranks(4, |rank| vec![(name, 1, 1e3 * slow(2..3, rank, 2.0))]);
        let shown = Scratch::of(&job).ok("view .");
        assert_eq!(shown.contains("Inlined functions"), is_main, "{shown}");
    }
}

#[test]
fn our_own_code_is_not_hot() {
    let job = ranks(2, |_| {
        vec![
            ("~", 1, 1e3),
            ("~ => [CONTEXT] ~ => [SAMPLE] push", 30, 300.0),
            (
                "~ => [CONTEXT] ~ => [SAMPLE] rankprof_runtime::mpi::function::leave",
                40,
                400.0,
            ),
            (
                "~ => [CONTEXT] ~ => [SAMPLE] UNRESOLVED /opt/lib/librankprof.so",
                30,
                300.0,
            ),
        ]
    });
    says(&job, "Hot code   push (100% of compute).");
}

#[test]
fn recorded_call_sites_are_used_and_not_asked_for() {
    let mut job = ranks(2, |_| vec![("~", 1, 1e3), ("MPI_Test()", 1_000_000, 1e3)]);
    says(&job, "`instrument run --callsite` finds the calls.");
    let site = |place| format!("{}MPI_Test() from {place}", names::CALL_SITE);
    job.event(&site("UNRESOLVED /bin/app"), 10, 1);
    says(&job, "Polling in MPI_Test(). ");
    says(&job, "`--show callsites` lists the calls.");
    job.event(&site("spin [{a.c} {7}]"), 1000, 1);
    says(&job, "Polling in MPI_Test(), mostly from spin [a.c:7]. ");
}

#[test]
fn many_small_functions_make_one_finding() {
    const NAMES: [&str; 10] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];
    let job = ranks(8, |rank| {
        NAMES
            .map(|name| (name, 1, 100.0 * slow(5..6, rank, 1.4)))
            .into()
    });
    assert_eq!(findings(&job), ["imbalance,a,5,350"]);
}

#[test]
fn without_functions_the_ranks_are_named_and_samples_name_the_function() {
    let untimed = |rank| ("~", 1, 1e3 * slow(1..3, rank, 2.0));
    let job = ranks(8, |rank| vec![untimed(rank)]);
    assert_eq!(findings(&job), ["imbalance,,1-2,750"]);
    says(&job, "the function is unknown");
    let job = ranks(8, |rank| {
        let time = untimed(rank).2 - 500.0;
        vec![
            untimed(rank),
            ("~ => [CONTEXT] ~ => [SAMPLE] even [{a.c} {3}]", 50, 500.0),
            (
                "~ => [CONTEXT] ~ => [SAMPLE] push [{a.c} {7}]",
                time as u32 / 20,
                time / 2.0,
            ),
            (
                "~ => [CONTEXT] ~ => [SAMPLE] push [{a.c} {8}]",
                time as u32 / 20,
                time / 2.0,
            ),
            (
                "~ => MPI_Allreduce() => [CONTEXT] MPI_Allreduce() => [SAMPLE] spin",
                99,
                990.0,
            ),
        ]
    });
    assert_eq!(findings(&job), ["imbalance,push,1-2,750"]);
    says(&job, "Hot code   push (60% of compute) and even (40%).");
}

#[test]
fn phases_that_cancel_are_found_unless_they_overlap() {
    let phases = |rank| {
        let [first, second] = [0..2, 2..4].map(|ranks| 1e3 * slow(ranks, rank, 3.0));
        vec![("fluid", 1, first), ("particles", 1, second)]
    };
    let expected = ["imbalance,fluid,0-1,1000", "imbalance,particles,2-3,1000"];
    assert_eq!(findings(&ranks_with(4, 2e3, phases)), expected);
    // Nobody waits, so the ranks merely have different roles.
    assert_eq!(findings(&ranks_with(4, 100.0, phases)), [""; 0]);
}

#[test]
fn ranks_with_roles_take_turns_only_if_all_wait_that_long() {
    let roles = |rank| vec![(if rank < 2 { "ocean" } else { "air" }, 1, 2e3)];
    assert_eq!(findings(&ranks_with(4, 2e3, roles)).len(), 2);
    says(&ranks_with(4, 2e3, roles), "Only 2 of 4 ranks run ocean.");
    assert_eq!(
        findings(&ranks_with(4, 1600.0, roles)),
        ["communication,MPI_Allreduce(),,1600"]
    );
}

#[test]
fn a_serial_section_is_one_ranks_function_or_file_access() {
    for name in ["write_mesh", "MPI_File_write()"] {
        let job = ranks(8, |rank| {
            let serial = (rank == 0).then_some((name, 1, 800.0));
            [("solve", 1, 1e3)].into_iter().chain(serial).collect()
        });
        assert_eq!(findings(&job), [format!("serial,{name},0,700")]);
    }
}

#[test]
fn a_slow_host_is_told_from_more_work() {
    let with = |slow_ranks: Range<u32>, factors: [f64; 2], calls: f64| {
        ranks(16, |rank| {
            let of = |factor| slow(slow_ranks.clone(), rank, factor);
            let calls = 10 * of(calls) as u32;
            vec![
                ("solve", calls, 2e3 * of(factors[0])),
                ("pack", calls, 1e3 * of(factors[1])),
            ]
        })
    };
    let mut job = with(4..8, [2.0, 2.0], 1.0);
    assert_eq!(findings(&job), ["slow_host,,4-7,3000"]);
    says(&job, "Slow host node1.");
    says(&job, "Held up by a slow host");
    for (more_work, expected) in [
        (with(4..8, [2.0, 2.0], 2.0), "imbalance,solve,4-7,2250"),
        (with(4..8, [2.0, 1.0], 1.0), "imbalance,solve,4-7,1500"),
        (with(4..10, [2.0, 2.0], 1.0), "imbalance,solve,4-9,1875"),
    ] {
        assert_eq!(findings(&more_work), [expected]);
    }
    job.0.definitions.metrics.push("PAPI_TOT_INS".into());
    for thread in &mut job.0.threads {
        let with_as_many_instructions = |&time: &Value| [time, time];
        thread.values = thread
            .values
            .iter()
            .flat_map(with_as_many_instructions)
            .collect();
    }
    assert_eq!(findings(&job), ["imbalance,solve,4-7,2250"]);
}

#[test]
fn time_before_mpi_init_is_no_functions_fault() {
    let mut job = Builder::default();
    for (rank, before) in [(0, 3_000_000), (1, 0)] {
        job.thread(rank, 0)
            .metadata(names::WORK_TIME, 5_000_000)
            .timer("~", 1, 0, 5_000_000 + before)
            .timer("main", 1, before, 5_000_000 + before)
            .path("~ => main => MPI_Init()", 1, 0, 0)
            .timer("solve", 1, 4_000_000, 4_000_000)
            .timer(ALLREDUCE, 1, 1_000_000, 1_000_000);
    }
    assert_eq!(findings(&job), [""; 0]);
    says(&job, "solve (100% of compute).");
}

#[test]
fn among_65536_noisy_ranks_only_a_real_fault_shows() {
    let with = |factor: &dyn Fn(u32) -> f64| {
        let mut random = fastrand::Rng::with_seed(1);
        // Nearly normal, with a standard deviation of 5%.
        let mut noise = move || 1.0 + 0.1 * ((0..3).map(|_| random.f64()).sum::<f64>() - 1.5);
        ranks(65536, |rank| {
            vec![("solve", 1, 1e3 * factor(rank) * noise())]
        })
    };
    let found = findings(&with(&|rank| slow(41233..41234, rank, 2.5)));
    assert!(
        found.len() == 1 && found[0].starts_with("imbalance,solve,41233,"),
        "{found:?}"
    );
    assert_eq!(findings(&with(&|_| 1.0)), [""; 0]);
}

#[test]
fn a_straggler_is_no_serial_section() {
    let job = ranks(64, |rank| {
        vec![
            ("solve", 1, 9e3),
            ("search", 1, 100.0 * slow(7..8, rank, 30.0)),
        ]
    });
    assert_eq!(findings(&job), ["imbalance,search,7,2855"]);
    // The others' times were too small to keep, so none is called the least.
    says(&job, "3.00 s there; the mean is 145 ms.");
}

#[test]
fn a_flat_profile_still_has_hot_code_and_a_slow_host() {
    let names = Vec::from_iter((0..250).map(|at| &*format!("f{at:03}").leak()));
    let with = |calls: f64| {
        ranks(8, |rank| {
            let of = |factor| slow(4..8, rank, factor);
            names
                .iter()
                .map(|&name| (name, of(calls) as u32, 10.0 * of(2.0)))
                .collect()
        })
    };
    assert_eq!(findings(&with(1.0)), ["slow_host,,4-7,2500"]);
    says(&with(1.0), "f000 (0.4% of compute)");
    assert_eq!(findings(&with(2.0)), ["imbalance,,4-7,1250"]);
    says(&with(2.0), "spread over many small functions");
}

#[test]
fn a_slope_or_every_second_rank_is_no_noise() {
    let factors: [fn(u32) -> f64; 2] =
        [|rank| f64::from(rank) / 1023.0, |rank| f64::from(rank % 2)];
    for factor in factors {
        let found = findings(&ranks(1024, |rank| {
            vec![("solve", 1, 800.0 + 400.0 * factor(rank))]
        }));
        assert!(found.len() == 1 && found[0].ends_with(",200"), "{found:?}");
    }
}

#[test]
fn short_and_crowded_runs_need_more_to_raise_an_alarm() {
    let uneven = |time: f64, extra| {
        ranks_with(4, extra, |rank| {
            vec![("solve", 1, time * slow(1..2, rank, 1.4))]
        })
    };
    assert_eq!(findings(&uneven(40.0, 0.0)), [""; 0]);
    says(&uneven(40.0, 0.0), "Too short to judge");
    let on_cpus = |list: fn(u32) -> u32| {
        let mut job = uneven(1e3, 1e3);
        for thread in &mut job.0.threads {
            let cpu = list(thread.id.node).to_string();
            thread.metadata.push(("CPUs Allowed List".into(), cpu));
        }
        job
    };
    let expected = [
        "communication,MPI_Allreduce(),,1000",
        "imbalance,solve,1,300",
    ];
    assert_eq!(findings(&on_cpus(|rank| rank)), expected);
    assert_eq!(findings(&on_cpus(|rank| rank / 2)), [""; 0]);
    says(&on_cpus(|rank| rank / 2), "4 ranks shared 2 cores on node0");

    for (microseconds, expected) in [(60_000, &expected[..]), (900_000, &expected[1..])] {
        let mut job = on_cpus(|rank| rank);
        job.metadata(rankprof_profile::names::CORE_WAIT, microseconds);
        assert_eq!(findings(&job), expected);
    }
    // The kernel counts from the start of the process, so this is no share of the work.
    let mut job = on_cpus(|rank| rank);
    job.metadata(names::CORE_WAIT, 3_000_000);
    says(&job, "for up to 3.00 s");
}

#[test]
fn waiting_while_no_rank_computes_is_a_stall() {
    let with = |computing, bytes| {
        let mut job = ranks(2, |_| vec![("solve", 1, computing), ("MPI_Send()", 3, 4e3)]);
        job.calls(&[5.0, 5.0, 4e6 - 10.0], bytes);
        job
    };
    assert_eq!(findings(&with(500.0, 8)), [""; 0]);
    says(&with(500.0, 8), "for 3.50 s no rank computed");
    // The ranks may take turns at being slow, or the data may be much.
    for job in [with(4e3, 8), with(500.0, 8_000_000_000)] {
        assert_eq!(findings(&job), ["communication,MPI_Send(),,4000"]);
    }
}

#[test]
fn small_messages_are_a_flood_only_if_many() {
    let with = |messages, bytes| {
        let mut job = ranks(2, |_| {
            vec![("solve", 1, 4e3), ("MPI_Send()", messages, 1e3)]
        });
        findings(job.event(names::SENT_TO_ALL, messages, bytes))
    };
    assert_eq!(with(500_000, 8), ["small_messages,MPI_Send(),,1000"]);
    assert_eq!(with(500_000, 50_000), [""; 0]);
    assert_eq!(with(6000, 8), [""; 0]);
}

#[test]
fn a_floods_saving_is_a_bound_only_if_it_is_all_of_the_time() {
    for (messages, saving) in [(500_000, "at most 1.00 s"), (60_000, "about 600 ms")] {
        let mut job = ranks(2, |_| {
            vec![("solve", 1, 4e3), ("MPI_Send()", messages, 1e3)]
        });
        says(job.event(names::SENT_TO_ALL, messages, 8), saving);
    }
}

#[test]
fn polling_comes_with_the_imbalance_that_it_waits_for() {
    let with = |polls| {
        findings(&ranks(2, |rank| match rank {
            0 => vec![("solve", 1, 3e3)],
            _ => vec![("solve", 1, 1e3), ("MPI_Iprobe()", polls, 1990.0)],
        }))
    };
    assert_eq!(
        with(1_000_000),
        ["polling,MPI_Iprobe(),,1000", "imbalance,solve,0,1000"]
    );
    assert_eq!(with(50), ["imbalance,solve,0,1000"]);
}

#[test]
fn threads_are_idle_outside_their_timers_and_in_barriers() {
    let with = |name: &str, worker: u32| {
        let mut job = ranks(1, |_| vec![("region", 1, 4e3)]);
        for thread in 1..4 {
            let rest = 4_000_000 - worker;
            job.thread(0, thread).timer("region", 1, worker, worker);
            job.timer(name, 1, rest, if name == "~" { 4_000_000 } else { rest });
        }
        findings(&job)
    };
    for name in ["~", "OpenMP_IMPLICIT_BARRIER: region"] {
        assert_eq!(with(name, 1_000_000), ["idle_threads,region,0,2250"]);
        assert_eq!(with(name, 3_800_000), [""; 0]);
    }
    assert_eq!(with("other_work", 1_000_000), [""; 0]);
}

#[test]
fn on_shared_cores_one_clear_case_of_idle_threads_names_the_others_too() {
    let with = |busy: [u32; 2]| {
        let mut job = Builder::default();
        for (rank, busy) in (0..).zip(busy) {
            for (thread, time) in (0..).zip([4_000_000, busy, busy, busy]) {
                job.thread(rank, thread)
                    .metadata("Hostname", "node0")
                    .metadata("CPUs Allowed List", "0")
                    .timer("~", 1, 4_000_000 - time, 4_000_000)
                    .timer("region", 1, time, time);
            }
        }
        job
    };
    let job = with([800_000, 1_200_000]);
    assert_eq!(findings(&job), ["idle_threads,region,0-1,2100"]);
    says(&job, "Held up by idle threads");
    assert_eq!(findings(&with([1_200_000; 2])), [""; 0]);
}

#[test]
fn files_and_a_long_start_up_are_findings() {
    let with = |name, time| findings(&ranks(2, |_| vec![("solve", 1, 4e3), (name, 1, time)]));
    assert_eq!(
        with("MPI_File_write_all()", 2e3),
        ["io,MPI_File_write_all(),,2000"]
    );
    assert_eq!(with("MPI_File_write_all()", 400.0), [""; 0]);
    assert_eq!(with("MPI_Init()", 9e3), ["startup,,,9000"]);
    assert_eq!(with("MPI_Init()", 2e3), [""; 0]);
}

#[test]
fn trust_is_said_once() {
    let mut job = job();
    job.metadata(names::OVERHEAD, 16)
        .metadata(names::WORLD_SIZE, 5)
        .metadata(&format!("{}cycles", names::COVERAGE), 0.25)
        .timer("tiny [THROTTLED]", 1, 1, 1);
    let shown = Scratch::of(&job).ok("view .");
    let trust = shown
        .lines()
        .find(|line| line.starts_with("Trust"))
        .unwrap();
    for words in [
        "16.0 us (1.0%)",
        "rank 4 (1 of 5)",
        "1 throttled",
        "cycles 25%",
    ] {
        assert!(
            trust.contains(words) && shown.matches(words).count() == 1,
            "{shown}"
        );
    }
}

#[test]
fn without_a_clock_only_the_hot_code_is_named() {
    let mut job = ranks(2, |_| vec![("solve", 1, 3.0), ("pack", 1, 1.0)]);
    job.0.definitions.metrics = vec!["PAPI_FP_OPS".into()];
    says(&job, "None: the profile has no wall-clock metric.");
    says(
        &job,
        "solve (75% of PAPI_FP_OPS outside MPI) and pack (25%).",
    );
}

#[test]
fn a_pack_gives_the_same_verdict_even_if_it_stores_none() {
    let scratch = Scratch::of(&ranks(8, |rank| {
        vec![("solve", 1, 1e3 * slow(3..4, rank, 2.0))]
    }));
    scratch.ok("pack tauprofile.xml -o run.parquet");
    let of = |file| scratch.ok(&format!("view {file} --show verdict --format json"));
    assert_eq!(of("run.parquet"), of("tauprofile.xml"));
    let early = Scratch::with(include_bytes!("../fixtures/format-1.parquet"));
    early.shows("view .", "load balance 83% x communication 90%");
}
