/* The correctness program calls the collectives in the legal but unusual ways
 * that some algorithms get wrong. */
#ifndef SWITCHPOINT_CHECK_H
#define SWITCHPOINT_CHECK_H

#include "bench.h"

/* The same bits as bench.Quirks. */
enum quirk {
  IN_PLACE = 1 << 0,
  LAST_ROOT = 1 << 1,
  NONCOMMUTATIVE = 1 << 2,
  GAPS = 1 << 3,         /* a datatype with a hole beside each word */
  MIXED_TYPES = 1 << 4,  /* odd ranks describe a block as one element */
  IGNORED = 1 << 5,      /* ignored arguments differ between ranks */
  NULL_HANDLES = 1 << 6, /* ignored datatypes are 0, not a handle */
  UNEVEN = 1 << 7,       /* blocks differ in length, where they may */
  SUBSET = 1 << 8,       /* on a communicator without rank 0 */
  LEADING_GAP = 1 << 9,  /* with GAPS: the hole comes first */
};

/* A buffer of 64-bit words, as one rank describes it to MPI. */
struct words {
  uint64_t *memory;
  size_t length, stride, offset;
};

struct words words_make(size_t length, unsigned quirks);
uint64_t *word_at(const struct words *words, size_t index);
bool padding_is_intact(const struct words *words);
MPI_Datatype word_type(unsigned quirks, int words_per_element);
MPI_Op word_op(unsigned quirks);
uint64_t word_of(int source, size_t index);
uint64_t reduced_word(int sources, size_t index, unsigned quirks);

#endif
