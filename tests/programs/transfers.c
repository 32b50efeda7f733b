/* Receives, file access and one-sided calls, on 2 ranks. `moved EVENT BYTES` states a value of a user event. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD
#define RECEIVED(bytes) expect("moved received %d\n", bytes)
static int rank, peer;
static char out[4096], in[4][4096];

/* Unseen, so that all bytes in the profile are received ones. */
static void arrive(int bytes, int tag) { PMPI_Bsend(out, bytes, MPI_BYTE, peer, tag, WORLD), RECEIVED(bytes); }

static void blocking(MPI_Status *status) {
    MPI_Message message;
    MPI_Request request;
    arrive(3, 0), MPI_Recv(in, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, status);
    CHECK(status == MPI_STATUS_IGNORE || status->MPI_SOURCE == peer);
    arrive(0, 0), MPI_Recv(in, 99, MPI_BYTE, peer, 0, WORLD, status);
    arrive(5, 0), MPI_Sendrecv(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, in, 99, MPI_BYTE, peer, 0, WORLD, status);
    arrive(6, 0), MPI_Mprobe(peer, 0, WORLD, &message, status), MPI_Mrecv(in, 99, MPI_BYTE, &message, status);
    arrive(7, 0), MPI_Mprobe(peer, 0, WORLD, &message, status), MPI_Imrecv(in, 99, MPI_BYTE, &message, &request);
    MPI_Wait(&request, status);
    MPI_Recv(in, 99, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, status);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, status), MPI_Imrecv(in, 99, MPI_BYTE, &message, &request);
    MPI_Wait(&request, status);
    MPI_Irecv(in, 99, MPI_BYTE, peer, 77, WORLD, &request), MPI_Cancel(&request), MPI_Wait(&request, status);
    /* The send may get the handle of a receive that ended unseen. */
    MPI_Irecv(in, 99, MPI_BYTE, peer, 0, WORLD, &request), PMPI_Send(out, 9, MPI_BYTE, peer, 0, WORLD);
    PMPI_Wait(&request, status);
    MPI_Issend(out, 0, MPI_BYTE, peer, 0, WORLD, &request), PMPI_Recv(in, 0, MPI_BYTE, peer, 0, WORLD, status);
    MPI_Wait(&request, status);
}

/* Returns how many of the 4 requests are done, given how many were. */
static int complete(int way, int done, MPI_Request *requests, MPI_Status *statuses) {
    int flag = 0, index, count, indices[4];
    switch (way) {
    case 0: return MPI_Wait(&requests[done], statuses), done + 1;
    case 1: return MPI_Test(&requests[done], &flag, statuses), done + flag;
    case 2: return MPI_Waitall(4, requests, statuses), 4;
    case 3: return MPI_Testall(4, requests, &flag, statuses), 4 * flag;
    case 4: return MPI_Waitany(4, requests, &index, statuses), index == MPI_UNDEFINED ? 4 : done;
    case 5: return MPI_Testany(4, requests, &index, &flag, statuses), flag && index == MPI_UNDEFINED ? 4 : done;
    case 6: return MPI_Waitsome(4, requests, &count, indices, statuses), count == MPI_UNDEFINED ? 4 : done;
    default: return MPI_Testsome(4, requests, &count, indices, statuses), count == MPI_UNDEFINED ? 4 : done;
    }
}

