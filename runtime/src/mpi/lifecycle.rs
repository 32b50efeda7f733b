//! What we do when MPI starts and ends.

use std::ffi::c_int;
use std::sync::{Mutex, Once};

use rankprof_profile::names;

use super::Word;
use super::abi::{self, SUCCESS};
use super::api::{Api, output};
use super::link::MpiLink;
use super::world::World;
use crate::output::{self, Job, Part, RollCall, helpers};
use crate::process::{self, Process, SETTINGS};
use crate::{control, host, trace, watcher};

enum Stage {
    BeforeInit,
    Running(Run),
    /// This rank has left a part, to be folded after `MPI_Finalize`.
    Parted(Part),
    Done,
}

struct Run {
    job: Job,
    /// Present if every rank is profiled.
    link: Option<MpiLink>,
    clock_peers: trace::Peers,
    /// Whether MPI will call us back from `MPI_Finalize`.
    has_callback: bool,
}

/// It is never held across a call of the program's.
static STAGE: Mutex<Stage> = Mutex::new(Stage::BeforeInit);

fn take_run() -> Option<Run> {
    let mut stage = STAGE.lock().ok()?;
    match std::mem::replace(&mut *stage, Stage::Done) {
        Stage::Running(run) => return Some(run),
        other => *stage = other,
    }
    None
}

pub fn init(call: impl FnOnce() -> c_int) -> c_int {
    let mut roll_call = None;
    host::shield_fully(|| {
        process::get().filter(|_| matches!(STAGE.lock().as_deref(), Ok(Stage::BeforeInit)))?;
        become_rank();
        roll_call = Some(RollCall::sign(Job::from_launcher()));
        Some(())
    });
    let result = call();
    if result == SUCCESS {
        host::shield_fully(|| start(process::get_if_started()?, roll_call?));
    }
    result
}

fn become_rank() {
    if helpers::become_rank() {
        watcher::join();
    }
}

/// For each session that the program opens. Only the first matters, and only before `MPI_Init`.
pub fn start_session(api: &'static Api) -> Option<()> {
    static FIRST: Once = Once::new();
    let (process, stage) = (process::get_if_started()?, STAGE.lock().ok()?);
    (matches!(*stage, Stage::BeforeInit) && World::for_decoding().is_none()).then_some(())?;
    // SAFETY: a session is open, and closing the last one stops the decoding.
    let world = unsafe { World::new(api, true) }?;
    FIRST.call_once(|| {
        let job = Job::from_launcher();
        become_rank();
        helpers::clear_the_way(&job);
        describe(process, &job, Some(world));
    });
    (SETTINGS.settings.message_sizes).then(|| world.start_decoding())
}

fn start(process: &Process, roll_call: RollCall) -> Option<()> {
    // SAFETY: MPI_Init has succeeded, and `finish` stops the decoding.
    let world = super::attach().and_then(|api| unsafe { World::new(api, false) });
    let mut job = roll_call.job.clone();
    let place = world.and_then(World::place);
    if let Some((rank, size)) = place {
        (job.rank, job.size) = (rank, Some(size));
    }
    let is_everyone_here = roll_call.settle(place.map(|(_, size)| size));
    // SAFETY: the roll call gives every rank the same answer, and `finish` drops the link.
    let link =
        (world.filter(|_| is_everyone_here)).and_then(|world| unsafe { MpiLink::new(world) });
    let clock_peers = trace::Peers::meet(&job, link.as_ref());

    let mut has_callback = false;
    match world {
        Some(world) => {
            job.is_spawned = is_spawned(world);
            has_callback = call_back_from_finalize(world).is_some();
            if SETTINGS.settings.message_sizes {
                world.start_decoding();
            }
        }
        None => process::note(
            "this MPI is not one that rankprof knows, so calls are timed without their message sizes",
        ),
    }
    // The other ranks count on this one now, whatever goes wrong here.
    host::shield(|| {
        describe(process, &job, world);
        clear_the_way(&job, link.as_ref());
        output::announce(&job, link.is_some());
        Some(())
    });
    *STAGE.lock().ok()? = Stage::Running(Run {
        job,
        link,
        clock_peers,
        has_callback,
    });
    crate::core_wait::restart();
    control::start_work(process);
    Some(())
}

/// Each rank that may come to write the profile does so, at its start and at its end.
fn clear_the_way(job: &Job, link: Option<&MpiLink>) {
    if job.rank == 0 || link.is_none() {
        host::shield(|| helpers::clear_the_way(job));
    }
}

fn is_spawned(world: &World) -> bool {
    // SAFETY: MPI is initialised.
    let parent = output(|parent| unsafe { (world.api.comm_get_parent)(parent) });
    parent.is_some_and(|parent| world.api.stored_handle(parent) != world.api.abi.comm_null)
}

