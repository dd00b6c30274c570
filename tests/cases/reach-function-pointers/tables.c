#include "ops.h"
#define CLOSER(f) .close = (op)&f
int by_position(void) { return 0; }
int after_designator(void) { return 0; }
int in_nested(void) { return 0; }
int chosen(void) { return 0; }
int by_macro(void) { return 0; }
int in_array(void) { return 0; }
int compared(void) { return 0; }
struct ops first = { "first", by_position };
struct ops list[] = { { .open = in_nested, after_designator }, [3] = { CLOSER(by_macro) } };
op handlers[2] = { [1] = in_array };
int pass(op);
void set(struct ops *o) { o->open = o->close == compared ? 0 : chosen; pass(compared); }
