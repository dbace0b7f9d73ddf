! Makes each collective call that the chooser knows, plain and in place, and prints
! a weighted sum of what all ranks then hold. BINDING is 1 for mpif.h, 2 for the
! mpi module and 3 for mpi_f08.
program collectives
#if BINDING == 1
  implicit none
  include 'mpif.h'
  integer :: world, request
#elif BINDING == 2
  use mpi
  implicit none
  integer :: world, request
#else
  use mpi_f08
  implicit none
  type(MPI_Comm) :: world
  type(MPI_Request) :: request
#endif
#define REAL8 MPI_DOUBLE_PRECISION
  integer :: rank, ranks, root, n, i, e
  integer, allocatable :: counts(:), starts(:), mine(:)
  double precision, allocatable, asynchronous :: a(:), b(:)

  call MPI_Init(e)
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank, e)
  call MPI_Comm_size(world, ranks, e)
  root = ranks - 1
  do n = 3, 3003, 1000
    counts = [(n - mod(i, 3), i = 0, root)]
    starts = [(n * i, i = 0, root)]
    mine = [(counts(rank + 1), i = 0, root)]
    call fill()
    call MPI_Allgather(a, n, REAL8, b, n, REAL8, world, e); call show('allgather')
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, b, n, REAL8, world, e); call show('allgather in place')
    call MPI_Allgatherv(a, mine(1), REAL8, b, counts, starts, REAL8, world, e); call show('allgatherv')
    call MPI_Allreduce(a, b, n, REAL8, MPI_SUM, world, e); call show('allreduce')
    call MPI_Allreduce(MPI_IN_PLACE, b, n, REAL8, MPI_MAX, world, e); call show('allreduce in place')
    call MPI_Allreduce(a, b, n / 2, MPI_DOUBLE_COMPLEX, MPI_SUM, world, e); call show('allreduce of complex')
    call MPI_Allreduce(a, b, n / 2, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, world, e); call show('allreduce with maxloc')
    call MPI_Alltoall(a, n, REAL8, b, n, REAL8, world, e); call show('alltoall')
    call MPI_Alltoall(MPI_IN_PLACE, n, REAL8, b, n, REAL8, world, e); call show('alltoall in place')
    call MPI_Alltoallv(a, mine, starts, REAL8, b, counts, starts, REAL8, world, e); call show('alltoallv')
    call MPI_Barrier(world, e)
    call MPI_Bcast(b, n, REAL8, root, world, e); call show('bcast')
    call MPI_Gather(a, n, REAL8, b, n, REAL8, root, world, e); call show('gather')
    call MPI_Scatter(a, n, REAL8, b, n, REAL8, root, world, e); call show('scatter')
    call MPI_Reduce(a, b, n, REAL8, MPI_SUM, root, world, e); call show('reduce')
    call MPI_Reduce_scatter(a, b, counts, REAL8, MPI_SUM, world, e); call show('reduce_scatter')
    call MPI_Reduce_scatter_block(a, b, n, REAL8, MPI_SUM, world, e); call show('reduce_scatter_block')
    call MPI_Scan(a, b, n, REAL8, MPI_SUM, world, e); call show('scan')
    call MPI_Scan(MPI_IN_PLACE, b, n, REAL8, MPI_MIN, world, e); call show('scan in place')
    call MPI_Iallgather(a, n, REAL8, b, n, REAL8, world, request, e); call finish('iallgather')
    call MPI_Iallreduce(a, b, n, REAL8, MPI_SUM, world, request, e); call finish('iallreduce')
    call MPI_Ialltoall(a, n, REAL8, b, n, REAL8, world, request, e); call finish('ialltoall')
    call MPI_Ibcast(b, n, REAL8, root, world, request, e); call finish('ibcast')
  end do
  call MPI_Finalize(e)

contains

  ! Whole numbers, which add up alike in any order.
  subroutine fill()
    a = [(dble(mod(7 * i + 13 * rank, 101)), i = 1, n * ranks)]
    b = [(dble(mod(3 * i + 29 * rank, 97)), i = 1, n * ranks)]
  end subroutine

  subroutine show(name)
    character(*), intent(in) :: name
    double precision :: total(1), other(1)
    integer :: from
    total = (rank + 1) * sum(b * [(mod(i, 11) + 1, i = 1, size(b))])
    if (rank /= 0) then
      call MPI_Send(total, 1, REAL8, 0, 0, world, e)
    else
      do from = 1, ranks - 1
        call MPI_Recv(other, 1, REAL8, from, 0, world, MPI_STATUS_IGNORE, e)
        total = total + other
      end do
      print '(a, 1x, i0, 1x, f0.0)', name, n, total(1)
    end if
    call fill()
  end subroutine

  subroutine finish(name)
    character(*), intent(in) :: name
    call MPI_Wait(request, MPI_STATUS_IGNORE, e)
    call show(name)
  end subroutine
end program
