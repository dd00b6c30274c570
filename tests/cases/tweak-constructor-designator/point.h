#pragma once
struct Point {
  int x, y;
};
int sum(Point point);
