"""Getting a project going: the demo, new sheets, and checking them before a run."""
