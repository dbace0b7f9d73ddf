/* Reads the table that table.go writes, and docs/files.md describes. */
#define _GNU_SOURCE
#include "chooser.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT = 1, MOST_BYTES = 16 << 20, MOST_LINE_BYTES = 1024 };

int64_t least_patience;

static struct block *blocks;
static struct way *ways;

static enum op op_named(const char *name) {
  enum op op = 0;
  while (op < OPS && strcmp(collectives[op].name, name) != 0)
    op++;
  return op;
}

/* The text is COLLECTIVE:ALGORITHM:SEGMENT:FANOUT:VARIABLES. */
const struct way *way_named(const char *text) {
  for (const struct way *known = ways; known; known = known->next)
    if (strcmp(known->text, text) == 0)
      return known;
  struct way way = {.next = ways};
  char op[32];
  int used = 0;
  sscanf(text, "%31[^:]:%63[^:]:%9d:%9d:%n", op, way.name, &way.segment, &way.fanout, &used);
  if (used == 0 || (way.op = op_named(op)) == OPS || way.segment < 0)
    return NULL;
  way.composition = composition_named(way.op, way.name);
  way.usable = way.composition != NULL || bind_variables(&way, text + used);
  way.text = strcpy(allocate(strlen(text) + 1), text);
  ways = allocate(sizeof way);
  *ways = way;
  return ways;
}

static bool is_listed(const char *name, const char *list) {
  for (size_t length; *list != '\0'; list += length + (list[length] == ',')) {
    length = strcspn(list, ",");
    if (length == strlen(name) && strncmp(list, name, length) == 0)
      return true;
  }
  return false;
}

/* Adds to the state whether the rule is in force, as ranks must agree on that too. */
static bool add_rule(struct block *block, const char *line, const char *skipped, uint64_t *state) {
  struct rule rule;
  int used = 0;
  sscanf(line, "rule %" SCNd64 " %" SCNd64 " %n", &rule.from, &rule.to, &used);
  if (used == 0 || (rule.way = way_named(line + used)) == NULL)
    return false;
  bool in_force = rule.way->usable && !is_listed(collectives[rule.way->op].name, skipped);
  *state = hash(*state, &in_force, sizeof in_force);
  if (in_force) {
    struct rule **place = &block->rules[rule.way->op];
    while (*place != NULL && (*place)->from < rule.from)
      place = &(*place)->next;
    rule.next = *place;
    *place = memcpy(allocate(sizeof rule), &rule, sizeof rule);
  }
  return true;
}

static uint64_t read_lines(FILE *file, const char *skipped, int world_size) {
  char line[MOST_LINE_BYTES];
  uint64_t sum = 0, in_force = 0, stated;
  struct block **end = &blocks, *block = NULL, read = {0};
  int format = 0;
  for (size_t bytes = 0; bytes < MOST_BYTES && fgets(line, sizeof line, file); bytes += strlen(line) + 1) {
    if (sscanf(line, "end %" SCNx64, &stated) == 1)
      return stated == sum && format == FORMAT ? hash(in_force, &sum, sizeof sum) : 0;
    sum = hash(sum, line, strlen(line));
    line[strcspn(line, "\n")] = '\0';
    if (strncmp(line, "rule ", 5) == 0 && format == FORMAT) {
      if (block != NULL && !add_rule(block, line, skipped, &in_force))
        return 0;
    } else if (sscanf(line, "ranks %9d %9d ppn %9d %9d nodes %9d %9d", &read.ranks.low, &read.ranks.high,
                      &read.ppn.low, &read.ppn.high, &read.nodes.low, &read.nodes.high) == 6) {
      block = read.ranks.low <= world_size ? memcpy(allocate(sizeof read), &read, sizeof read) : NULL;
      if (block != NULL) {
        *end = block;
        end = &block->next;
      }
    } else if (sscanf(line, "switchpoint-chooser %9d patience %" SCNd64, &format, &least_patience) != 2) {
      return 0;
    }
  }
  return 0;
}

/* Returns a digest of the rules in force, or 0 if the table is missing or damaged. */
uint64_t read_table(const char *path, const char *skipped, int world_size) {
  FILE *file = path == NULL ? NULL : fopen(path, "re");
  if (file == NULL)
    return 0;
  uint64_t digest = read_lines(file, skipped == NULL ? "" : skipped, world_size);
  fclose(file);
  return digest;
}

static bool holds(struct range range, int value) {
  return range.low <= value && value <= range.high;
}

bool has_blocks(int ranks) {
  const struct block *block = blocks;
  while (block != NULL && !holds(block->ranks, ranks))
    block = block->next;
  return block != NULL;
}

/* The first that fits decides, even if it has no rules. */
const struct block *block_for(int ranks, int ppn, int nodes) {
  const struct block *block = blocks;
  while (block != NULL && !(holds(block->ranks, ranks) && holds(block->ppn, ppn) && holds(block->nodes, nodes)))
    block = block->next;
  return block;
}