/// `MPI_Finalize` first deletes the attributes of `MPI_COMM_SELF`, newest first, while MPI still
/// works. So ours goes last, after any calls that the program makes from its own.
fn call_back_from_finalize(world: &World) -> Option<()> {
    extern "C" fn on_delete(_comm: Word, _key: c_int, _value: Word, _state: Word) -> c_int {
        host::shield_fully(finish);
        SUCCESS
    }
    let api = world.api;
    // SAFETY: MPI is initialised.
    let code = unsafe {
        (api.comm_set_attr)(
            api.abi.comm_self,
            api.attribute_key(api.comm_create_keyval, on_delete)?,
            0,
        )
    };
    (code == SUCCESS).then_some(())
}

fn describe(process: &Process, job: &Job, world: Option<&World>) {
    process.place_in(job);
    watcher::place_in(job);
    if let Some(version) = abi::library_version() {
        let words = version
            .lines()
            .next()
            .unwrap_or_default()
            .split_whitespace();
        process.set_metadata(names::MPI_LIBRARY, &words.collect::<Vec<_>>().join(" "));
    }
    if let Some(world) = world {
        process.set_metadata("MPI ABI", &format!("{:?}", world.api.abi.family));
    }
}

pub fn finalize(call: impl FnOnce() -> c_int) -> c_int {
    crate::manual::note_running_at_finalize();
    crate::thread::with_existing_recorder(|recorder| recorder.trim());
    host::shield_fully(|| {
        let process = process::get_if_started()?;
        control::end_work(process);
        let needs_finishing = match &*STAGE.lock().ok()? {
            Stage::Running(run) => !run.has_callback,
            _ => false,
        };
        needs_finishing.then(finish)?
    });
    let result = call();
    host::shield_fully(|| process::get_if_started().and_then(|_| fold_part()));
    result
}

fn finish() -> Option<()> {
    let process = process::get_if_started()?;
    let run = take_run()?;
    World::stop_decoding();
    run.clock_peers.part(run.link.as_ref());
    trace::finish();
    // Whatever went wrong here, the other ranks are waiting for this one.
    let profile = host::shield(|| process.snapshot()).unwrap_or_default();
    process::IS_WRITTEN.store(true, std::sync::atomic::Ordering::Relaxed);
    clear_the_way(&run.job, run.link.as_ref());
    let merge = |link| host::shield(|| output::merge(link, &run.job, &profile).ok());
    if run.link.as_ref().and_then(merge).is_none() {
        run.link.as_ref().map(MpiLink::give_up);
        *STAGE.lock().ok()? = Stage::Parted(Part::leave(run.job, &profile)?);
    }
    Some(())
}

/// Most MPIs return from `MPI_Finalize` only once every rank has called it, so one fold does it all.
fn fold_part() -> Option<()> {
    let mut stage = STAGE.lock().ok()?;
    if let Stage::Parted(part) = &*stage {
        part.fold();
        *stage = Stage::Done;
    }
    if matches!(*stage, Stage::Done)
        && process::IS_WRITTEN.load(std::sync::atomic::Ordering::Relaxed)
    {
        watcher::release();
    }
    Some(())
}

pub fn abort(call: impl FnOnce() -> c_int) -> c_int {
    host::shield_fully(|| end_early(process::get_if_started()?, "it called MPI_Abort"));
    call()
}

/// The last thing that the process does.
pub fn exit(process: &Process) -> Option<()> {
    if matches!(*STAGE.lock().ok()?, Stage::BeforeInit) {
        let job = Job::from_launcher();
        if crate::sampling::is_bystander()
            || helpers::is_child_of_rank()
            || helpers::comes_after_ranks(&job)
        {
            trace::discard();
            watcher::release();
            return None;
        }
        process.place_in(&job);
        output::announce(&job, false);
        trace::finish();
        output::without_mpi(&job, &process.snapshot()?)?;
        watcher::release();
        return Some(());
    }
    fold_part();
    end_early(process, "it exited without calling MPI_Finalize")
}

/// For a program that says it is about to end, which it may do by `abort` or by `MPI_Finalize`.
pub fn save_before_exit(process: &Process) -> Option<()> {
    let is_running = matches!(*STAGE.lock().ok()?, Stage::Running(_));
    if is_running {
        // The other ranks may still be counting on this one for the merged profile.
        control::dump(control::DUMP_PREFIX);
        trace::save();
    } else {
        exit(process);
        *STAGE.lock().ok()? = Stage::Done;
    }
    Some(())
}

/// Saves what this rank has, without a word to the others.
fn end_early(process: &Process, reason: &str) -> Option<()> {
    // Freeing the communicator would be a collective call.
    let run = std::mem::ManuallyDrop::new(take_run()?);
    process.set_metadata(names::INCOMPLETE, reason);
    trace::finish();
    output::after_early_end(&run.job, &process.snapshot()?, reason)?;
    watcher::release();
    Some(())
}
