"""The command line: one file a command, each a thin skin on a public function."""
