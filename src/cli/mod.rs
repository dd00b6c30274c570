//! The command line: clangd's flags and our subcommands.
