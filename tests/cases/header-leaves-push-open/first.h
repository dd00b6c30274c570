#pragma once
#define LIMIT 1
#define WIDTH 2
#define HIDE_WIDTH _Pragma("push_macro(\"WIDTH\")")
