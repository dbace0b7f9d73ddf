/* Prints each of the library's integer control variables as a NUL, its name,
 * its value, and its description, which alone names the algorithms. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
  int level, count;
  if (MPI_T_init_thread(MPI_THREAD_SINGLE, &level) != MPI_SUCCESS ||
      MPI_T_cvar_get_num(&count) != MPI_SUCCESS)
    return 1;
  for (int i = 0; i < count; i++) {
    char name[256], text[8192];
    int name_bytes = sizeof name, text_bytes = sizeof text;
    int verbosity, binding, scope, length, value;
    MPI_Datatype type;
    MPI_T_enum names;
    MPI_T_cvar_handle handle;
    if (MPI_T_cvar_get_info(i, name, &name_bytes, &verbosity, &type, &names,
                            text, &text_bytes, &binding,
                            &scope) == MPI_SUCCESS &&
        type == MPI_INT &&
        MPI_T_cvar_handle_alloc(i, NULL, &handle, &length) == MPI_SUCCESS &&
        length == 1 && MPI_T_cvar_read(handle, &value) == MPI_SUCCESS)
      printf("%c%s %d %s\n", 0, name, value, text);
  }
  return MPI_T_finalize();
}
