//! The three binary interfaces of MPI: their constants, and the size of their handles.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::ptr;

use super::{Word, library};

/// The same in all three.
pub const SUCCESS: c_int = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    Mpich,
    Standard,
}

/// A communicator, group, datatype or request, widened as the calling convention wants it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub Word);

/// The size of `MPI_Status`, and the place of its source, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct StatusLayout {
    pub size: usize,
    pub source: usize,
}

#[derive(Debug)]
pub struct Abi {
    pub family: Family,
    pub comm_world: Handle,
    pub comm_self: Handle,
    pub comm_null: Handle,
    pub byte: Handle,
    pub errors_return: Handle,
    pub no_op: Handle,
    pub status: StatusLayout,
    pub in_place: Word,
    pub status_ignore: Word,
    pub proc_null: c_int,
    pub root: c_int,
    pub cart: c_int,
    pub graph: c_int,
    pub dist_graph: c_int,
}

const MPICH: Abi = Abi {
    family: Family::Mpich,
    comm_world: Handle(0x4400_0000),
    comm_self: Handle(0x4400_0001),
    comm_null: Handle(0x0400_0000),
    byte: Handle(0x4c00_010d),
    errors_return: Handle(0x5400_0001),
    no_op: Handle(0x5800_000e),
    status: StatusLayout {
        size: 20,
        source: 8,
    },
    in_place: Word::MAX,
    status_ignore: 1,
    proc_null: -1,
    root: -3,
    cart: 2,
    graph: 1,
    dist_graph: 3,
};

const STANDARD: Abi = Abi {
    family: Family::Standard,
    comm_world: Handle(0x101),
    comm_self: Handle(0x102),
    comm_null: Handle(0x100),
    byte: Handle(0x247),
    errors_return: Handle(0x143),
    no_op: Handle(0x3d),
    status: StatusLayout {
        size: 32,
        source: 0,
    },
    in_place: 1,
    status_ignore: 0,
    proc_null: -3,
    root: -4,
    cart: 211,
    graph: 212,
    dist_graph: 213,
};

/// How the members of the MPICH ABI compatibility initiative name themselves.
const MPICH_FAMILY: [&str; 4] = ["MPICH", "MVAPICH", "Intel(R) MPI", "ParaStation"];

fn open_mpi() -> Option<Abi> {
    let handle = |name| Some(Handle(library::variable(name)?.addr()));
    Some(Abi {
        family: Family::OpenMpi,
        comm_world: handle(c"ompi_mpi_comm_world")?,
        comm_self: handle(c"ompi_mpi_comm_self")?,
        comm_null: handle(c"ompi_mpi_comm_null")?,
        byte: handle(c"ompi_mpi_byte")?,
        errors_return: handle(c"ompi_mpi_errors_return")?,
        no_op: handle(c"ompi_mpi_op_no_op")?,
        status: StatusLayout {
            size: 24,
            source: 0,
        },
        in_place: 1,
        status_ignore: 0,
        proc_null: -2,
        root: -4,
        cart: 1,
        graph: 2,
        dist_graph: 3,
    })
}

impl Abi {
    pub fn detect() -> Option<Self> {
        if standard_abi_version().is_some_and(|major| major > 0) {
            return Some(STANDARD);
        }
        open_mpi().or_else(|| {
            let version = library_version()?;
            let is_member = MPICH_FAMILY.iter().any(|name| version.contains(name));
            is_member.then_some(MPICH)
        })
    }

    /// A handle that was passed by value. The upper half of an `int`'s word is garbage.
    #[inline(always)]
    pub fn handle(&self, word: Word) -> Handle {
        match self.family {
            Family::Mpich => Handle(word as c_int as Word),
            _ => Handle(word),
        }
    }

    /// A handle from an array in memory.
    ///
    /// # Safety
    /// The array must have that element.
    #[inline(always)]
    pub unsafe fn handle_at(&self, array: Word, index: usize) -> Handle {
        // SAFETY: the caller vouches for the element.
        unsafe {
            match self.family {
                Family::Mpich => Handle(element::<c_int>(array, index) as Word),
                _ => Handle(element(array, index)),
            }
        }
    }
}

/// # Safety
/// `array` must be the address of more than `index` values of this type.
#[inline(always)]
pub unsafe fn element<T: Copy>(array: Word, index: usize) -> T {
    // SAFETY: the caller vouches for the element.
    unsafe {
        ptr::with_exposed_provenance::<T>(array)
            .add(index)
            .read_unaligned()
    }
}

fn standard_abi_version() -> Option<c_int> {
    type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
    let get = library::optional_function(c"PMPI_Abi_get_version")?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: this is the standard's signature, and it may be called at any time.
    unsafe { transmute::<*const (), GetVersion>(get)(&mut major, &mut minor) };
    Some(major)
}

/// How the MPI library describes itself.
pub fn library_version() -> Option<String> {
    type GetVersion = unsafe extern "C" fn(*mut c_char, *mut c_int) -> c_int;
    let get = library::optional_function(c"PMPI_Get_library_version")?;
    // Twice the largest MPI_MAX_LIBRARY_VERSION_STRING.
    let (mut text, mut length) = (vec![0_u8; 16_384], 0);
    // SAFETY: this is the standard's signature, and it may be called at any time.
    unsafe { transmute::<*const (), GetVersion>(get)(text.as_mut_ptr().cast(), &mut length) };
    Some(
        CStr::from_bytes_until_nul(&text)
            .ok()?
            .to_string_lossy()
            .into_owned(),
    )
}

/// The constants by their names in `mpi.h`, for tests to compare with it.
#[unsafe(no_mangle)]
unsafe extern "C" fn rankprof_mpi_constant(name: *const c_char) -> isize {
    let Some(abi) = super::attach().map(|api| &api.abi) else {
        return isize::MIN;
    };
    // SAFETY: the caller passes a C string.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"MPI_SUCCESS" => SUCCESS as isize,
        b"MPI_COMM_WORLD" => abi.comm_world.0 as isize,
        b"MPI_COMM_SELF" => abi.comm_self.0 as isize,
        b"MPI_COMM_NULL" => abi.comm_null.0 as isize,
        b"MPI_BYTE" => abi.byte.0 as isize,
        b"MPI_ERRORS_RETURN" => abi.errors_return.0 as isize,
        b"MPI_IN_PLACE" => abi.in_place as isize,
        b"MPI_STATUS_IGNORE" | b"MPI_STATUSES_IGNORE" => abi.status_ignore as isize,
        b"MPI_NO_OP" => abi.no_op.0 as isize,
        b"sizeof(MPI_Status)" => abi.status.size as isize,
        b"offsetof(MPI_Status,MPI_SOURCE)" => abi.status.source as isize,
        b"MPI_PROC_NULL" => abi.proc_null as isize,
        b"MPI_ROOT" => abi.root as isize,
        b"MPI_CART" => abi.cart as isize,
        b"MPI_GRAPH" => abi.graph as isize,
        b"MPI_DIST_GRAPH" => abi.dist_graph as isize,
        _ => isize::MIN,
    }
}
