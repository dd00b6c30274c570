//! Runs jobs for a master, in a process of its own or on threads of the master's.
