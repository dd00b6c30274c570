//! Starts workers and carries their messages.
