CREATE TABLE surveys (
    id          TEXT PRIMARY KEY,
    partition   TEXT NOT NULL,
    created     INTEGER NOT NULL, -- Unix time in nanoseconds
    survey_json TEXT NOT NULL
) STRICT;
