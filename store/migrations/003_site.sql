-- A sweep that runs as a job is recorded before its library is known, under the
-- library ''. library_name is the configuration's name for it.
ALTER TABLE sweeps ADD COLUMN library_name TEXT NOT NULL DEFAULT '';
ALTER TABLE sweeps ADD COLUMN recheck INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sweeps ADD COLUMN job_json TEXT NOT NULL DEFAULT 'null';

-- The index that promoting would make current.
ALTER TABLE publications ADD COLUMN staged_json TEXT NOT NULL DEFAULT 'null';

-- What used to be current. Rolling back skips what was rolled back before.
CREATE TABLE retired (
    id         INTEGER PRIMARY KEY,
    partition  TEXT NOT NULL,
    library    TEXT NOT NULL REFERENCES libraries,
    until      INTEGER NOT NULL, -- Unix time
    restorable INTEGER NOT NULL,
    index_json TEXT NOT NULL
) STRICT;
