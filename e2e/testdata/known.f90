! Makes the same calls through each of the three bindings.
subroutine through_header()
  include 'mpif.h'
  double precision :: a(10), b(10)
  integer :: error
  a = 1
  call MPI_Allreduce(a, b, 10, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
end subroutine

subroutine through_module()
  use mpi
  integer :: a(3), error
  a = 1
  call MPI_Allreduce(MPI_IN_PLACE, a, 3, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
end subroutine

program known
  use mpi_f08
  integer :: rank, a(5), b(5)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call through_header()
  call through_module()
  a = rank + 1
  call MPI_Allreduce(a, b, 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Barrier(MPI_COMM_WORLD)
  if (rank == 0) print '(a, i0)', 'sum ', b(1)
  if (rank == 0) call MPI_Send(a, 4, MPI_INTEGER, 1, 0, MPI_COMM_WORLD)
  if (rank == 1) call MPI_Recv(a, 4, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
