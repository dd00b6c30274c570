#pragma once
#pragma push_macro("LIMIT")
#undef LIMIT
