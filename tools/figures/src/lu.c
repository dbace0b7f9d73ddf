/* usage: lu ORDER
 * Factors a random matrix with ScaLAPACK, on the squarest grid of the ranks. */
#include <mpi.h>
#include <stdlib.h>

/* ScaLAPACK has no header. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row,
                     int *column);
int numroc_(int *order, int *block, int *own, int *first, int *count);
void descinit_(int *descriptor, int *rows, int *columns, int *row_block,
               int *column_block, int *first_row, int *first_column,
               int *context, int *leading, int *info);
void pdgetrf_(int *rows, int *columns, double *matrix, int *row, int *column,
              int *descriptor, int *pivots, int *info);

int main(int argc, char **argv) {
  int ranks, rank, rows = 1, columns, row, column, context, info, descriptor[9];
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 2; i * i <= ranks; i++)
    if (ranks % i == 0)
      rows = i;
  Cblacs_get(0, 0, &context);
  Cblacs_gridinit(&context, "Row", rows, ranks / rows);
  Cblacs_gridinfo(context, &rows, &columns, &row, &column);

  int order = atoi(argv[1]), block = 64, zero = 0, one = 1;
  int height = numroc_(&order, &block, &row, &zero, &rows);
  size_t count =
      (size_t)height * numroc_(&order, &block, &column, &zero, &columns);
  double *matrix = malloc(count * sizeof *matrix);
  int *pivots = malloc((height + block) * sizeof *pivots);
  srand48(rank);
  for (size_t i = 0; i < count; i++)
    matrix[i] = drand48();
  descinit_(descriptor, &order, &order, &block, &block, &zero, &zero, &context,
            &height, &info);
  pdgetrf_(&order, &order, matrix, &one, &one, descriptor, pivots, &info);
  MPI_Finalize();
  return info != 0;
}