static void waits(MPI_Status *statuses) {
    MPI_Request requests[4];
    MPI_Recv_init(in[3], 4096, MPI_BYTE, peer, 3, WORLD, &requests[3]);
    for (int way = 0; way < 8; way++) {
        MPI_Irecv(in[0], 4096, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &requests[0]);
        PMPI_Issend(out, 500, MPI_BYTE, peer, 1, WORLD, &requests[1]);
        MPI_Irecv(in[2], 4096, MPI_BYTE, peer, 2, WORLD, &requests[2]);
        MPI_Start(&requests[3]);
        if (way % 2) complete(way, 2, requests, statuses);
        PMPI_Recv(in[1], 500, MPI_BYTE, peer, 1, WORLD, MPI_STATUS_IGNORE);
        PMPI_Barrier(WORLD);
        arrive(10 + way, 2), arrive(1000 + way, 3);
        for (int done = 0; done < 4;) done = complete(way, done, requests, statuses);
        /* The persistent request is not active now. */
        complete(way, 3, requests, statuses);
    }
    MPI_Request_free(&requests[3]);
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Precv_init(in, 2, 5, MPI_DOUBLE, peer, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    PMPI_Psend_init(out, 2, 5, MPI_DOUBLE, peer, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    PMPI_Startall(2, requests), MPI_Pready_range(0, 1, requests[1]);
    MPI_Waitall(2, requests, statuses), RECEIVED(80);
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
#endif
}

static void files(MPI_Status *status) {
    MPI_File file;
    MPI_Request request;
    MPI_File_open(MPI_COMM_SELF, rank ? "one" : "zero", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write(file, out, 25, MPI_INT, status), expect("moved written 100\n");
    MPI_File_write(file, out, 0, MPI_INT, status), expect("moved written 0\n");
    MPI_File_write_at_all(file, 100, out, 20, MPI_BYTE, status), expect("moved written 20\n");
    MPI_File_iwrite_at(file, 120, out, 30, MPI_BYTE, &request), MPI_Wait(&request, status), expect("moved written 30\n");
    MPI_File_write_at_all_begin(file, 150, out, 50, MPI_BYTE), MPI_File_write_at_all_end(file, out, status);
    expect("moved written 50\n");
    /* The file ends first. */
    MPI_File_read_at(file, 160, in, 4096, MPI_BYTE, status), expect("moved read 40\n");
    MPI_File_iread_at(file, 0, in, 11, MPI_BYTE, &request), MPI_Wait(&request, status), expect("moved read 11\n");
    MPI_File_close(&file);
}

/* The second window has the ranks reversed, and may get the first one's handle. */
static void windows(void) {
    for (int target = 0; target < 2; target++) {
        MPI_Comm comm;
        MPI_Win window;
        int *memory, values[9] = {0}, results[3];
        MPI_Comm_split(WORLD, 0, target ? -rank : rank, &comm);
        MPI_Win_allocate(4096, 64, MPI_INFO_NULL, comm, &memory, &window);
#define PUT(bytes) expect("moved put%d %d\n", target, bytes)
#define GOT(bytes) expect("moved got%d %d\n", target, bytes)
        MPI_Win_fence(0, window);
        MPI_Put(values, 3 + target, MPI_INT, 0, rank, 3 + target, MPI_INT, window), PUT(12 + 4 * target);
        MPI_Put(values, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window);
        MPI_Get(in, 7, MPI_INT, 0, 2, 7, MPI_INT, window), GOT(28);
        MPI_Accumulate(values, 9, MPI_INT, 0, 3, 9, MPI_INT, MPI_SUM, window), PUT(36);
        MPI_Fetch_and_op(values, results, MPI_INT, 0, 4, MPI_SUM, window), PUT(4), GOT(4);
        MPI_Get_accumulate(NULL, 0, MPI_INT, results + 1, 2, MPI_INT, 0, 5, 2, MPI_INT, MPI_NO_OP, window), GOT(8);
        MPI_Win_fence(0, window);
        PMPI_Win_free(&window), MPI_Comm_free(&comm);
    }
}

int main(int argc, char **argv) {
    static char buffered[1 << 16];
    MPI_Status statuses[4];
    MPI_Init(&argc, &argv);
    rank = world_rank(), peer = 1 - rank;
    MPI_Buffer_attach(buffered, sizeof buffered);
    blocking(statuses), blocking(MPI_STATUS_IGNORE);
    waits(statuses), waits(MPI_STATUSES_IGNORE);
    files(statuses), files(MPI_STATUS_IGNORE);
    windows();
    return MPI_Finalize();
}
