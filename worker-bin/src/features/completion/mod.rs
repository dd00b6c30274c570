//! What can be typed at a place.
