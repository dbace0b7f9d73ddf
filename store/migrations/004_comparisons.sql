CREATE TABLE comparisons (
    id              TEXT PRIMARY KEY,
    partition       TEXT NOT NULL,
    library         TEXT NOT NULL,
    comparison_json TEXT NOT NULL
) STRICT;
