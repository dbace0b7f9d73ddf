CREATE TABLE profiles (
    id           TEXT PRIMARY KEY,
    name         TEXT NOT NULL,
    partition    TEXT NOT NULL,
    created      INTEGER NOT NULL, -- Unix time in nanoseconds
    profile_json TEXT NOT NULL
) STRICT;
CREATE INDEX profiles_by_name ON profiles (name, partition, created);
