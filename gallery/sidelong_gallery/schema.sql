-- Gallery format 1. A change here needs a new version and a migration.

CREATE TABLE IF NOT EXISTS people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    enrolled_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE INDEX IF NOT EXISTS people_by_name ON people (name);

-- Ids are never reused, so an index catches up by reading those above the last that it saw.
CREATE TABLE IF NOT EXISTS templates (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    label TEXT NOT NULL,
    digest TEXT NOT NULL,
    yaw_degrees REAL NOT NULL,
    pitch_degrees REAL NOT NULL,
    roll_degrees REAL NOT NULL,
    recogniser TEXT NOT NULL,
    alignment TEXT NOT NULL,
    embeddings BLOB NOT NULL,
    UNIQUE (person_id, digest)
);
CREATE INDEX IF NOT EXISTS templates_by_recogniser ON templates (recogniser);

-- Apart from the templates, so that building an index does not page through pictures.
CREATE TABLE IF NOT EXISTS crops (
    template_id INTEGER PRIMARY KEY REFERENCES templates ON DELETE CASCADE,
    jpeg BLOB NOT NULL,
    landmarks BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS views (
    template_id INTEGER NOT NULL REFERENCES templates ON DELETE CASCADE,
    animator TEXT NOT NULL,
    mirrored INTEGER NOT NULL,
    yaw_degrees INTEGER NOT NULL,
    pitch_degrees INTEGER NOT NULL,
    embeddings BLOB,
    PRIMARY KEY (template_id, animator, mirrored, yaw_degrees, pitch_degrees)
);

-- What `sidelong train` and `sidelong calibrate` installed, as safetensors files.
CREATE TABLE IF NOT EXISTS tunings (
    recogniser TEXT PRIMARY KEY,
    ptfrm BLOB NOT NULL,
    calibration BLOB NOT NULL
);

-- What `sidelong train --backbone` installed, under the published recogniser's name.
CREATE TABLE IF NOT EXISTS last_layers (
    recogniser TEXT PRIMARY KEY,
    weights BLOB NOT NULL
);

-- Counts the changes after which an index cannot simply read on.
CREATE TABLE IF NOT EXISTS revision (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    erasures INTEGER NOT NULL,
    rewrites INTEGER NOT NULL
);
INSERT OR IGNORE INTO revision VALUES (1, 0, 0);
