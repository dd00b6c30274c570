#pragma once

struct Rect {
  int width;
  int height;
};

/// The surface of a rectangle.
inline int area(const Rect &rect) { return rect.width * rect.height; }
