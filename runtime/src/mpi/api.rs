//! The MPI functions that we call ourselves, by their `PMPI_` names so that no tool counts them.

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;

use super::abi::{Abi, Family, Handle, SUCCESS};
use super::{Word, library};

/// An attribute's delete callback: communicator, key, value and extra state.
pub type OnDelete = extern "C" fn(Word, c_int, Word, Word) -> c_int;
type OnCopy = unsafe extern "C" fn(Word, c_int, Word, Word, Word, *mut c_int) -> c_int;
/// Asks for a number about a communicator.
pub type Query = unsafe extern "C" fn(Handle, *mut c_int) -> c_int;
type CreateKey = unsafe extern "C" fn(OnCopy, OnDelete, *mut c_int, Word) -> c_int;

macro_rules! api {
    ($($field:ident = $($symbol:literal)|+ ($($parameter:ty),*);)*) => {
        pub struct Api {
            pub abi: Abi,
            pub from_fortran: Conversions,
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> c_int,)*
        }

        impl Api {
            /// `None` for an MPI that we do not know.
            pub fn load() -> Option<Self> {
                library::function(c"PMPI_Init")?;
                let abi = Abi::detect()?;
                Some(Self {
                    from_fortran: Conversions::load(abi.family)?,
                    abi,
                    $($field: {
                        let address = [$($symbol),+].into_iter().find_map(library::optional_function)?;
                        // SAFETY: this is the standard's signature for that name.
                        unsafe { transmute::<*const (), unsafe extern "C" fn($($parameter),*) -> c_int>(address) }
                    },)*
                })
            }
        }
    };
}

api! {
    type_size = c"PMPI_Type_size_c" | c"PMPI_Type_size_x" (Handle, *mut i64);
    comm_rank = c"PMPI_Comm_rank" (Handle, *mut c_int);
    comm_size = c"PMPI_Comm_size" (Handle, *mut c_int);
    comm_test_inter = c"PMPI_Comm_test_inter" (Handle, *mut c_int);
    comm_remote_size = c"PMPI_Comm_remote_size" (Handle, *mut c_int);
    comm_group = c"PMPI_Comm_group" (Handle, *mut Word);
    comm_remote_group = c"PMPI_Comm_remote_group" (Handle, *mut Word);
    comm_get_parent = c"PMPI_Comm_get_parent" (*mut Word);
    comm_create = c"PMPI_Comm_create" (Handle, Handle, *mut Word);
    comm_free = c"PMPI_Comm_free" (*mut Word);
    comm_set_errhandler = c"PMPI_Comm_set_errhandler" (Handle, Handle);
    comm_create_keyval = c"PMPI_Comm_create_keyval" (OnCopy, OnDelete, *mut c_int, Word);
    comm_get_attr = c"PMPI_Comm_get_attr" (Handle, c_int, *mut Word, *mut c_int);
    comm_set_attr = c"PMPI_Comm_set_attr" (Handle, c_int, Word);
    group_translate_ranks = c"PMPI_Group_translate_ranks" (Handle, c_int, *const c_int, Handle, *mut c_int);
    group_free = c"PMPI_Group_free" (*mut Word);
    win_get_group = c"PMPI_Win_get_group" (Handle, *mut Word);
    win_create_keyval = c"PMPI_Win_create_keyval" (OnCopy, OnDelete, *mut c_int, Word);
    win_get_attr = c"PMPI_Win_get_attr" (Handle, c_int, *mut Word, *mut c_int);
    win_set_attr = c"PMPI_Win_set_attr" (Handle, c_int, Word);
    op_commutative = c"PMPI_Op_commutative" (Handle, *mut c_int);
    get_elements = c"PMPI_Get_count_c" | c"PMPI_Get_elements_x" (Word, Handle, *mut i64);
    test_cancelled = c"PMPI_Test_cancelled" (Word, *mut c_int);
    topo_test = c"PMPI_Topo_test" (Handle, *mut c_int);
    cartdim_get = c"PMPI_Cartdim_get" (Handle, *mut c_int);
    graph_neighbors_count = c"PMPI_Graph_neighbors_count" (Handle, c_int, *mut c_int);
    dist_graph_neighbors_count = c"PMPI_Dist_graph_neighbors_count" (Handle, *mut c_int, *mut c_int, *mut c_int);
    send = c"PMPI_Send" (*const c_void, c_int, Handle, c_int, c_int, Handle);
    recv = c"PMPI_Recv" (*mut c_void, c_int, Handle, c_int, c_int, Handle, Word);
    issend = c"PMPI_Issend" (*const c_void, c_int, Handle, c_int, c_int, Handle, *mut Word);
    irecv = c"PMPI_Irecv" (*mut c_void, c_int, Handle, c_int, c_int, Handle, *mut Word);
    test = c"PMPI_Test" (*mut Word, *mut c_int, Word);
}

type Conversion = unsafe extern "C" fn(c_int) -> Handle;

