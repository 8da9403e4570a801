"""The gallery: a million templates, bulk enrolment, and kills."""
