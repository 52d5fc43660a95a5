"""The `salvo` command: one small module for each subcommand, with no logic of its own."""
