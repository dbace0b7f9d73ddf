-- A sweep that was made from files. Its digest is the same for the same
-- measurements in any file or order.
CREATE TABLE imports (
    id           INTEGER PRIMARY KEY,
    sweep        TEXT NOT NULL UNIQUE REFERENCES sweeps ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    digest       TEXT NOT NULL DEFAULT '',
    sources_json TEXT NOT NULL
) STRICT;

-- 0 stands for a sample count or a quartile that the file did not give.
CREATE TABLE measurements (
    import    INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    position  INTEGER NOT NULL,
    operation TEXT NOT NULL,
    algorithm TEXT NOT NULL,
    ranks     INTEGER NOT NULL,
    nodes     INTEGER NOT NULL,
    bytes     INTEGER NOT NULL,
    samples   INTEGER NOT NULL,
    p25_us    REAL NOT NULL,
    median_us REAL NOT NULL,
    p75_us    REAL NOT NULL,
    PRIMARY KEY (import, position)
) STRICT, WITHOUT ROWID;
