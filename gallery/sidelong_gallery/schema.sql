-- Gallery format 1. A change here needs a new version and a migration.

-- A row is never deleted. Once erased it holds only its id, as a tombstone.
CREATE TABLE IF NOT EXISTS people (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- Above all others after any change to the person, so that followers can read on.
    revision INTEGER NOT NULL UNIQUE,
    name TEXT,
    roster_id TEXT,
    consent TEXT,
    expires_at TEXT,
    enrolled_at TEXT,
    -- JSON: when each detail was last set, in microseconds. Between boxes, the later wins.
    edits TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX IF NOT EXISTS people_by_name ON people (name) WHERE name NOT NULL;
CREATE INDEX IF NOT EXISTS people_by_roster_id ON people (roster_id) WHERE roster_id NOT NULL;

CREATE TABLE IF NOT EXISTS templates (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    person INTEGER NOT NULL REFERENCES people,
    yaw_degrees REAL NOT NULL,
    pitch_degrees REAL NOT NULL,
    roll_degrees REAL NOT NULL,
    vectors INTEGER NOT NULL,
    picture INTEGER NOT NULL,
    recogniser TEXT NOT NULL,
    id TEXT NOT NULL,
    label TEXT NOT NULL,
    digest TEXT NOT NULL,
    merit REAL NOT NULL,
    alignment TEXT NOT NULL,
    landmarks BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS templates_by_person ON templates (person);
CREATE INDEX IF NOT EXISTS templates_by_id ON templates (id);
CREATE INDEX IF NOT EXISTS templates_by_recogniser ON templates (recogniser);

CREATE TABLE IF NOT EXISTS erased_templates (
    id TEXT NOT NULL,
    person INTEGER NOT NULL REFERENCES people,
    PRIMARY KEY (id, person)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS erased_templates_by_person ON erased_templates (person);

CREATE TABLE IF NOT EXISTS views (
    template INTEGER NOT NULL REFERENCES templates ON DELETE CASCADE,
    animator TEXT NOT NULL,
    mirrored INTEGER NOT NULL,
    yaw_degrees INTEGER NOT NULL,
    pitch_degrees INTEGER NOT NULL,
    vectors INTEGER,
    PRIMARY KEY (template, animator, mirrored, yaw_degrees, pitch_degrees)
);

-- The work so far of a change of recogniser.
CREATE TABLE IF NOT EXISTS reembedded (
    template INTEGER PRIMARY KEY REFERENCES templates ON DELETE CASCADE,
    recogniser TEXT NOT NULL,
    vectors INTEGER NOT NULL
);

-- Deleting a row makes SQLite move its neighbours, and now and then leave a copy of one behind,
-- even with secure_delete. So embeddings and crops lie in slots that are only ever overwritten.
CREATE TABLE IF NOT EXISTS vectors (slot INTEGER PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS pictures (slot INTEGER PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS vacancies (
    kind TEXT NOT NULL,
    size INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    PRIMARY KEY (kind, size, slot)
) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS wipe_slot AFTER INSERT ON vacancies BEGIN
    UPDATE vectors SET content = zeroblob(new.size) WHERE new.kind = 'vectors' AND slot = new.slot;
    UPDATE pictures SET content = zeroblob(new.size) WHERE new.kind = 'pictures' AND slot = new.slot;
END;
CREATE TRIGGER IF NOT EXISTS vacate_template AFTER DELETE ON templates BEGIN
    INSERT INTO vacancies SELECT 'vectors', length(content), slot FROM vectors WHERE slot = old.vectors;
    INSERT INTO vacancies SELECT 'pictures', length(content), slot FROM pictures WHERE slot = old.picture;
END;
CREATE TRIGGER IF NOT EXISTS vacate_replaced AFTER UPDATE OF vectors ON templates BEGIN
    INSERT INTO vacancies SELECT 'vectors', length(content), slot FROM vectors WHERE slot = old.vectors;
END;
CREATE TRIGGER IF NOT EXISTS vacate_view AFTER DELETE ON views BEGIN
    INSERT INTO vacancies SELECT 'vectors', length(content), slot FROM vectors WHERE slot = old.vectors;
END;
CREATE TRIGGER IF NOT EXISTS vacate_reembedded AFTER DELETE ON reembedded
WHEN old.vectors IS NOT (SELECT vectors FROM templates WHERE number = old.template) BEGIN
    INSERT INTO vacancies SELECT 'vectors', length(content), slot FROM vectors WHERE slot = old.vectors;
END;

-- It outlives erasure, so it holds ids alone: no name, file name or biometric data.
CREATE TABLE IF NOT EXISTS log (
    at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    actor TEXT NOT NULL,
    person INTEGER REFERENCES people,
    action TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS log_by_person ON log (person);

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

CREATE TABLE IF NOT EXISTS state (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    -- Counts the changes after which an index must be built anew.
    rewrites INTEGER NOT NULL DEFAULT 0,
    erasures INTEGER NOT NULL DEFAULT 0,
    -- Replication: which life of Redis's copy was followed, how far, and what has been sent to it.
    epoch TEXT,
    received INTEGER NOT NULL DEFAULT 0,
    sent INTEGER NOT NULL DEFAULT 0
);
INSERT OR IGNORE INTO state (id) VALUES (1);
