/* The correctness program's data: buffers, datatypes and operations. */
#include "check.h"

enum { GUARD_WORDS = 8 };
static const uint64_t padding = 0xA5A5A5A5A5A5A5A5u;

struct words words_make(size_t length, unsigned quirks) {
  struct words words = {.length = length,
                        .stride = quirks & GAPS ? 2 : 1,
                        .offset = quirks & LEADING_GAP ? 1 : 0};
  size_t total = length * words.stride + GUARD_WORDS;
  words.memory = allocate(total * sizeof *words.memory);
  for (size_t i = 0; i < total; i++)
    words.memory[i] = padding;
  return words;
}

uint64_t *word_at(const struct words *words, size_t index) {
  return &words->memory[index * words->stride + words->offset];
}

bool padding_is_intact(const struct words *words) {
  size_t end = words->length * words->stride;
  for (size_t i = 0; i < end + GUARD_WORDS; i++)
    if ((i >= end || i % words->stride != words->offset) &&
        words->memory[i] != padding)
      return false;
  return true;
}

/* The caller frees the result unless it is MPI_UINT64_T. */
MPI_Datatype word_type(unsigned quirks, int words_per_element) {
  MPI_Datatype type = MPI_UINT64_T, inner;
  if (quirks & GAPS) {
    const int offset = quirks & LEADING_GAP ? 1 : 0;
    MPI_Type_create_indexed_block(1, 1, &offset, MPI_UINT64_T, &inner);
    MPI_Type_create_resized(inner, 0, 2 * sizeof(uint64_t), &type);
    MPI_Type_free(&inner);
  }
  if (words_per_element != 1) {
    inner = type;
    MPI_Type_contiguous(words_per_element, inner, &type);
    if (inner != MPI_UINT64_T)
      MPI_Type_free(&inner);
  }
  if (type != MPI_UINT64_T)
    MPI_Type_commit(&type);
  return type;
}

/* A word is the map x -> a*x + b. Composing maps is associative, exact, and
 * shows any change of order. */
static uint64_t compose(uint64_t first, uint64_t second) {
  uint32_t a = (uint32_t)(first >> 32) * (uint32_t)(second >> 32);
  uint32_t b = (uint32_t)(second >> 32) * (uint32_t)first + (uint32_t)second;
  return (uint64_t)a << 32 | b;
}

static uint64_t add(uint64_t first, uint64_t second) { return first + second; }

static void combine(uint64_t (*op)(uint64_t, uint64_t), void *in, void *inout,
                    int count, MPI_Datatype type) {
  MPI_Aint start, length;
  MPI_Type_get_true_extent(type, &start, &length);
  size_t stride = type == MPI_UINT64_T ? 1 : 2, offset = start / length;
  struct words left = {in, count, stride, offset};
  struct words right = {inout, count, stride, offset};
  for (int i = 0; i < count; i++)
    *word_at(&right, i) = op(*word_at(&left, i), *word_at(&right, i));
}

static void compose_all(void *in, void *inout, int *count, MPI_Datatype *type) {
  combine(compose, in, inout, *count, *type);
}

static void add_all(void *in, void *inout, int *count, MPI_Datatype *type) {
  combine(add, in, inout, *count, *type);
}

/* The caller frees the result unless it is MPI_SUM. */
MPI_Op word_op(unsigned quirks) {
  MPI_Op op = MPI_SUM;
  if (quirks & NONCOMMUTATIVE)
    MPI_Op_create(compose_all, false, &op);
  else if (quirks & GAPS)
    MPI_Op_create(add_all, true, &op);
  return op;
}

/* Well-mixed bits, with an odd multiplier so that composing loses none. */
uint64_t word_of(int source, size_t index) {
  uint64_t bits = (((uint64_t)source << 40) + index + 1) * 0x9E3779B97F4A7C15u;
  return (bits ^ bits >> 29) * 0x9E3779B97F4A7C15u | (uint64_t)1 << 32;
}

uint64_t reduced_word(int sources, size_t index, unsigned quirks) {
  uint64_t result = word_of(0, index);
  for (int source = 1; source < sources; source++)
    result = (quirks & NONCOMMUTATIVE ? compose : add)(result,
                                                       word_of(source, index));
  return result;
}
