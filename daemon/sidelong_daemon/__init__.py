"""Everything that involves time: sources, tracking, decisions, events and the command line."""
