#pragma once
namespace art {
enum Color { Red, Green, Last = Green };
inline Color first() { return Red; }
} // namespace art
