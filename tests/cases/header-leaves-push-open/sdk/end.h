#pragma pop_macro("LIMIT")
