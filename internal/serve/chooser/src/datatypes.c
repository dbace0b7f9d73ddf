/* What a datatype says of its data. */
#include "chooser.h"

/* A size that is not positive is no call of ours, and one that overflows is beyond all rules. */
int64_t bytes_of(MPI_Count count, MPI_Datatype type) {
  MPI_Count size = 0;
  int64_t bytes;
  if (count <= 0 || type == MPI_DATATYPE_NULL || type == (MPI_Datatype)0)
    return 0;
  PMPI_Type_size_x(type, &size);
  return size < 0 || __builtin_mul_overflow(count, size, &bytes) ? INT64_MAX : bytes;
}

MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lower, extent;
  PMPI_Type_get_extent(type, &lower, &extent);
  return extent;
}

static int combiner_of(MPI_Datatype type) {
  int combiner;
  large_count ignored;
#if MPI_VERSION >= 4
  PMPI_Type_get_envelope_c(type, &ignored, &ignored, &ignored, &ignored, &combiner);
#else
  PMPI_Type_get_envelope(type, &ignored, &ignored, &ignored, &combiner);
#endif
  return combiner;
}

static bool is_predefined(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
         combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

/* Its handle is never freed, and so never comes to mean another. */
bool is_basic(MPI_Datatype type) {
  return is_predefined(combiner_of(type)) && extent_of(type) == bytes_of(1, type);
}

/* Reports whether elements lie in memory just as they are sent. Having no gaps is
 * not enough, since a datatype may also change their order. */
bool is_dense(MPI_Datatype type) {
  int combiner = combiner_of(type), count;
  if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP)
    return is_basic(type);
  MPI_Datatype inner;
  MPI_Aint no_address;
#if MPI_VERSION >= 4
  MPI_Count large;
  PMPI_Type_get_contents_c(type, 1, 0, 1, 1, &count, &no_address, &large, &inner);
#else
  PMPI_Type_get_contents(type, 1, 0, 1, &count, &no_address, &inner);
#endif
  bool dense = is_dense(inner);
  if (!is_predefined(combiner_of(inner)))
    PMPI_Type_free(&inner);
  return dense;
}