/// Functions that give the C handle for a Fortran one.
pub struct Conversions {
    pub comm: Conversion,
    pub datatype: Conversion,
    pub request: Conversion,
    pub op: Conversion,
    pub window: Conversion,
    pub session: Conversion,
}

impl Conversions {
    fn load(family: Family) -> Option<Self> {
        extern "C" fn same(handle: c_int) -> Handle {
            Handle(handle as Word)
        }
        let find = |open_mpi: &CStr, standard: &CStr| {
            let address = library::optional_function(match family {
                Family::Mpich => return Some(same as Conversion),
                Family::OpenMpi => open_mpi,
                Family::Standard => standard,
            })?;
            // SAFETY: this is the standard's signature, and these handles are as wide as a word.
            Some(unsafe { transmute::<*const (), Conversion>(address) })
        };
        Some(Self {
            comm: find(c"PMPI_Comm_f2c", c"PMPI_Comm_fromint")?,
            datatype: find(c"PMPI_Type_f2c", c"PMPI_Type_fromint")?,
            request: find(c"PMPI_Request_f2c", c"PMPI_Request_fromint")?,
            op: find(c"PMPI_Op_f2c", c"PMPI_Op_fromint")?,
            window: find(c"PMPI_Win_f2c", c"PMPI_Win_fromint")?,
            // An MPI that lacks it has no sessions.
            session: find(c"PMPI_Session_f2c", c"PMPI_Session_fromint").unwrap_or(same),
        })
    }
}

/// The value that a call writes through its last argument, if the call succeeds.
#[inline(always)]
pub fn output<T: Default>(call: impl FnOnce(*mut T) -> c_int) -> Option<T> {
    let mut value = T::default();
    (call(&raw mut value) == SUCCESS).then_some(value)
}

/// A handle that we must free. It stays as MPI wrote it, whatever its size.
pub struct Owned<'a> {
    api: &'a Api,
    stored: Word,
    free: unsafe extern "C" fn(*mut Word) -> c_int,
}

impl Owned<'_> {
    pub fn handle(&self) -> Handle {
        self.api.stored_handle(self.stored)
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        // SAFETY: MPI gave us the handle, and this is its function for freeing it.
        unsafe { (self.free)(&mut self.stored) };
    }
}

impl Api {
    /// The handle that MPI has written at the start of a word.
    pub fn stored_handle(&self, stored: Word) -> Handle {
        // SAFETY: no handle is larger than a word.
        unsafe {
            self.abi
                .handle_at((&raw const stored).expose_provenance(), 0)
        }
    }

    /// The group that a communicator's ranks of receivers refer to.
    ///
    /// # Safety
    /// The communicator must be valid.
    pub unsafe fn receivers_of(&self, comm: Handle) -> Option<Owned<'_>> {
        // SAFETY: the caller vouches for the communicator.
        let stored = unsafe {
            match output(|is_inter| (self.comm_test_inter)(comm, is_inter))? {
                0 => output(|group| (self.comm_group)(comm, group)),
                _ => output(|group| (self.comm_remote_group)(comm, group)),
            }
        };
        Some(self.owned(stored?, self.group_free))
    }

    /// # Safety
    /// The window must be valid.
    pub unsafe fn group_of_window(&self, window: Handle) -> Option<Owned<'_>> {
        // SAFETY: the caller vouches for the window.
        let stored = output(|group| unsafe { (self.win_get_group)(window, group) })?;
        Some(self.owned(stored, self.group_free))
    }

    /// A communicator of our own over the world. Unlike a duplicate, it runs none of the program's
    /// attribute callbacks.
    ///
    /// # Safety
    /// MPI must be initialised, and every rank must call this.
    pub unsafe fn private_world(&self) -> Option<Owned<'_>> {
        let world = self.abi.comm_world;
        // SAFETY: the caller vouches for the state of MPI.
        unsafe {
            let group = self.receivers_of(world)?;
            let stored = output(|comm| (self.comm_create)(world, group.handle(), comm))?;
            let comm = self.owned(stored, self.comm_free);
            (self.comm_set_errhandler)(comm.handle(), self.abi.errors_return);
            Some(comm)
        }
    }

    pub fn owned(&self, stored: Word, free: unsafe extern "C" fn(*mut Word) -> c_int) -> Owned<'_> {
        Owned {
            api: self,
            stored,
            free,
        }
    }

    /// A key for attributes that are not copied, and that call `on_delete` when they go.
    ///
    /// # Safety
    /// MPI must be initialised.
    pub unsafe fn attribute_key(&self, create: CreateKey, on_delete: OnDelete) -> Option<c_int> {
        unsafe extern "C" fn never(
            _: Word,
            _: c_int,
            _: Word,
            _: Word,
            _: Word,
            copy: *mut c_int,
        ) -> c_int {
            // SAFETY: MPI passes the address of a flag.
            unsafe { *copy = 0 };
            SUCCESS
        }
        // SAFETY: the callbacks have the standard's signatures, and stay loaded.
        output(|key| unsafe { create(never, on_delete, key, 0) })
    }
}
