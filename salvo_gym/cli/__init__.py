"""The `salvo` command: `main` gathers a small module for each subcommand."""
