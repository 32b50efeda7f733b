"""Calls MPI through mpi4py on two ranks, and then through the Fortran library that it is given."""

import ctypes
import sys
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
peer = 1 - world.rank
reversed_world = world.Split(0, peer)

received = array("d", [0] * 8)
for _ in range(10):
    request = reversed_world.Irecv(received, world.rank)
    reversed_world.Send(array("d", [world.rank] * 8), world.rank)
    request.Wait()
assert list(received) == [peer] * 8

world.Bcast(received, 0)
assert list(received) == [1] * 8

total = ctypes.c_int(world.rank + 1)
ctypes.CDLL(sys.argv[1]).late_sum(
    ctypes.byref(ctypes.c_int(world.py2f())), ctypes.byref(total)
)
assert total.value == 3
