-- Each tuning holds its fits. The view is for those who ask in SQL.
DROP TABLE fits;

CREATE VIEW fits AS
SELECT tunings.id AS tuning,
       result.value ->> 'ranks' AS ranks,
       result.value ->> 'ppn' AS ppn,
       crossing.value ->> 'transport' AS transport,
       crossing.value ->> 'distance' AS distance,
       crossing.value ->> 'pattern' AS pattern,
       line.key AS protocol,
       CAST(line.value ->> 'alpha_us' AS REAL) AS alpha_us,
       CAST(line.value ->> 'beta_us_per_byte' AS REAL) AS beta_us_per_byte
FROM tunings, json_each(tuning_json, '$.results') AS result, json_each(result.value, '$.crossings') AS crossing, json_each(crossing.value) AS line
WHERE line.key IN ('eager', 'rendezvous');

-- What a sweep's launches have in common is kept once. Earlier launches stay as
-- they were written, so that upgrading copies nothing.

CREATE TABLE placements (
    sweep         TEXT NOT NULL REFERENCES sweeps ON DELETE CASCADE,
    digest        TEXT NOT NULL,
    ranks_json_gz BLOB NOT NULL, -- each rank's host, binding and processor
    PRIMARY KEY (sweep, digest)
) STRICT;

-- A launch has either these two or, up to version 6, its ranks_json.
ALTER TABLE launches ADD COLUMN placement TEXT; -- a digest
ALTER TABLE launches ADD COLUMN memory_json_gz BLOB; -- each rank's free bytes, less those of the rank before

CREATE TABLE trials (
    sweep         TEXT NOT NULL REFERENCES sweeps ON DELETE CASCADE,
    number        INTEGER NOT NULL,
    task          TEXT NOT NULL,
    operation     TEXT NOT NULL,
    bytes         INTEGER NOT NULL,
    algorithm     TEXT NOT NULL, -- empty for the default
    segment_bytes INTEGER NOT NULL,
    fanout        INTEGER NOT NULL,
    peer          INTEGER NOT NULL,
    quirks        INTEGER NOT NULL,
    near_limit_ns REAL NOT NULL, -- the round trip from which cores count as far; 0 stands for 180
    PRIMARY KEY (sweep, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE readings (
    launch         INTEGER NOT NULL REFERENCES launches ON DELETE CASCADE,
    position       INTEGER NOT NULL,
    trial          INTEGER NOT NULL, -- its number in the launch's sweep
    wrong          INTEGER NOT NULL,
    value          REAL NOT NULL, -- microseconds for the tasks time and messages
    calls          INTEGER NOT NULL,
    trip_before_ns REAL NOT NULL,
    trip_after_ns  REAL NOT NULL,
    wall_ns        INTEGER NOT NULL,
    PRIMARY KEY (launch, position)
) STRICT, WITHOUT ROWID;

ALTER TABLE samples RENAME TO samples_v6;

CREATE VIEW samples AS
SELECT launch, position, task, operation, bytes, algorithm, segment_bytes, fanout, peer, quirks,
       wrong, value, calls, trip_before_ns, trip_after_ns, wall_ns, near_limit_ns
FROM readings JOIN launches ON launches.id = launch JOIN trials ON trials.sweep = launches.sweep AND number = trial
UNION ALL
SELECT *, 0.0 FROM samples_v6;

CREATE TRIGGER last_launch_deleted AFTER DELETE ON launches
WHEN NOT EXISTS (SELECT 1 FROM launches WHERE sweep = old.sweep)
BEGIN
    DELETE FROM placements WHERE sweep = old.sweep;
    DELETE FROM trials WHERE sweep = old.sweep;
END;
