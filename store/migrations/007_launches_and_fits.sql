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

-- The round trip from which cores count as far; 0 stands for 180.
ALTER TABLE samples ADD COLUMN near_limit_ns REAL NOT NULL DEFAULT 0;
