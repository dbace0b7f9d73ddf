-- Columns that end in _json hold documents that are only read whole.

CREATE TABLE libraries (
    id               TEXT PRIMARY KEY,
    description_json TEXT NOT NULL
) STRICT;

CREATE TABLE sweeps (
    id            TEXT PRIMARY KEY,
    partition     TEXT NOT NULL,
    library       TEXT NOT NULL REFERENCES libraries,
    status        TEXT NOT NULL,
    started       TEXT NOT NULL,
    seconds       REAL NOT NULL DEFAULT 0,
    error         TEXT NOT NULL DEFAULT '',
    setup_json    TEXT NOT NULL,
    hardware_json TEXT NOT NULL,
    summary_json  TEXT NOT NULL DEFAULT '[]'
) STRICT;

CREATE TABLE launches (
    id           INTEGER PRIMARY KEY,
    sweep        TEXT NOT NULL REFERENCES sweeps ON DELETE CASCADE,
    request      TEXT NOT NULL, -- a hash by which a resumed sweep finds it
    phase        TEXT NOT NULL,
    ranks        INTEGER NOT NULL,
    ppn          INTEGER NOT NULL,
    choices_json TEXT NOT NULL,
    ranks_json   TEXT NOT NULL, -- each rank's host and binding
    failure      TEXT NOT NULL,
    messages     TEXT NOT NULL,
    duration_ns  INTEGER NOT NULL,
    overhead_ns  INTEGER NOT NULL
) STRICT;
CREATE INDEX launches_by_sweep ON launches (sweep);

CREATE TABLE samples (
    launch         INTEGER NOT NULL REFERENCES launches ON DELETE CASCADE,
    position       INTEGER NOT NULL,
    task           TEXT NOT NULL,
    operation      TEXT NOT NULL,
    bytes          INTEGER NOT NULL,
    algorithm      TEXT NOT NULL, -- empty for the default
    segment_bytes  INTEGER NOT NULL,
    fanout         INTEGER NOT NULL,
    peer           INTEGER NOT NULL,
    quirks         INTEGER NOT NULL,
    wrong          INTEGER NOT NULL,
    value          REAL NOT NULL, -- microseconds for the tasks time and messages
    calls          INTEGER NOT NULL,
    trip_before_ns REAL NOT NULL,
    trip_after_ns  REAL NOT NULL,
    wall_ns        INTEGER NOT NULL,
    PRIMARY KEY (launch, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE tunings (
    id          TEXT PRIMARY KEY REFERENCES sweeps,
    tuning_json TEXT NOT NULL
) STRICT;

CREATE TABLE fits (
    tuning           TEXT NOT NULL REFERENCES tunings ON DELETE CASCADE,
    ranks            INTEGER NOT NULL,
    ppn              INTEGER NOT NULL,
    transport        TEXT NOT NULL,
    distance         TEXT NOT NULL,
    pattern          TEXT NOT NULL,
    protocol         TEXT NOT NULL,
    alpha_us         REAL NOT NULL,
    beta_us_per_byte REAL NOT NULL,
    PRIMARY KEY (tuning, ranks, ppn, transport, distance, pattern, protocol)
) STRICT;

CREATE TABLE files (
    tuning  TEXT NOT NULL REFERENCES tunings ON DELETE CASCADE,
    path    TEXT NOT NULL, -- within the tuning's folder
    content TEXT NOT NULL,
    PRIMARY KEY (tuning, path)
) STRICT;

-- What is current, layout by layout.
CREATE TABLE publications (
    partition   TEXT NOT NULL,
    library     TEXT NOT NULL REFERENCES libraries,
    index_json  TEXT NOT NULL,
    PRIMARY KEY (partition, library)
) STRICT;
